//! Plain completions, against the library.

use quernel::{GenerateOptions, Logprobs, Recipe, Sampling};
use quernel_tests::{Parts, context};
use serde_json::{Value, json};

use crate::support::{COMPLETIONS, Served, endless, joined, load, model, sized, with};

#[test]
fn each_form_of_prompt_gives_the_librarys_text() {
    let model = model("llama");
    let (server, texts) = (Served::new(&model, &sized(64)), ["the row", "a star"]);
    let complete = |text: &str, seed: i64| {
        let options =
            GenerateOptions::default().max_tokens(8).sampling(Sampling::default().seed(seed as u64));
        context(&model, 64, 8).complete(text, &options).unwrap().remaining_text().unwrap()
    };
    let expected = texts.map(|text| [complete(text, -1), complete(text, 0)]).concat();
    assert_ne!(expected[0], expected[1]);
    let ids = texts.map(|text| model.text_prompt(text, 64).unwrap().tokens().to_vec());
    for (prompt, count) in [(json!(texts[0]), 1), (json!(ids[0]), 1), (json!(texts), 2), (json!(ids), 2)] {
        let reply = server.ask(COMPLETIONS, &json!({"prompt": prompt, "seed": -1, "n": 2, "max_tokens": 8}));
        let choices = reply["choices"].as_array().unwrap();
        assert_eq!(choices.len(), 2 * count);
        for (index, choice) in choices.iter().enumerate() {
            assert_eq!((&choice["index"], &choice["text"]), (&json!(index), &json!(expected[index])));
        }
        assert_eq!(reply["usage"]["prompt_tokens"], ids[..count].concat().len());
    }
}

#[test]
fn sampling_starts_from_what_the_file_recommends() {
    let mut parts = Parts::of("llama", Recipe::F16);
    parts.metadata.set("general.sampling.top_k", 1u32);
    let server = Served::new(&load(&parts), &sized(64));
    let request = json!({"prompt": "the", "max_tokens": 12, "seed": 3});
    let text = |more| server.ask(COMPLETIONS, &with(&request, more))["choices"][0]["text"].take();
    assert_eq!(text(json!({"top_k": null})), text(json!({"temperature": 0})));
    assert_ne!(text(json!({"top_k": -1})), text(json!({"temperature": 0})));
}

#[test]
fn echo_scores_given_text() {
    for name in ["llama", "gemma4"] {
        let (model, text) = (model(name), "the wäter row");
        let tokens = model.text_prompt(text, 64).unwrap().tokens().to_vec();
        let mut expected = vec![Value::Null];
        let score = |at: usize, logits: &[f32]| {
            expected.extend(tokens.get(at + 1).map(|&next| json!(Logprobs::new(logits, next, 0).logprob)));
        };
        context(&model, 64, 8).evaluate_each(&tokens, score).unwrap();

        let request = json!({"prompt": text, "echo": true, "logprobs": 2, "max_tokens": 0});
        let reply = Served::new(&model, &sized(64)).ask(COMPLETIONS, &request);
        let (choice, logprobs) = (&reply["choices"][0], &reply["choices"][0]["logprobs"]);
        assert_eq!((&choice["text"], &reply["usage"]["completion_tokens"]), (&json!(text), &json!(0)));
        let as_f32 =
            |values: &[Value]| values.iter().map(|it| it.as_f64().map(|it| it as f32)).collect::<Vec<_>>();
        assert_eq!(as_f32(logprobs["token_logprobs"].as_array().unwrap()), as_f32(&expected));
        assert!(logprobs["top_logprobs"][0].is_null());
        for at in 1..tokens.len() {
            let token = logprobs["tokens"][at].as_str().unwrap();
            assert_eq!(logprobs["top_logprobs"][at][token], logprobs["token_logprobs"][at]);
            let rest: String =
                text.chars().skip(logprobs["text_offset"][at].as_u64().unwrap() as usize).collect();
            assert!(
                rest.starts_with(token) || token.starts_with("bytes:\\x"),
                "{name}: {token:?} at {rest:?}"
            );
        }
    }
}

#[test]
fn a_stream_adds_up_to_the_whole_reply() {
    let server = Served::new(&model("llama"), &sized(64));
    for echo in [false, true] {
        let request =
            json!({"prompt": ["the row", "a"], "seed": 1, "max_tokens": 9, "logprobs": 1, "echo": echo});
        let whole = server.ask(COMPLETIONS, &request);
        let chunks = server.post(COMPLETIONS, &with(&request, json!({"stream": true}))).chunks();
        let columns =
            ["tokens", "token_logprobs", "top_logprobs", "text_offset"].map(|it| format!("/logprobs/{it}"));
        for pointer in columns.iter().map(String::as_str).chain(["/text", "/finish_reason"]) {
            for index in 0..2 {
                assert_eq!(Some(&joined(&chunks, index, pointer)), whole["choices"][index].pointer(pointer));
            }
        }
        assert!(
            chunks.iter().all(|chunk| chunk["object"] == "text_completion" && chunk.get("usage").is_none())
        );
    }
}

#[test]
fn a_reply_ends_at_a_stop_string_a_limit_or_a_full_context() {
    let model = model("llama");
    let (server, letter) = (Served::new(&model, &sized(16)), model.tokenizer().unwrap().decode(&[64]));
    for (more, count, reason) in [
        (json!({"stop": letter.repeat(2)}), 0, "stop"),
        (json!({"max_tokens": 5, "max_completion_tokens": 3.0}), 3, "length"),
        (json!({"prompt": vec![1; 13], "max_tokens": 1000}), 4, "length"),
    ] {
        let choice = server.ask(COMPLETIONS, &with(&endless(), more))["choices"][0].take();
        assert_eq!(
            (&choice["text"], &choice["finish_reason"]),
            (&json!(letter.repeat(count)), &json!(reason))
        );
    }
}
