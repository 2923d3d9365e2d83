//! Conversations, plain text, and prompts that cannot be used.

use quernel::{Error, Message, StopReason, TokenError};

use crate::support::{ARCHITECTURES, context, edited_model, generate, greedy, model};

#[test]
fn a_conversation_evaluates_only_what_is_new_and_answers_as_a_fresh_context_would() {
    for model in ARCHITECTURES.map(model) {
        let mut kept = context(&model, 2048);
        let mut messages = vec![Message::system("Be brief.")];
        let mut earlier_prompt = 0;
        for turn in 0..4 {
            messages.push(Message::user(format!("Question {turn}?")));
            let expected =
                context(&model, 2048).answer(&messages, &greedy(40)).unwrap().remaining_text().unwrap();
            let mut answer = kept.answer(&messages, &greedy(40)).unwrap();
            assert_eq!(answer.remaining_text().unwrap(), expected);
            let counts = answer.counts();
            assert!((earlier_prompt..counts.prompt).contains(&counts.reused), "{model:?}: {counts:?}");
            earlier_prompt = counts.prompt;
            messages.push(Message::assistant(format!("\u{1f642}{expected}")));
        }
    }
}

#[test]
fn thinking_reaches_the_template() {
    let template = "{{ enable_thinking if enable_thinking is defined else 'unset' }}";
    let model = edited_model("qwen3", |parts| _ = parts.metadata.set("tokenizer.chat_template", template));
    let mut context = context(&model, 64);
    for (thinking, expected) in [(None, "unset"), (Some(true), "True"), (Some(false), "False")] {
        let mut options = greedy(0);
        options.thinking = thinking;
        context.answer(&[Message::user("Hi")], &options).unwrap();
        assert_eq!(model.tokenizer().unwrap().decode(context.tokens()), expected);
    }
}

#[test]
fn plain_text_gets_bos_if_wanted_and_no_other_control_token() {
    for wanted in [true, false] {
        let model =
            edited_model("llama", |parts| _ = parts.metadata.set("tokenizer.ggml.add_bos_token", wanted));
        let (tokenizer, mut context) = (model.tokenizer().unwrap(), context(&model, 64));
        context.complete("a<|eot_id|>", &greedy(0)).unwrap();
        assert_eq!(context.tokens().first().copied() == tokenizer.bos(), wanted);
        assert_eq!(context.tokens()[usize::from(wanted)..], tokenizer.encode("a<|eot_id|>"));
    }
}

#[test]
fn a_refused_prompt_leaves_the_context_as_it_was() {
    let mut context = context(&model("qwen2"), 16);
    let before = generate(&mut context, &[1, 2, 3], &greedy(4));
    let mut hot = greedy(4);
    hot.sampling.temperature = f32::NAN;
    let mut refusal = |prompt: &[u32], options| context.generate(prompt, options).unwrap_err();
    let options = &greedy(4);
    assert!(matches!(refusal(&[1; 17], options), Error::ContextFull { needed: 17, capacity: 16 }));
    assert!(matches!(refusal(&[], options), Error::EmptyInput));
    assert!(matches!(refusal(&[1, u32::MAX], options), Error::UnknownToken { token: u32::MAX, .. }));
    assert!(matches!(refusal(&[9], &hot), Error::Token(TokenError::InvalidSampling { .. })));
    assert_eq!(context.tokens(), before.held);
}

#[test]
fn the_weights_may_have_more_or_fewer_tokens_than_the_tokenizer() {
    let with_rows = |rows: usize| {
        edited_model("qwen2", |parts| {
            for (name, _, dims, bytes) in &mut parts.tensors {
                if name == "token_embd.weight" || name == "output.weight" {
                    dims[1] = rows;
                    *bytes = bytes.iter().copied().cycle().take(2 * dims[0] * rows).collect();
                }
            }
        })
    };
    let fewer = context(&with_rows(100), 64).answer(&[Message::user("Hi")], &greedy(9)).unwrap_err();
    assert!(matches!(fewer, Error::UnknownToken { vocab_size: 100, .. }));

    let more = with_rows(2000);
    let mut options = greedy(20);
    (options.sampling.temperature, options.sampling.seed) = (1.0, Some(1));
    let outcome = generate(&mut context(&more, 64), &[1, 2, 3], &options);
    let tokenizer = more.tokenizer().unwrap();
    assert!(outcome.tokens.iter().any(|&token| token as usize >= tokenizer.vocab_size()));
    assert_eq!(outcome.stop_reason, Some(StopReason::Length));
    assert_eq!(outcome.pieces.concat(), tokenizer.decode(&outcome.tokens));
}
