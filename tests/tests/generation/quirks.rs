//! What files and templates ask of a generation, and prompts that would take too long.

use quernel::{ChatTemplate, Error, Message, StopReason};

use crate::support::{context, edited_model, generate, greedy, model};

#[test]
fn the_file_s_suppressed_tokens_are_never_generated() {
    let usual = generate(&mut context(&model("llama"), 64), &[1, 2, 3], &greedy(12)).tokens;
    let model =
        edited_model("llama", |parts| _ = parts.metadata.set("tokenizer.ggml.suppress_tokens", &usual[..]));
    let tokens = generate(&mut context(&model, 64), &[1, 2, 3], &greedy(12)).tokens;
    assert!(!tokens.is_empty() && !tokens.iter().any(|token| usual.contains(token)), "{tokens:?}");
}

#[test]
fn reasoning_that_the_template_opens_is_opened_for_the_reader_too() {
    for (ending, opening) in [
        ("<think>\n", "<think>\n"),
        ("[THINK]", "[THINK]"),
        ("<|channel>thought\n", "<|channel>thought\n"),
        ("<think>\n\n</think>\n\n", ""),
        ("<|im_start|>", ""),
    ] {
        let template = ChatTemplate::new(&format!("{{{{ messages[0].content + {ending:?} }}}}")).unwrap();
        let mut context = context(&model("qwen3").with_chat_template(template), 128);
        let mut answer = context.answer(&[Message::user("Is <think>")], &greedy(5)).unwrap();
        let (text, len) = (answer.remaining_text().unwrap(), answer.counts().prompt);
        drop(answer);
        let prompt = context.tokens()[..len].to_vec();
        assert_eq!(text, opening.to_owned() + &generate(&mut context, &prompt, &greedy(5)).pieces.concat());
    }
}

#[test]
fn a_huge_text_is_refused_from_its_start_alone() {
    let (mut context, text) = (context(&model("qwen2"), 100), "1,".repeat(50_000_000));
    let errors = [
        context.complete(&text, &greedy(1)).unwrap_err(),
        context.answer(&[Message::user(text)], &greedy(1)).unwrap_err(),
    ];
    for error in errors {
        assert!(matches!(error, Error::ContextFull { needed: 101..100_000, capacity: 100 }), "{error}");
    }
}

#[test]
fn an_answer_that_is_cancelled_in_its_template_leaves_the_context_alone() {
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}{{ messages[0].content }}";
    let mut context = context(&model("llama").with_chat_template(ChatTemplate::new(endless).unwrap()), 64);
    context.evaluate(&[1, 2, 3]).unwrap();
    context.answer_canceller().cancel();
    let mut answer = context.answer(&[Message::user("Hi")], &greedy(5)).unwrap();
    assert_eq!((&*answer.remaining_text().unwrap(), answer.stop_reason()), ("", Some(StopReason::Cancelled)));
    drop(answer);
    assert_eq!(context.tokens(), [1, 2, 3]);
    assert_eq!(generate(&mut context, &[1, 2], &greedy(1)).tokens.len(), 1);
}
