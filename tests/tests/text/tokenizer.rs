use proptest::prelude::*;
use quernel::{ChatTemplate, ModelFile, Sampler, Tokenizer};

use crate::{VOCABULARIES, edited, fixture, id, ids, load, load_with, rows, seeded};

#[test]
fn ids_are_those_of_the_reference_tokenizers() {
    let lfm2 = ("llama-bpe", load_with("llama-bpe", "pre", "lfm2").unwrap());
    for (name, tokenizer) in VOCABULARIES.map(|name| (name, load(name))).into_iter().chain([lfm2]) {
        for row in rows("ids.json") {
            let text = row["text"].as_str().unwrap();
            assert_eq!(tokenizer.encode(text), ids(&row[name]), "{name} on {text:?}");
        }
    }
}

#[test]
fn ollamas_gemma4_gives_the_same_ids() {
    let usual = load("gemma4");
    let all = 0..usual.vocab_size() as u32;
    let file = edited("gemma4", |keys| {
        keys.set("tokenizer.ggml.model", "llama").set("tokenizer.ggml.pre", "gemma4");
        keys.set("tokenizer.ggml.scores", all.clone().map(|id| id as f32).collect::<Vec<_>>());
        // It has no type for bytes.
        let types = all.map(|id| if usual.is_control(id) { 3 } else { 1 });
        keys.set("tokenizer.ggml.token_type", types.collect::<Vec<_>>());
        keys.set("tokenizer.ggml.add_bos_token", false);
    });
    let tokenizer = Tokenizer::from_file(&file).unwrap();
    assert_eq!(tokenizer.wanted_bos(), Some(id(&usual, "<s>")));
    for row in rows("ids.json") {
        let expected = ids(&row["gemma4"]);
        assert_eq!(tokenizer.encode(row["text"].as_str().unwrap()), expected);
        assert_eq!(tokenizer.decode(&expected), usual.decode(&expected));
    }
}

#[test]
fn a_file_without_token_types_gives_the_same_ids() {
    for name in VOCABULARIES {
        let file = edited(name, |keys| _ = keys.remove("tokenizer.ggml.token_type"));
        let (tokenizer, usual) = (Tokenizer::from_file(&file).unwrap(), load(name));
        for row in rows("ids.json") {
            assert_eq!(tokenizer.encode(row["text"].as_str().unwrap()), ids(&row[name]), "{name}");
        }
        let turn = "<s><|im_start|>the 龘<|im_end|></s>";
        assert_eq!(tokenizer.encode_with_controls(turn), usual.encode_with_controls(turn), "{name}");
        assert_eq!(tokenizer.decode(&usual.encode_with_controls(turn)), "the 龘", "{name}");
    }
}

#[test]
fn any_text_comes_back() {
    for tokenizer in VOCABULARIES.map(load) {
        proptest!(seeded(200), |(text in "([^▁]|[ \nthe]|<s>|<\\|im_end\\|>|<0x41>){0,30}")| {
            prop_assert_eq!(tokenizer.decode(&tokenizer.encode(&text)), text);
        });
    }
}

#[test]
fn invalid_utf8_cannot_be_a_token_that_cuts_text() {
    let mut bytes = std::fs::read(fixture("qwen2.gguf")).unwrap();
    let at = bytes.windows(7).position(|window| window == b"<think>").unwrap();
    bytes[at] = 0xa9;
    let error = Tokenizer::from_file(&ModelFile::from_bytes(bytes).unwrap()).unwrap_err();
    assert!(error.to_string().contains("UTF-8"), "{error}");
}

/// Quadratic work would take hours here.
#[test]
fn a_mebibyte_of_one_character_is_tokenized() {
    for (name, unit) in [("qwen2", "a"), ("smollm", " "), ("gemma4", "\n"), ("sentencepiece", " ")] {
        let (tokenizer, text) = (load(name), unit.repeat(1 << 20));
        let tokens = tokenizer.encode(&text);
        assert!(tokens.len() < text.len(), "{name} merged nothing");
        assert!(tokenizer.decode(&tokens) == text, "{name} changed the text");
    }
}

/// Quadratic work would take hours here.
#[test]
fn wordpiece_takes_long_words_and_long_runs_of_marks() {
    let tokenizer = load_with("sentencepiece", "model", "bert").unwrap();
    assert_eq!(tokenizer.encode(&"a".repeat(1 << 18)), [id(&tokenizer, "<unk>")]);
    assert_eq!(tokenizer.encode(&format!("a{}", "\u{301}\u{316}".repeat(1 << 16))), tokenizer.encode("a"));
}

#[test]
fn control_tokens_are_parsed_only_on_request_and_added_tokens_always() {
    for tokenizer in VOCABULARIES.map(load) {
        let (end, think) = (id(&tokenizer, "<|im_end|>"), id(&tokenizer, "<think>"));
        assert_eq!(tokenizer.encode_with_controls("<think><|im_end|>"), [think, end]);
        let plain = tokenizer.encode("<think><|im_end|>");
        assert!(plain[0] == think && !plain.contains(&end));
        assert_eq!(tokenizer.decode(&[think, end, u32::MAX]), "<think>");
    }
}

/// A Gemma-style tokenizer whose first token is BOS and EOS.
fn custom(tokens: &[&str], types: &[i32], merges: &[&str]) -> Tokenizer {
    let file = edited("gemma4", |keys| {
        keys.set("tokenizer.ggml.tokens", tokens).set("tokenizer.ggml.token_type", types);
        keys.set("tokenizer.ggml.merges", merges);
        keys.set("tokenizer.ggml.bos_token_id", 0).set("tokenizer.ggml.eos_token_id", 0);
    });
    Tokenizer::from_file(&file).unwrap()
}

#[test]
fn merges_cannot_make_a_control_token() {
    assert_eq!(custom(&["ab", "a", "b"], &[3, 1, 1], &["a b"]).encode("ab"), [1, 2]);
}

#[test]
fn the_longest_added_token_wins_and_unknown_characters_get_the_unknown_token() {
    let tokenizer = custom(&["<unk>", "a", "ab", "abcd"], &[2, 4, 4, 4], &[]);
    assert_eq!(tokenizer.encode("abcdabcaé"), [3, 2, 0, 1, 0]);
}

#[test]
fn thinking_markers_are_shown_even_as_control_tokens() {
    assert_eq!(custom(&["<s>", "<think>"], &[3, 3], &[]).decode(&[0, 1]), "<think>");
}

#[test]
fn every_end_token_is_known() {
    let file = edited("qwen2", |keys| {
        keys.set("tokenizer.ggml.eot_token_id", 5).set("tokenizer.ggml.eom_token_id", 6u64);
        keys.set("tokenizer.ggml.eos_token_ids", [9u32, 7]);
    });
    let tokenizer = Tokenizer::from_file(&file).unwrap();
    let ends: Vec<u32> = (0..1000).filter(|&token| tokenizer.is_end(token)).collect();
    assert_eq!(ends, [5, 6, 7, 9, id(&tokenizer, "</s>"), id(&tokenizer, "<|im_end|>")]);
    assert_eq!(tokenizer.end_tokens(), ends);
    assert_eq!(tokenizer.eos().map(u64::from), file.get("tokenizer.ggml.eos_token_id").unwrap().as_u64());
}

#[test]
fn a_pre_tokenizer_can_be_named_in_place_of_the_files() {
    let text = "the whole";
    let expected = load_with("llama-bpe", "pre", "gpt-2").unwrap().encode(text);
    assert_ne!(load("llama-bpe").encode(text), expected);
    for file in
        [edited("llama-bpe", |_| ()), edited("llama-bpe", |keys| _ = keys.remove("tokenizer.ggml.pre"))]
    {
        assert_eq!(Tokenizer::from_file_with_pre_tokenizer(&file, "gpt-2").unwrap().encode(text), expected);
    }
}

#[test]
fn suppressed_tokens_are_sorted_and_in_range() {
    assert!(load("qwen2").suppressed_tokens().is_empty());
    let tokenizer = load_with("qwen2", "suppress_tokens", [9, -1, 3, 9999, 9]).unwrap();
    assert_eq!(tokenizer.suppressed_tokens(), [3, 9]);
}

#[test]
fn the_longest_token_counts_a_space_as_its_sign() {
    let tokenizer = custom(&["<s>", "▁", "▁▁"], &[3, 1, 1], &["▁ ▁"]);
    assert_eq!((tokenizer.encode("▁▁"), tokenizer.longest_token()), (vec![2], "▁▁".len()));
}

#[test]
fn control_tokens_are_found_by_their_exact_spelling() {
    let tokenizer = load("qwen2");
    let end = id(&tokenizer, "<|im_end|>");
    assert_eq!(tokenizer.control_token("<|im_end|>"), Some(end));
    for spelling in ["", "a", "<|im_end|", "<|im_end|> "] {
        assert_eq!(tokenizer.control_token(spelling), None, "{spelling}");
    }
    assert_eq!(
        [end, id(&tokenizer, "a"), u32::MAX].map(|token| tokenizer.is_control(token)),
        [true, false, false]
    );
}

#[test]
fn bos_is_wanted_as_the_file_or_else_the_family_says() {
    assert_eq!(
        VOCABULARIES.map(|name| load(name).wanted_bos().is_some()),
        [false, false, false, true, true, true]
    );
    assert!(load_with("llama-bpe", "add_bos_token", false).unwrap().wanted_bos().is_none());
    assert!(load_with("qwen2", "add_bos_token", true).unwrap().wanted_bos().is_some());
    assert!(load_with("gemma4", "add_bos_token", false).unwrap().wanted_bos().is_some());
    assert_eq!(
        ["tekken", "falcon-h1", "gpt-4o", "glm4"]
            .map(|pre| load_with("qwen2", "pre", pre).unwrap().wanted_bos().is_some()),
        [true, true, false, false]
    );
}

#[test]
fn faults_are_named() {
    let without = |key| Tokenizer::from_file(&edited("qwen2", |keys| _ = keys.remove(key)));
    for (result, expected) in [
        (load_with("qwen2", "model", "t5"), "`t5` is not supported; choose a model with gpt2, llama"),
        (load_with("qwen2", "model", "bert"), "lacks the key `tokenizer.ggml.unknown_token_id`"),
        (load_with("qwen2", "pre", "tekken\x1b[2J"), "is not supported; choose a model with one of: gpt-2"),
        (without("tokenizer.ggml.pre"), "lacks the key `tokenizer.ggml.pre`"),
        (without("tokenizer.ggml.merges"), "lacks the key `tokenizer.ggml.merges`"),
        (without("tokenizer.ggml.pre"), "`--pre-tokenizer NAME`"),
        (load_with("qwen2", "pre", ""), "`--pre-tokenizer NAME`"),
        (load_with("qwen2", "pre", "other"), "`--pre-tokenizer NAME`"),
        (load_with("qwen2", "eos_token_id", "</s>"), "should be a token id"),
        (load_with("qwen2", "eos_token_ids", [0.5f32]), "should be a token id"),
        (load_with("qwen2", "normalizer.lowercase", true), "normalizer.lowercase` asks for"),
        (load_with("gemma4", "normalizer.strip_accents", true), "normalizer.strip_accents` asks for"),
        (load_with("qwen2", "metaspace.prepend_scheme", "first"), "prepend_scheme` asks for"),
        (load_with("sentencepiece", "metaspace.prepend_scheme", "last"), "prepend_scheme` asks for"),
        (load_with("qwen2", "merges", ["a b", "ab"]), "at merge 1"),
        (load_with("qwen2", "token_type", [1]), "one item for each of"),
        (load_with("qwen2", "tokens", [""; 0]), "1 to 4000000 tokens"),
        (load_with("sentencepiece", "scores", [f32::NAN; 520]), "should be numbers"),
        (load_with("sentencepiece", "token_type", [9; 520]), "from 1 to 6"),
        (load_with("sentencepiece", "token_type", [6; 520]), "like <0x0A>"),
        (load_with("sentencepiece", "tokens", vec!["a".repeat(4097); 520]), "up to 4096 bytes"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected) && !message.contains('\x1b'), "{message}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_vocabulary_tokenizes_any_text(
        name in prop::sample::select(&VOCABULARIES[..]),
        tokens in prop::collection::vec(("[abéÃ©Ġ▁ ]{0,3}", prop::sample::select(&[1, 1, 1, 2, 3, 4, 5][..])), 3..24),
        merges in prop::collection::vec("[abéÃĠ▁ ]{1,2} [ab©▁ ]{0,2}", 0..24),
        text in "[abé▁ \n]{0,24}",
    ) {
        let (tokens, types): (Vec<String>, Vec<i32>) = tokens.into_iter().unzip();
        let file = edited(name, |keys| {
            keys.set("tokenizer.ggml.scores", vec![0f32; tokens.len()]).set("tokenizer.ggml.merges", merges);
            keys.set("tokenizer.ggml.tokens", tokens).set("tokenizer.ggml.token_type", &types[..]);
            keys.set("tokenizer.ggml.bos_token_id", 0).set("tokenizer.ggml.eos_token_id", 1);
        });
        let tokenizer = Tokenizer::from_file(&file).unwrap();
        prop_assert!(tokenizer.encode(&text).iter().all(|&token| types[token as usize] != 3));
        let tokens = tokenizer.encode_with_controls(&text);
        prop_assert!(tokens.iter().all(|&token| types[token as usize] != 5));
        tokenizer.decode(&tokens);
    }
}

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Tokenizer, ChatTemplate, Sampler)>();
};
