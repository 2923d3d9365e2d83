//! The session that the bindings share, against a context.

use quernel::{EmbedOptions, Event, Message, Model, Recipe};
use quernel_session::{ErrorKind, Reply, Session, Step};
use quernel_tests::{KINDS, Parts, bits, on_threads};
use serde_json::{Value, json};

use crate::hybrids::{HYBRIDS, KEEPS_REASONING, reasoner};
use crate::support::{context, edited_model, greedy, model};

fn session(model: &Model) -> Session {
    Session::new(model.clone(), json!({"context": 1024, "batch": 16})).unwrap()
}

fn request(messages: &[Message], max_tokens: usize) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let turns = messages.iter().zip(roles).map(|(turn, role)| json!({"role": role, "content": turn.content}));
    json!({"messages": turns.collect::<Value>(), "temperature": 0, "max_tokens": max_tokens})
}

fn events(reply: &mut Reply) -> Vec<Event> {
    let steps =
        std::iter::repeat_with(|| reply.step().unwrap()).take_while(|step| !matches!(step, Step::End(_)));
    steps.filter_map(|step| if let Step::Event(event) = step { Some(event) } else { None }).collect()
}

#[test]
fn a_chat_has_the_events_of_a_context_and_reuses_as_much() {
    let hybrids = HYBRIDS.into_iter().flat_map(|name| KEEPS_REASONING.map(|keeps| reasoner(name, keeps)));
    for model in hybrids.chain(["llama", "gemma4"].map(|name| reasoner(name, "true"))) {
        let (session, mut context, mut messages) = (session(&model), context(&model, 1024), Vec::new());
        for turn in 0..4 {
            messages.push(Message::user(format!("And {turn}?")));
            let mut expected = context.answer(&messages, &greedy(70)).unwrap();
            let mut reply = session.reply(request(&messages, 70)).unwrap();
            let all: Vec<_> = std::iter::from_fn(|| expected.next_event().unwrap()).collect();
            assert_eq!(events(&mut reply), all, "{model:?}");
            assert_eq!(reply.step().unwrap(), Step::End("length"));
            assert_eq!(reply.counts().reused, expected.counts().reused, "{model:?} in turn {turn}");
            assert!(turn == 0 || reply.counts().reused > 0);
            messages.push(Message::assistant("Hm, hm, hm, hm, hm.</think>So."));
        }
    }
}

#[test]
fn a_reply_that_is_dropped_at_any_step_changes_no_later_one() {
    for name in KINDS {
        let session = session(&reasoner(name, "loop.last"));
        let [first, second] =
            ["One. ", "One, two. "].map(|text| request(&[Message::user(text.repeat(9))], 6));
        let expected = events(&mut session.reply(first.clone()).unwrap());
        for steps in 0..10 {
            let mut dropped = session.reply(if steps % 3 == 0 { &first } else { &second }.clone()).unwrap();
            (0..steps).for_each(|_| drop(dropped.step().unwrap()));
            drop(dropped);
            assert_eq!(events(&mut session.reply(first.clone()).unwrap()), expected, "{name} after {steps}");
        }
    }
}

#[test]
fn a_prompt_is_read_a_batch_at_a_step_and_can_be_cancelled_between() {
    let mut reply = session(&model("llama")).reply(json!({"prompt": "7 ".repeat(99)})).unwrap();
    let prompt = reply.counts().prompt;
    assert_eq!([(); 2].map(|()| reply.step().unwrap()), [16, 32].map(|read| Step::Reading { read, prompt }));
    reply.cancel();
    assert_eq!(reply.step().unwrap(), Step::End("cancelled"));
}

#[test]
fn many_texts_get_the_results_of_one_call_of_an_embedder() {
    let texts: Vec<String> = (0..400).map(|number| format!("a cat {number}")).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let [encoder, reranker] =
        ["bert", "bert-cross"].map(|name| Parts::of(name, Recipe::F16).load(&on_threads(1)).unwrap());
    let embedder = |model: &Model| model.embedder(&EmbedOptions::default()).unwrap();
    let new = |model: &Model| Session::new(model.clone(), Value::Null).unwrap();

    let vectors = new(&encoder).embed(&texts, false, &|| false).unwrap();
    assert_eq!(bits(&vectors), bits(&embedder(&encoder).embed(&texts).unwrap().concat()));
    let scores = new(&reranker).rerank("cats", &texts, false, &|| false).unwrap();
    assert_eq!(bits(&scores), bits(&embedder(&reranker).rerank("cats", &texts).unwrap()));
    // It is cancelled before it has read as far as the text that is too long.
    let long = "a ".repeat(9999);
    assert_eq!(new(&encoder).embed(&["a", &long], false, &|| true).unwrap_err().kind, ErrorKind::Cancelled);
    assert_eq!(new(&encoder).reply(json!({"prompt": "a"})).err().unwrap().kind, ErrorKind::Unsupported);
}

#[test]
fn errors_advise_no_command_line() {
    let without = |key| edited_model("llama", |parts| drop(parts.metadata.remove(key)));
    let damaged = edited_model("llama", |parts| parts.tensor("output_norm.weight").3.fill(0xff));
    let cases = [
        (without("tokenizer.chat_template"), ErrorKind::Unsupported, "as the option `template`"),
        (without("tokenizer.ggml.pre"), ErrorKind::Unsupported, "as the option `pre_tokenizer`"),
        (damaged, ErrorKind::BadModel, "probably damaged"),
    ];
    for (model, kind, words) in cases {
        let run = |mut reply: Reply| (0..99).try_for_each(|_| reply.step().map(drop));
        let error = session(&model).reply(request(&[Message::user("Hi")], 1)).and_then(run).unwrap_err();
        assert!(error.kind == kind && error.message.contains(words), "{error:?}");
        assert!(!error.message.contains("--") && !error.message.contains("quernel inspect"), "{error:?}");
    }
}
