//! A choice of a chat completion.

use quernel_api::{Logprobs, Tokenizer, ToolCall};
use serde_json::{Value, json};

use super::progress::{Choice, Part, spelling};
use crate::json::Json;

pub struct ChatChoice {
    index: usize,
    has_logprobs: bool,
    /// The tool calls so far.
    calls: usize,
}

impl ChatChoice {
    pub fn new(index: usize, has_logprobs: bool) -> Self {
        Self { index, has_logprobs, calls: 0 }
    }

    /// Puts what there is of `part` in `message`, and that under `name`.
    fn write(&mut self, tokenizer: &Tokenizer, name: &str, mut message: Value, part: &Part) -> Json {
        for (key, text) in [("content", &part.text), ("reasoning_content", &part.reasoning)] {
            if !text.is_empty() {
                message[key] = json!(text);
            }
        }
        self.calls += part.calls.len();
        let choice =
            json!({"index": self.index, name: message, "finish_reason": part.finish_reason(self.calls > 0)});
        let logprobs = || {
            let content = Json::array(part.logprobs.iter().map(|logprobs| entry(tokenizer, logprobs)));
            Json::object().with("content", content).with("refusal", Json::null())
        };
        Json::from(choice).with("logprobs", if self.has_logprobs { logprobs() } else { Json::null() })
    }
}

impl Choice for ChatChoice {
    fn opening(&self) -> Option<Json> {
        let delta = json!({"role": "assistant", "content": ""});
        Some(json!({"index": self.index, "delta": delta, "finish_reason": null, "logprobs": null}).into())
    }

    fn delta(&mut self, tokenizer: &Tokenizer, part: Part) -> Json {
        let mut delta = json!({});
        if !part.calls.is_empty() {
            let numbered = part.calls.iter().map(call).zip(self.calls..).map(|(mut call, index)| {
                call["index"] = json!(index);
                call
            });
            delta["tool_calls"] = numbered.collect();
        }
        self.write(tokenizer, "delta", delta, &part)
    }

    fn whole(&mut self, tokenizer: &Tokenizer, part: Part) -> Json {
        let mut message = json!({"role": "assistant", "content": "", "refusal": null});
        if !part.calls.is_empty() {
            message["content"] = Value::Null;
            message["tool_calls"] = part.calls.iter().map(call).collect();
        }
        self.write(tokenizer, "message", message, &part)
    }
}

fn call(call: &ToolCall) -> Value {
    let arguments = json!(call.arguments).to_string();
    json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
}

fn entry(tokenizer: &Tokenizer, logprobs: &Logprobs) -> Json {
    let token = |&(token, logprob): &(u32, f32)| {
        let bytes = tokenizer.token_bytes(token);
        Json::from(json!({"token": spelling(tokenizer, token), "logprob": logprob, "bytes": bytes}))
    };
    token(&(logprobs.token, logprobs.logprob))
        .with("top_logprobs", Json::array(logprobs.top.iter().map(token)))
}
