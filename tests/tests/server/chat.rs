//! Chat completions, against the library.

use quernel::{Chat, ChatTemplate, GenerateOptions, Message, Model, Sampling, Tool, ToolCall};
use quernel_tests::context;
use serde_json::{Value, json};

use crate::support::{CHAT, Served, joined, model, question, sized, with};

/// Writes all that a message can have, with calls in the syntax of Hermes.
const TEMPLATE: &str = r#"
{%- for tool in tools or [] %}{{ tool | tojson }}{% endfor %}{{ motto }}
{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\n' }}{{ message.name }}{{ message.tool_call_id }}
    {%- if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{% endif %}
    {{- message.content or '' }}
    {%- for call in message.tool_calls or [] %}
        {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
        {{- call.function.arguments | tojson + '}\n</tool_call>' }}
    {%- endfor %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' + ('<think>' if enable_thinking else '') }}{% endif %}"#;

fn with_tools() -> Model {
    model("llama").with_chat_template(ChatTemplate::new(TEMPLATE).unwrap())
}

fn switch() -> Value {
    let parameters = json!({
        "type": "object", "properties": {"on": {"type": "boolean"}}, "required": ["on"], "additionalProperties": false,
    });
    json!({"type": "function", "function": {"name": "switch", "parameters": parameters}})
}

#[test]
fn choice_i_is_the_librarys_answer_with_the_seed_plus_i() {
    let model = model("llama");
    let settings = json!({
        "n": 3, "seed": 7, "temperature": 1.5, "top_k": 9, "top_p": 0.9, "min_p": 0.01, "repeat_penalty": 1.3,
        "presence_penalty": 0.5, "frequency_penalty": -0.25, "logit_bias": {"70": 2},
    });
    let reply = Served::new(&model, &sized(256)).ask(CHAT, &with(&question("Hi"), settings));
    let sampling = Sampling::default().temperature(1.5).top_k(9).top_p(0.9).min_p(0.01).repeat_penalty(1.3);
    let mut sampling = sampling.presence_penalty(0.5).frequency_penalty(-0.25);
    sampling.logit_bias = vec![(70, 2.0)];
    let (mut context, mut generated) = (context(&model, 256, 16), 0);
    for index in 0..3 {
        let options =
            GenerateOptions::default().max_tokens(12).sampling(sampling.clone().seed(7 + index as u64));
        let mut answer = context.answer(&[Message::user("Hi")], &options).unwrap();
        assert_eq!(reply["choices"][index]["message"]["content"], answer.remaining_text().unwrap());
        assert_eq!(reply["usage"]["prompt_tokens"], answer.counts().prompt);
        generated += answer.counts().generated;
    }
    assert_eq!(reply["usage"]["completion_tokens"], generated);
}

#[test]
fn a_stream_adds_up_to_the_whole_reply_and_ends_with_the_usage() {
    let server = Served::new(&model("llama"), &sized(256));
    let request = with(&question("Hi"), json!({"n": 2, "logprobs": true, "top_logprobs": 3}));
    let whole = server.ask(CHAT, &request);
    let streamed = json!({"stream": true, "stream_options": {"include_usage": true}});
    let mut chunks = server.post(CHAT, &with(&request, streamed)).chunks();
    let last = chunks.pop().unwrap();
    assert_eq!(
        (&last["choices"], &last["usage"]["total_tokens"]),
        (&json!([]), &whole["usage"]["total_tokens"])
    );
    assert!(last["usage"]["prompt_tokens_details"]["cached_tokens"].as_u64() > Some(0));
    assert!(chunks.iter().all(|chunk| chunk["id"] == last["id"] && chunk.get("usage") == Some(&Value::Null)));
    for (index, choice) in whole["choices"].as_array().unwrap().iter().enumerate() {
        assert_eq!(joined(&chunks, index, "/delta/role"), "assistant");
        assert_eq!(joined(&chunks, index, "/delta/content"), choice["message"]["content"]);
        assert_eq!(joined(&chunks, index, "/finish_reason"), choice["finish_reason"]);
        assert_eq!(joined(&chunks, index, "/logprobs/content"), choice["logprobs"]["content"]);

        let tokens = choice["logprobs"]["content"].as_array().unwrap();
        assert!(tokens.iter().all(|token| token["top_logprobs"].as_array().unwrap().len() == 3));
        let bytes = tokens.iter().flat_map(|token| token["bytes"].as_array().unwrap());
        let bytes: Vec<u8> = bytes.map(|byte| byte.as_u64().unwrap() as u8).collect();
        assert_eq!(choice["message"]["content"], *String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn every_part_of_a_conversation_reaches_the_template() {
    let model = with_tools();
    let call = json!({"id": "c1", "type": "function", "function": {"name": "switch", "arguments": "{\"on\": true}"}});
    let parts = json!([{"type": "text", "text": "Turn "}, {"type": "text", "text": "it on."}]);
    let request = json!({
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": parts, "name": "ann"},
            {"role": "assistant", "content": null, "reasoning_content": "Easy.", "tool_calls": [call], "annotations": []},
            {"role": "tool", "tool_call_id": "c1", "content": "Done."},
        ],
        "tools": [switch()], "chat_template_kwargs": {"motto": "Onward."}, "max_tokens": 1, "logprobs": true,
        "temperature": 0,
    });
    let reply = Served::new(&model, &sized(1024)).ask(CHAT, &request);

    let (mut user, mut assistant) = (Message::user("Turn it on."), Message::assistant(""));
    (user.name, assistant.reasoning) = (Some("ann".into()), Some("Easy.".into()));
    assistant.tool_calls =
        vec![ToolCall::new("c1", "switch", json!({"on": true}).as_object().unwrap().clone())];
    let mut chat =
        Chat::new(vec![Message::system("Be brief."), user, assistant, Message::tool("c1", "Done.")]);
    chat.tools = vec![Tool::new(switch()).unwrap()];
    chat.variables.insert("motto".into(), json!("Onward."));
    let prompt = model.chat_prompt(&chat, 1024, &GenerateOptions::default()).unwrap();
    assert_eq!(reply["usage"]["prompt_tokens"], prompt.tokens().len());
    let mut context = context(&model, 1024, 64);
    let logits = context.evaluate(prompt.tokens()).unwrap();
    let likeliest = quernel::Logprobs::new(logits, 0, 1).top[0].1;
    assert_eq!(reply["choices"][0]["logprobs"]["content"][0]["logprob"].as_f64().unwrap() as f32, likeliest);
}

#[test]
fn a_required_tool_is_called_whole_or_streamed() {
    let server = Served::new(&with_tools(), &sized(1024));
    for choice in [json!("required"), json!({"type": "function", "function": {"name": "switch"}})] {
        let tools = json!({"tools": [switch()], "tool_choice": choice, "parallel_tool_calls": false, "max_tokens": 400});
        let request = with(&question("Hi"), tools);
        let whole = server.ask(CHAT, &request)["choices"][0].take();
        assert_eq!(
            (&whole["finish_reason"], &whole["message"]["content"]),
            (&json!("tool_calls"), &Value::Null)
        );
        let call = &whole["message"]["tool_calls"][0];
        let arguments: Value = serde_json::from_str(call["function"]["arguments"].as_str().unwrap()).unwrap();
        assert!(call["function"]["name"] == "switch" && arguments["on"].is_boolean(), "{call}");

        let chunks = server.post(CHAT, &with(&request, json!({"stream": true}))).chunks();
        assert_eq!(joined(&chunks, 0, "/delta/tool_calls"), json!([with(call, json!({"index": 0}))]));
        assert_eq!(joined(&chunks, 0, "/finish_reason"), "tool_calls");
    }
}

#[test]
fn reasoning_is_apart_from_the_content() {
    let server = Served::new(&with_tools(), &sized(256));
    let request = with(&question("Hi"), json!({"chat_template_kwargs": {"enable_thinking": true}}));
    let message = server.ask(CHAT, &request)["choices"][0]["message"].take();
    assert!(message["reasoning_content"].is_string() && message["content"] == "", "{message}");
    let chunks = server.post(CHAT, &with(&request, json!({"stream": true}))).chunks();
    assert_eq!(joined(&chunks, 0, "/delta/reasoning_content"), message["reasoning_content"]);
    assert_eq!(server.ask(CHAT, &question("Hi"))["choices"][0]["message"].get("reasoning_content"), None);
}

#[test]
fn a_constrained_reply_fits() {
    let server = Served::new(&model("llama"), &sized(512));
    let content = |more| {
        let request = with(&with(&question("Hi"), json!({"max_tokens": 200})), more);
        server.ask(CHAT, &request)["choices"][0]["message"]["content"].as_str().unwrap().to_owned()
    };
    let schema = json!({"name": "s", "strict": true, "schema": switch()["function"]["parameters"]});
    let text = content(json!({"response_format": {"type": "json_schema", "json_schema": schema}}));
    assert!(serde_json::from_str::<Value>(&text).unwrap()["on"].is_boolean());
    assert!(content(json!({"response_format": {"type": "json_object"}})).trim_start().starts_with('{'));
    for constraint in [
        json!({"json": "{\"enum\": [12, 34]}"}),
        json!({"regex": "12|34"}),
        json!({"grammar": "start: \"12\" | \"34\""}),
        json!({"choice": ["12", "34"]}),
    ] {
        assert!(["12", "34"].contains(&content(json!({"structured_outputs": constraint})).trim()));
    }
}
