//! Long chats with models that cannot go back far, under templates that rewrite earlier turns.

use quernel::{ChatTemplate, Context, Message, Model, StopReason};

use crate::support::{context, edited_model, greedy, model};

/// The fixtures with convolutions or recurrent state.
pub const HYBRIDS: [&str; 2] = ["lfm2", "qwen35"];

/// More than a sequence can rewind freely, even with a batch of 64.
const ANSWER_TOKENS: usize = 80;
const CONTEXT: usize = 1024;

/// When a template keeps the reasoning of an answer: until a question follows, as Qwen3.5's does, or until
/// another answer does, as LFM2.5's.
pub const KEEPS_REASONING: [&str; 2] = ["loop.last", "loop.revindex <= 2"];

/// A model that never ends its turn, and whose template opens the reasoning.
pub fn reasoner(architecture: &str, keeps_reasoning: &str) -> Model {
    let ends = model(architecture).tokenizer().unwrap().end_tokens().to_vec();
    let source = "{% for turn in messages %}{{ turn.role }}:\n\
        {{ turn.content if KEEPS else turn.content.split('</think>')[-1] }}\n{% endfor %}\
        {{ 'assistant:\n<think>\n' if add_generation_prompt }}";
    edited_model(architecture, |parts| _ = parts.metadata.set("tokenizer.ggml.suppress_tokens", ends))
        .with_chat_template(ChatTemplate::new(&source.replace("KEEPS", keeps_reasoning)).unwrap())
}

/// Holds a chat of ten turns, and calls `between` after each.
fn check_chat(model: &Model, between: impl Fn(&mut Context)) {
    let (mut kept, mut messages, mut options) = (context(model, CONTEXT), Vec::new(), greedy(ANSWER_TOKENS));
    let (mut last_prompt, mut drafted) = (Vec::new(), 0);
    for turn in 0..10_usize {
        options.draft = turn % 3 > 0;
        messages.push(Message::user(format!("And {turn}?")));
        let before = kept.evaluated();
        let mut answer = kept.answer(&messages, &options).unwrap();
        let (text, counts) = (answer.remaining_text().unwrap(), answer.counts());
        assert_eq!(answer.stop_reason(), Some(StopReason::Length));
        drop(answer);

        let prompt = kept.tokens()[..counts.prompt].to_vec();
        let unchanged = prompt.iter().zip(&last_prompt).take_while(|(new, old)| new == old).count();
        let case = format!("{model:?} in turn {turn}, with {unchanged} tokens unchanged: {counts:?}");
        assert!(counts.reused >= unchanged && unchanged >= 20 * turn.saturating_sub(1), "{case}");
        let needed = counts.prompt - counts.reused + counts.generated + counts.drafted - counts.accepted;
        assert!(kept.evaluated() - before <= needed as u64, "{case}");
        if turn == 9 {
            let expected = context(model, CONTEXT).answer(&messages, &options).unwrap().remaining_text();
            assert_eq!(text, expected.unwrap(), "{case}");
        }
        messages.push(Message::assistant(text + "</think>So."));
        (last_prompt, drafted) = (prompt, drafted + counts.drafted);
        between(&mut kept);
    }
    assert!(drafted > 0);
}

#[test]
fn a_chat_evaluates_only_from_where_its_template_changed_it() {
    for architecture in HYBRIDS {
        for keeps_reasoning in KEEPS_REASONING {
            check_chat(&reasoner(architecture, keeps_reasoning), |_| {});
        }
    }
}

#[test]
fn so_does_a_chat_that_goes_through_a_state_file_after_each_turn() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    for architecture in HYBRIDS {
        for keeps_reasoning in KEEPS_REASONING {
            check_chat(&reasoner(architecture, keeps_reasoning), |kept| {
                kept.save(&path, "").unwrap();
                *kept = context(kept.model(), CONTEXT);
                kept.load(&path).unwrap();
            });
        }
    }
}
