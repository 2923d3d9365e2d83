//! The seeds of the targets whose input is a line and JSON. Their mutators also take parts from these.

use serde_json::{Value, json};

use crate::Syntax;

/// For the target `requests`. The line has a letter that chooses the server, the method, the path, and then headers,
/// all between tabs.
pub fn requests() -> Vec<(String, Value)> {
    let schema = json!({
        "type": "object",
        "properties": {
            "a": {"type": "string", "minLength": 1, "maxLength": 3, "pattern": "^[a-z]+$"},
            "b": {"type": "array", "items": {"$ref": "#/$defs/n"}, "minItems": 1, "maxItems": 2},
            "c": {"anyOf": [{"enum": ["x", 1, null]}, {"const": true}, {"type": "string", "format": "date"}]},
        },
        "required": ["a"],
        "additionalProperties": false,
        "$defs": {"n": {"type": "integer", "minimum": -5, "exclusiveMaximum": 90, "multipleOf": 3}},
    });
    let function = json!({"name": "f", "description": "", "strict": true, "parameters": schema});
    let tool = json!({"type": "function", "function": function});
    let format = json!({"type": "json_schema", "json_schema": {"name": "s", "schema": schema}});
    let grammar = "start: \"a\" B+ <[257]> c\nB: /[b-d]/\nc: %json {\"type\": \"null\"}";
    let call = json!({"id": "c", "type": "function", "function": {"name": "f", "arguments": "{\"a\": [1]}"}});
    let question = json!([{"role": "user", "content": "Hé?"}]);
    let chats = [
        json!({
            "model": "m", "user": "u", "messages": question, "temperature": 0.7, "top_p": 0.9, "top_k": 40,
            "repeat_penalty": 1.1, "presence_penalty": 0.5, "frequency_penalty": -1, "seed": 7, "n": 2, "best_of": 2,
            "logit_bias": {"97": 2, "257": 3, "258": 3}, "stop": ["aa", "<|im_end|>"], "max_completion_tokens": 9,
            "min_p": 0.1, "reasoning_effort": "none",
            "logprobs": true, "top_logprobs": 2, "stream": true, "stream_options": {"include_usage": true},
        }),
        json!({
            "messages": [
                {"role": "system", "name": "n", "content": [{"type": "text", "text": "<think>"}]},
                {"role": "assistant", "reasoning_content": "r", "content": null, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "c", "content": "1"},
                {"role": "assistant", "content": "So "},
            ],
            "tools": [{"type": "function", "function": {"name": "f"}}], "tool_choice": "auto", "max_tokens": 4,
            "continue_final_message": true, "chat_template_kwargs": {"enable_thinking": true, "x": [1]},
        }),
        json!({"messages": question, "response_format": {"type": "json_object"}, "max_tokens": 9}),
        json!({"messages": question, "response_format": format}),
        json!({"messages": question, "tools": [tool], "tool_choice": "required", "parallel_tool_calls": false}),
    ];
    let completions = [
        json!({"prompt": "Hé", "echo": true, "logprobs": 1, "max_tokens": 0, "suffix": "", "ignore_eos": false}),
        json!({"prompt": [[1, 256], [195]], "n": 2, "stop": "a", "echo": true, "logprobs": 0, "max_tokens": 5}),
        json!({"prompt": ["a", "b"], "structured_outputs": {"choice": ["yes", "no"]}}),
        json!({"prompt": [97, 98], "structured_outputs": {"regex": r"(a|é)\d{1,3}"}}),
        json!({"prompt": "a", "structured_outputs": {"grammar": grammar}}),
        json!({"prompt": "a", "structured_outputs": {"json": {"type": "number", "maximum": 1.5}}, "max_tokens": 6}),
    ];
    let choice = json!({"type": "function", "function": {"name": "f"}});
    let named = json!({"messages": question, "tools": [tool], "tool_choice": choice});
    let vectors = [
        json!({"input": ["a", "é"], "encoding_format": "base64", "dimensions": 32}),
        json!({"input": [[1], [2, 3]], "encoding_format": "float"}),
    ];
    let ranking =
        json!({"query": "a", "documents": ["b", {"text": "c"}], "top_n": 1, "return_documents": true});
    let headers = concat!(
        "\thost: localhost:80\torigin: http://page.test",
        "\tauthorization: Bearer key\tcontent-encoding: identity"
    );

    let post = |server: usize, route: &str, body| {
        (format!("{}\tPOST\t/v1/{route}", char::from(b'a' + server as u8)), body)
    };
    let [encoder, reranker, guarded] = [0, 1, 2].map(|index| Syntax::ALL.len() + index);
    let mut all = Vec::from(chats.map(|body| post(0, "chat/completions", body)));
    all.extend((0..Syntax::ALL.len()).map(|server| post(server, "chat/completions", named.clone())));
    all.extend(completions.map(|body| post(0, "completions", body)));
    all.extend([0, encoder].into_iter().zip(vectors).map(|(server, body)| post(server, "embeddings", body)));
    all.push(post(reranker, "rerank", ranking));
    let (line, body) = post(guarded, "completions", json!({"prompt": "a", "max_tokens": 1}));
    all.extend([(line.replace("POST", "OPTIONS") + headers, json!({})), (line + headers, body)]);
    all.extend(
        ["/health", "/metrics", "/v1/models", "/v1/models/m"]
            .map(|path| (format!("a\tGET\t{path}"), json!({}))),
    );
    all
}

/// For the target `listing`. The line names a model, and the JSON has the hub's answers.
pub fn listings() -> Vec<(String, Value)> {
    let info = |names: &[&str], size: Value| {
        let files: Vec<_> = names.iter().map(|name| json!({"rfilename": name, "size": size})).collect();
        json!({"sha": "0123456789abcdef", "siblings": files})
    };
    let ggufs = [
        "m-Q4_K_M.gguf",
        "m-Q8_0.gguf",
        "mmproj-f16.gguf",
        "IQ2/m-00001-of-00002.gguf",
        "IQ2/m-00002-of-00002.gguf",
    ];
    let strange = [
        "../up.gguf",
        "/root.gguf",
        "a/../../b.gguf",
        "c:\\d.gguf",
        "nul.gguf",
        "\u{1b}[2J.gguf",
        "m.gguf/n.gguf",
    ];
    let checkpoint =
        ["config.json", "tokenizer.json", "model.safetensors.index.json", "a.safetensors", "b/c.safetensors"];
    let tree = json!([
        {"type": "file", "path": "m-Q8_0.gguf", "size": 4, "lfs": {"oid": "*".repeat(64)}},
        {"type": "directory"},
    ]);
    let summed = json!({
        "sha": "abc1",
        "siblings": [{"rfilename": "m.gguf", "size": 4, "lfs": {"sha256": "0".repeat(64)}}],
    });
    let index = json!({"weight_map": {"x": "a.safetensors", "y": "b/c.safetensors"}});
    let mut all = vec![
        ("o/r", json!({"info": info(&ggufs, json!(4)), "later": info(&ggufs[1..], json!(4))})),
        ("o/r@v1:IQ2", json!({"info": info(&ggufs, json!(4)), "location": "http://cdn.invalid/m.gguf"})),
        (
            "hf://o/r/IQ2/m-00001-of-00002.gguf",
            json!({"info": info(&ggufs, json!(4)), "location": "../m.gguf"}),
        ),
        (
            "o/r:q8_0",
            json!({"info": info(&ggufs, Value::Null), "tree": tree, "link": "</next>; rel=\"next\""}),
        ),
        ("https://hf.co/o/r/tree/main", json!({"info": summed})),
        ("o/r:f16", json!({"info": info(&checkpoint, Value::Null), "index": index})),
    ];
    all.extend(strange.map(|name| ("o/r", json!({"info": info(&[name], json!(4))}))));
    all.into_iter().map(|(line, answers)| (line.into(), answers)).collect()
}
