//! Requests that are wrong, or past a limit.

use quernel::{ChatTemplate, Recipe};
use quernel_tests::Parts;
use serde_json::{Value, json};

use crate::support::{CHAT, COMPLETIONS, Served, load, model, question, roomy, sized, with};

fn says(message: Value) -> Value {
    json!({"messages": [message]})
}

fn tool(name: &str) -> Value {
    json!({"type": "function", "function": {"name": name}})
}

fn format(schema: Value) -> Value {
    json!({"response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}})
}

#[test]
fn a_parameter_that_cannot_be_honoured_is_named() {
    let server = Served::new(&model("llama"), &roomy());
    let image = json!({"type": "image_url", "image_url": {"url": "picture.png"}});
    let call = json!({"id": "a", "type": "function", "function": {"name": "f", "arguments": "[1]"}});
    let chat = [
        (json!({"temprature": 1}), "temprature"),
        (json!({"model": 1}), "model"),
        (json!({"temperature": -1}), "temperature"),
        (json!({"temperature": 1e300}), "temperature"),
        (json!({"top_p": "1"}), "top_p"),
        (json!({"repeat_penalty": 0}), "repeat_penalty"),
        (json!({"presence_penalty": 3}), "presence_penalty"),
        (json!({"seed": 1.5}), "seed"),
        (json!({"max_tokens": 0}), "max_tokens"),
        (json!({"n": 129}), "n"),
        (json!({"stop": vec!["a"; 33]}), "stop"),
        (json!({"stop": ["a", "b".repeat(1025)]}), "stop[1]"),
        (json!({"logit_bias": {"999999": 1}}), "logit_bias"),
        (json!({"logit_bias": {"1": 101}}), "logit_bias"),
        (json!({"top_logprobs": 1}), "top_logprobs"),
        (json!({"logprobs": true, "top_logprobs": 21}), "top_logprobs"),
        (json!({"logprobs": true, "n": 128, "max_tokens": null}), "logprobs"),
        (json!({"store": true}), "store"),
        (json!({"modalities": ["audio"]}), "modalities"),
        (json!({"reasoning_effort": "high"}), "reasoning_effort"),
        (json!({"stream_options": {"other": 1}}), "stream_options.other"),
        (json!({"continue_final_message": true}), "continue_final_message"),
        (json!({"messages": null}), "messages"),
        (json!({"messages": []}), "messages"),
        (says(json!({"role": "robot", "content": ""})), "messages[0].role"),
        (says(json!({"role": "user"})), "messages[0].content"),
        (says(json!({"role": "user", "content": [image]})), "messages[0].content[0].type"),
        (says(json!({"role": "user", "content": "", "tool_calls": [call]})), "messages[0].tool_calls"),
        (
            says(json!({"role": "assistant", "tool_calls": [call]})),
            "messages[0].tool_calls[0].function.arguments",
        ),
        (json!({"tools": vec![tool("f"); 129]}), "tools"),
        (json!({"tools": [{"type": "web_search"}]}), "tools[0]"),
        (json!({"tools": [tool("f"), tool("f")]}), "tools"),
        (json!({"chat_template_kwargs": {"messages": []}}), "chat_template_kwargs"),
        // This model's template has no place for them.
        (json!({"tools": [tool("f")]}), "tools"),
        (json!({"tool_choice": "required"}), "tool_choice"),
        (json!({"tools": [tool("f")], "tool_choice": tool("g")}), "tool_choice"),
        (json!({"response_format": {"type": "yaml"}}), "response_format.type"),
        (format(json!({"type": "array", "uniqueItems": true})), "response_format"),
        (format(json!({"$ref": "other.json"})), "response_format"),
        (format(json!({"title": "a".repeat(128 << 10)})), "response_format.json_schema.schema"),
        (json!({"structured_outputs": {"regex": "("}}), "structured_outputs"),
        (json!({"structured_outputs": {"regex": "a", "choice": ["a"]}}), "structured_outputs"),
    ];
    let plain = [
        (json!({"prompt": []}), "prompt"),
        (json!({"prompt": ["a", 1]}), "prompt[1]"),
        (json!({"prompt": [[1], [999_999]]}), "prompt[1][0]"),
        (json!({"prompt": vec!["a"; 129]}), "prompt"),
        (json!({"prompt": ["a", "b"], "n": 65}), "n"),
        (json!({"suffix": "b"}), "suffix"),
        (json!({"best_of": 2}), "best_of"),
        (json!({"messages": []}), "messages"),
    ];
    let routes =
        [(CHAT, question("Hi"), &chat[..]), (COMPLETIONS, json!({"prompt": "a", "max_tokens": 1}), &plain)];
    for (path, request, cases) in routes {
        for (more, param) in cases {
            let error = server.post(path, &with(&request, more.clone())).error(400);
            assert_eq!(
                (&error["param"], &error["type"]),
                (&json!(param), &json!("invalid_request_error")),
                "{error}"
            );
            assert!(error["message"].as_str().unwrap().contains(param), "{error}");
        }
    }
    assert_eq!(server.metric("steps_total"), 0);
}

#[test]
fn null_neutral_and_harmless_parameters_change_nothing() {
    let server = Served::new(&model("llama"), &sized(256));
    let more = json!({
        "model": "../other.gguf", "user": "u", "metadata": {"a": "b"}, "store": false, "service_tier": "auto",
        "audio": null, "unheard_of": null, "stop": null, "n": 1, "tools": [], "tool_choice": "auto",
        "parallel_tool_calls": false, "modalities": ["text"], "repetition_penalty": 1.0, "logprobs": false,
        "top_logprobs": 0, "logit_bias": {}, "response_format": {"type": "text"}, "frequency_penalty": 0,
    });
    assert_eq!(
        server.ask(CHAT, &with(&question("Hi"), more))["choices"],
        server.ask(CHAT, &question("Hi"))["choices"]
    );
}

#[test]
fn a_prompt_that_does_not_fit_has_openais_code() {
    let server = Served::new(&model("llama"), &sized(64));
    for (path, request) in [
        (CHAT, question(&"q ".repeat(100))),
        (CHAT, with(&question(&"q ".repeat(1 << 20)), json!({"stream": true}))),
        (COMPLETIONS, json!({"prompt": ["a", "q ".repeat(100)]})),
        (COMPLETIONS, json!({"prompt": vec![1; 65]})),
    ] {
        assert_eq!(server.post(path, &request).error(400)["code"], "context_length_exceeded");
    }
}

#[test]
fn a_body_must_be_a_json_object_within_the_limits() {
    let (server, line) = (Served::new(&model("llama"), &sized(64)), "POST /v1/completions");
    for (body, phrase) in [
        (String::new(), "not valid JSON"),
        (r#"{"prompt": "\ud800"}"#.into(), "not valid JSON"),
        ("[]".into(), "object"),
        ("[".repeat(1 << 20), "nested"),
        (format!("[{}0]", "0,".repeat(1 << 20)), "values"),
    ] {
        let error = server.request(line, &[], &body).error(400);
        assert!(error["message"].as_str().unwrap().contains(phrase), "{error}");
    }
    let brackets = json!({"prompt": "a", "max_tokens": 1, "user": format!("\\\"{}", "[".repeat(100))});
    server.ask(COMPLETIONS, &brackets);
    server.request(line, &["Content-Encoding: gzip"], "{}").error(415);

    let (head, large) = (format!("{line} HTTP/1.1\r\nHost: localhost\r\n"), " ".repeat((8 << 20) + 1));
    server.connect().write(&format!("{head}Content-Length: 99999999999\r\n\r\n")).response().error(413);
    server.request(line, &[], &large).error(413);
    let chunked =
        format!("{head}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{large}\r\n0\r\n\r\n", large.len());
    server.connect().write(&chunked).response().error(413);
    assert_eq!(server.request(line, &[&format!("Long: {}", "a".repeat(200 << 10))], "").status, 431);
}

#[test]
fn unknown_routes_methods_and_models_have_openais_shape() {
    let mut parts = Parts::of("llama", Recipe::F16);
    parts.metadata.set("general.name", "/home/me/models/tiny one/");
    let server = Served::new(&load(&parts), &sized(64));
    server.get("/chat/completions").error(404);
    let wrong = server.get(CHAT);
    assert_eq!(
        (&wrong.error(405)["code"], wrong.header("allow")),
        (&json!("method_not_allowed"), Some("POST"))
    );
    assert_eq!(server.get("/v1/models/other/one").error(404)["code"], "model_not_found");
    let card = server.get("/v1/models/tiny%20one").json();
    assert_eq!((&card["id"], &card["max_model_len"]), (&json!("tiny one"), &json!(64)));
    assert_eq!(server.get("/v1/models").json()["data"], json!([card]));
}

#[test]
fn a_template_that_is_absent_or_refuses_is_a_400() {
    let mut parts = Parts::of("llama", Recipe::F16);
    parts.metadata.remove("tokenizer.chat_template");
    let strict = ChatTemplate::new("{{ raise_exception('roles must alternate') }}").unwrap();
    for (model, phrase) in
        [(load(&parts), COMPLETIONS), (load(&parts).with_chat_template(strict), "must alternate")]
    {
        let error = Served::new(&model, &sized(64)).post(CHAT, &question("Hi")).error(400);
        assert!(error["message"].as_str().unwrap().contains(phrase), "{error}");
    }
}
