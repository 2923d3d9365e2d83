//! Prompts and events with models that run.

use std::path::Path;

use quernel::{
    ChatTemplate, Event, GenerateOptions, Message, Model, ModelFile, Recipe, Sampling, Tokenizer, ToolChoice,
};
use quernel_tests::{Parts, context, on_threads};
use serde_json::json;

use crate::support::*;

fn tiny(architecture: &str) -> Model {
    let model = Parts::of(architecture, Recipe::F16).load(&on_threads(1)).unwrap();
    model.with_chat_template(ChatTemplate::new(&QWEN.template()).unwrap())
}

fn events(model: &Model, chat: &quernel::Chat, options: &GenerateOptions) -> Vec<Event> {
    let mut context = context(model, 1024, 64);
    let mut reply = context.reply(chat, options).unwrap();
    std::iter::from_fn(|| reply.next_event().unwrap()).collect()
}

#[test]
fn the_events_of_a_plain_chat_are_the_text_of_its_answer() {
    let model = tiny("llama");
    for seed in 0..4 {
        let options = GenerateOptions::default().sampling(Sampling::default().seed(seed)).max_tokens(40);
        let text = context(&model, 256, 64)
            .answer(&question().messages, &options)
            .unwrap()
            .remaining_text()
            .unwrap();
        assert_eq!(summary(&events(&model, &question(), &options)), json!([["text", text]]));
    }
}

#[test]
fn a_model_with_random_weights_makes_the_call_that_is_named() {
    let schema = json!({"properties": {"sure": {"type": "boolean"}}, "required": ["sure"]});
    let chat = question().tools(vec![tool("f", schema)]).tool_choice(ToolChoice::Named("f".into()));
    for architecture in ["qwen3", "lfm2"] {
        let [drafted, plain] =
            [true, false].map(|draft| events(&tiny(architecture), &chat, &greedy().draft(draft)));
        assert!(
            matches!(&drafted[..], [Event::ToolCall(call)] if call.arguments["sure"].is_boolean()),
            "{drafted:?}"
        );
        assert_eq!(drafted, plain);
    }
}

#[test]
fn a_continuation_keeps_its_leading_space() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/text/sentencepiece.gguf");
    let model = model(Tokenizer::from_file(&ModelFile::open(path).unwrap()).unwrap(), "chatml");
    let mut chat = question();
    chat.messages.push(Message::assistant("In"));
    for (continues, expected) in [(true, " the rest"), (false, "the rest")] {
        let script = Script::new(&model, &chat.clone().continues_last(continues), greedy());
        assert_eq!(script.read("the rest"), json!([["text", expected]]));
    }
}

#[test]
fn only_a_model_that_forgets_has_branch_points() {
    let mut chat = with_variables(chat(), json!({"opens": true}));
    chat.messages.insert(0, Message::system("Be brief."));
    assert!(tiny("llama").chat_prompt(&chat, 1024, &greedy()).unwrap().branch_points().is_empty());

    let model = tiny("lfm2");
    let (prompt, tokenizer) =
        (model.chat_prompt(&chat, 1024, &greedy()).unwrap(), model.tokenizer().unwrap());
    let rests: Vec<_> =
        prompt.branch_points().iter().map(|&at| tokenizer.decode(&prompt.tokens()[at..])).collect();
    assert!(
        rests.len() == 2 && rests[0].starts_with("Will it rain?") && rests[1] == "<think>\n",
        "{rests:?}"
    );
}

#[test]
fn a_prompt_that_does_not_fit_is_refused() {
    let model = tiny("llama");
    for outcome in [model.chat_prompt(&chat(), 8, &greedy()), model.text_prompt(&"a b".repeat(99), 8)] {
        assert!(matches!(outcome, Err(quernel::Error::ContextFull { capacity: 8, .. })));
    }
}
