//! Which tokens end generation, and which no message can write.

use quernel::{Metadata, Tokenizer};

use crate::{edited, id, load_with};

const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;

/// A tokenizer with only these tokens, all of one type, and with only these `*_token_id` keys.
fn with(name: &str, tokens: &[&str], ty: i32, ids: &[(&str, i64)]) -> Tokenizer {
    let edit = |keys: &mut Metadata| {
        keys.set("tokenizer.ggml.tokens", tokens).set("tokenizer.ggml.token_type", vec![ty; tokens.len()]);
        keys.set("tokenizer.ggml.scores", vec![0f32; tokens.len()]);
        keys.remove("tokenizer.ggml.bos_token_id");
        keys.remove("tokenizer.ggml.eos_token_id");
        for (role, id) in ids {
            keys.set(format!("tokenizer.ggml.{role}_token_id"), *id);
        }
    };
    Tokenizer::from_file(&edited(name, edit)).unwrap()
}

fn controls(tokenizer: &Tokenizer) -> Vec<u32> {
    (0..tokenizer.vocab_size() as u32).filter(|&token| tokenizer.is_control(token)).collect()
}

#[test]
fn an_end_token_is_known_by_its_spelling_and_is_a_control_token() {
    let spellings = "\
        </s> <eos> [EOS] <|endoftext|> <|end_of_text|> <｜end▁of▁sentence｜> <|end|> <|im_end|> \
        <|ifm|im_end|> <|eot_id|> <|eom_id|> <|eot|> <EOT> _<EOT> [EOT] <end_of_turn> \
        <end_of_utterance> <turn|> [e~[ <|return|> <|flush|> <|call|> <|calls|> <|tool_response> \
        <|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD] <|fim_repo|> <|repo_name|> <fim-repo> <REPO> \
        <reponame> <|file_sep|> <|plamo:file_separator|>";
    for spelling in spellings.split(' ') {
        for (name, ty) in [("qwen2", NORMAL), ("gemma4", NORMAL), ("gemma4", USER_DEFINED)] {
            let tokenizer = with(name, &["<b>", spelling], ty, &[]);
            assert_eq!(
                (tokenizer.end_tokens(), tokenizer.control_token(spelling)),
                (&[1][..], Some(1)),
                "{spelling}"
            );
        }
    }
}

#[test]
fn a_key_for_filling_in_the_middle_replaces_the_spellings() {
    let tokens = ["<PRE>", "<SUF>", "<MID>", "<PAD>", "a", "b", "c"];
    let spelled = with("qwen2", &tokens, NORMAL, &[]);
    assert_eq!((spelled.end_tokens(), controls(&spelled)), (&[3][..], vec![0, 1, 2, 3]));
    let named =
        with("qwen2", &tokens, NORMAL, &[("fim_pad", 4), ("fim_rep", 5), ("fim_sep", 6), ("fim_pre", 4)]);
    assert_eq!((named.end_tokens(), controls(&named)), (&[4, 5, 6][..], vec![1, 2]));
}

#[test]
fn the_end_of_a_message_does_not_end_a_turn_of_several() {
    for others in [["<|call|>", "<|return|>"], ["<|calls|>", "<|flush|>"]] {
        let tokenizer = with("qwen2", &["<|end|>", others[0], others[1]], CONTROL, &[]);
        assert_eq!((tokenizer.end_tokens(), controls(&tokenizer)), (&[1, 2][..], vec![0, 1, 2]));
    }
}

#[test]
fn gemma4_can_write_the_html_tag_that_others_end_at() {
    let tokenizer = with("gemma4", &["</s>", "<|tool_response>"], NORMAL, &[]);
    assert_eq!((tokenizer.end_tokens(), tokenizer.decode(&[0, 1]).as_str()), (&[1][..], "</s>"));
}

#[test]
fn gemma4s_tool_calls_are_shown_even_as_control_tokens() {
    let tokenizer = with("gemma4", &["<|tool_call>", "<|\"|>", "<|turn>", "<|tool_response>"], CONTROL, &[]);
    assert_eq!(tokenizer.decode(&[0, 1, 2, 3]), "<|tool_call><|\"|>");
}

#[test]
fn markers_are_control_tokens_though_the_file_calls_them_user_defined() {
    let tokens = ["<｜User｜>", "<|im_start|>", "<start>", "<think>", "<|\"|>", "<|>", "\n"];
    let tokenizer = with("qwen2", &tokens, USER_DEFINED, &[("bos", 2), ("eot", 6)]);
    assert_eq!(tokenizer.encode(&tokens.concat()), [3, 4, 5, 6]);
    assert_eq!(tokenizer.encode_with_controls(&tokens.concat()), [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(tokenizer.decode(&[0, 1, 2]), tokens[..3].concat());
    let turns = with("qwen2", &["[INST]", "[/INST]", "<start_of_turn>", "<|turn>", "[b]"], USER_DEFINED, &[]);
    assert_eq!(controls(&turns), [0, 1, 2, 3]);
}

#[test]
fn a_missing_id_or_one_out_of_range_is_sentencepieces_usual_one_or_none() {
    let tokens = ["<unk>", "<begin>", "<stop>"];
    for ids in [&[][..], &[("bos", 3), ("eos", 3), ("eot", -1), ("fim_sep", u32::MAX.into())]] {
        let usual = with("sentencepiece", &tokens, CONTROL, ids);
        assert_eq!((usual.wanted_bos(), usual.eos(), usual.end_tokens()), (Some(1), Some(2), &[2][..]));
        let other = with("llama-bpe", &tokens, CONTROL, ids);
        assert_eq!((other.wanted_bos(), other.eos(), other.end_tokens()), (None, None, &[][..]));
    }
    assert_eq!(with("sentencepiece", &tokens[..2], CONTROL, &[]).eos(), None);
    let listed = load_with("qwen2", "eos_token_ids", [-1, 7, 9999]).unwrap();
    assert_eq!(listed.end_tokens(), [7, id(&listed, "</s>"), id(&listed, "<|im_end|>")]);
}
