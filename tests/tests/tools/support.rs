//! A template for each syntax, vocabularies with and without its markers, and replies that follow a script.

use std::path::Path;
use std::sync::LazyLock;

use proptest::test_runner::{Config, RngSeed};
use quernel::{
    Chat, ChatTemplate, Event, GenerateOptions, Message, Metadata, Model, ModelFile, Prompt, Recipe, Reply,
    Sampling, Tokenizer, Tool,
};
use quernel_base::keys::Keys;
use quernel_tests::{Parts, on_threads};
use serde_json::{Value, json};

pub const CAPACITY: usize = 1 << 20;

#[rustfmt::skip]
pub const MARKERS: [&str; 18] = [
    "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<|tool_call>", "<tool_call|>", "<|\"|>",
    "<|channel>", "<channel|>", "[THINK]", "[/THINK]", "[TOOL_CALLS]", "[ARGS]", "[CALL_ID]", "<|tool_call_start|>",
    "<|tool_call_end|>", "<|python_tag|>", "<|start_header_id|>",
];

/// The markers as control tokens, as user-defined ones, and as plain text.
pub const MARKER_TYPES: [Option<i32>; 3] = [Some(3), Some(4), None];

/// A syntax: how it calls `weather` with [`arguments`], and then `now` with none. The first also serves as the
/// example by which a template is known.
pub struct Family {
    pub one: &'static str,
    pub two: &'static str,
}

pub const QWEN: Family = Family {
    one: "<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Zürich }\", \"days\": 2}}\n</tool_call>",
    two: "<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Zürich }\", \"days\": 2}}\n</tool_call>\n\
        <tool_call>\n{\"name\": \"now\", \"arguments\": {}}\n</tool_call>",
};
pub const XML: Family = Family {
    one: "<tool_call>\n<function=weather>\n<parameter=city>\nZürich }\n</parameter>\n<parameter=days>\n2\n\
        </parameter>\n</function>\n</tool_call>",
    two: "<tool_call>\n<function=weather>\n<parameter=city>\nZürich }\n</parameter>\n<parameter=days>\n2\n\
        </parameter>\n</function>\n</tool_call>\n<tool_call>\n<function=now>\n</function>\n</tool_call>",
};
pub const GEMMA: Family = Family {
    one: r#"<|tool_call>call:weather{city:<|"|>Zürich }<|"|>,days:2}<tool_call|>"#,
    two: r#"<|tool_call>call:weather{city:<|"|>Zürich }<|"|>,days:2}<tool_call|><|tool_call>call:now{}<tool_call|>"#,
};
pub const LFM: Family = Family {
    one: "<|tool_call_start|>[weather(city='Zürich }', days=2)]<|tool_call_end|>",
    two: "<|tool_call_start|>[weather(city=\"Zürich }\", days=2), now()]<|tool_call_end|>",
};
pub const LLAMA: Family = Family {
    one: r#"{"name": "weather", "parameters": {"city": "Zürich }", "days": 2}}"#,
    two: r#"<|python_tag|>{"name": "weather", "parameters": {"city": "Zürich }", "days": 2}}; {"name": "now", "parameters": {}}"#,
};
pub const FAMILIES: [Family; 8] = [
    QWEN,
    XML,
    GEMMA,
    LFM,
    LLAMA,
    Family {
        one: r#"[TOOL_CALLS][{"name": "weather", "arguments": {"city": "Zürich }", "days": 2}, "id": "abcDEF123"}]"#,
        two: r#"[TOOL_CALLS][{"name": "weather", "arguments": {"city": "Zürich }", "days": 2}}, {"name": "now", "arguments": {}}]"#,
    },
    Family {
        one: r#"[TOOL_CALLS]weather[ARGS]{"city": "Zürich }", "days": 2}"#,
        two: r#"[TOOL_CALLS]weather[ARGS]{"city": "Zürich }", "days": 2}[TOOL_CALLS]now[ARGS]{}"#,
    },
    Family {
        one: r#"[TOOL_CALLS]weather[CALL_ID]abcDEF123[ARGS]{"city": "Zürich }", "days": 2}"#,
        two: r#"[TOOL_CALLS]weather[ARGS]{"city": "Zürich }", "days": 2}[TOOL_CALLS]now[CALL_ID]abcDEF123[ARGS]{}"#,
    },
];

impl Family {
    /// With the variable `opens`, it ends by opening the reasoning.
    pub fn template(&self) -> String {
        format!(
            "{{# {} <|start_header_id|> </think> [/THINK] <channel|> #}}{{{{ tools | tojson }}}}\
            {{% for turn in messages %}}<|im_start|>{{{{ turn.role }}}}\n{{{{ turn.content }}}}<|im_end|>{{% endfor %}}\
            {{% if add_generation_prompt %}}<|im_start|>assistant\n{{{{ '<think>\n' if opens }}}}{{% endif %}}",
            self.one
        )
    }

    pub fn model(&self, marker_type: Option<i32>) -> Model {
        model(tokenizer(marker_type), &self.template())
    }
}

/// Weights that are never run, with this tokenizer and template.
pub fn model(tokenizer: Tokenizer, template: &str) -> Model {
    static MODEL: LazyLock<Model> =
        LazyLock::new(|| Parts::of("llama", Recipe::F16).load(&on_threads(1)).unwrap());
    MODEL.clone().with_tokenizer(tokenizer).with_chat_template(ChatTemplate::new(template).unwrap())
}

/// A small vocabulary, with the [`MARKERS`] as tokens of this type. It has `<think>` in any case.
pub fn vocabulary(marker_type: Option<i32>, edit: impl FnOnce(&mut Metadata)) -> ModelFile {
    let file =
        ModelFile::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/text/qwen2.gguf")).unwrap();
    let keys = ["tokenizer.ggml.tokens", "tokenizer.ggml.token_type"];
    let [tokens, types] = keys.map(|key| file.value(key).unwrap().as_array().unwrap().into_iter());
    let mut tokens: Vec<String> = tokens.map(|token| token.as_str().unwrap().into()).collect();
    let mut types: Vec<i32> = types.map(|kind| kind.as_i64().unwrap() as i32).collect();
    if let Some(kind) = marker_type {
        tokens.extend(MARKERS.map(String::from));
        types.resize(tokens.len(), kind);
    }
    let mut metadata = Metadata::from(&file);
    metadata.set(keys[0], tokens);
    metadata.set(keys[1], types);
    edit(&mut metadata);
    ModelFile::from_bytes(Parts { metadata, tensors: Vec::new() }.bytes()).unwrap()
}

pub fn tokenizer(marker_type: Option<i32>) -> Tokenizer {
    Tokenizer::from_file(&vocabulary(marker_type, |_| {})).unwrap()
}

pub fn tool(name: &str, parameters: Value) -> Tool {
    Tool::new(json!({"type": "function", "function": {"name": name, "parameters": parameters}})).unwrap()
}

pub fn strict(tool: &Tool) -> Tool {
    let mut definition = tool.definition().clone();
    definition["function"]["strict"] = true.into();
    Tool::new(definition).unwrap()
}

pub fn arguments() -> Value {
    json!({"city": "Zürich }", "days": 2})
}

pub fn question() -> Chat {
    Chat::new([Message::user("Will it rain?")])
}

/// With the tools `weather` and `now`.
pub fn chat() -> Chat {
    let properties =
        json!({"city": {"type": "string"}, "days": {"type": "integer", "minimum": 1, "maximum": 7}});
    let weather = tool("weather", json!({"type": "object", "properties": properties, "required": ["city"]}));
    question().tools(vec![weather, tool("now", Value::Null)])
}

pub fn with_variables(chat: Chat, variables: Value) -> Chat {
    chat.variables(serde_json::from_value(variables).unwrap())
}

pub fn greedy() -> GenerateOptions {
    GenerateOptions::default().sampling(Sampling::greedy())
}

/// A prompt, to which the test plays the model.
pub struct Script {
    pub model: Model,
    pub prompt: Prompt,
    pub options: GenerateOptions,
}

impl Script {
    pub fn new(model: &Model, chat: &Chat, options: GenerateOptions) -> Self {
        Self { model: model.clone(), prompt: model.chat_prompt(chat, CAPACITY, &options).unwrap(), options }
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        self.model.tokenizer().unwrap()
    }

    /// Runs a reply to its end. `fill` gets the number of tokens so far, and logits that are all 0.
    pub fn run(&self, mut fill: impl FnMut(usize, &mut [f32])) -> (Vec<Event>, Reply) {
        let (tokenizer, mut events) = (self.tokenizer(), Vec::new());
        let mut reply = self.prompt.reply(CAPACITY, &self.options).unwrap();
        while let Some((tokens, wanted)) = reply.decoder_mut().propose(tokenizer) {
            let end = tokens.len() - self.prompt.tokens().len();
            for position in end + 1 - wanted..=end {
                let mut logits = vec![0.0; tokenizer.vocab_size()];
                fill(position, &mut logits);
                reply.decoder_mut().accept(&logits).unwrap();
            }
            events.extend(std::iter::from_fn(|| reply.next_event(tokenizer)));
        }
        (events, reply)
    }

    /// The model wants `tokens` and then its end. A grammar that refuses one of them gets 40 more.
    pub fn play(&self, tokens: &[u32]) -> (Vec<Event>, Reply) {
        let limit = self.options.max_tokens.unwrap_or(tokens.len() + 40);
        let options = self.options.clone().max_tokens(limit);
        let (end, limited) = (
            self.tokenizer().eos().unwrap(),
            Self { options, model: self.model.clone(), prompt: self.prompt.clone() },
        );
        limited.run(|position, logits| logits[*tokens.get(position).unwrap_or(&end) as usize] = 1.0)
    }

    /// The [`summary`] of the reply that has this text.
    pub fn read(&self, text: &str) -> Value {
        summary(&self.play(&self.tokenizer().encode_with_controls(text)).0)
    }

    /// Whether the reply can be `text`, and end there.
    pub fn allows(&self, text: &str) -> bool {
        let tokens = self.tokenizer().encode_with_controls(text);
        let (_, reply) = self.play(&tokens);
        let made = reply.decoder().tokens();
        made.strip_suffix(&[self.tokenizer().eos().unwrap()]).unwrap_or(made) == tokens
    }
}

/// A list with `["text", ..]`, `["reasoning", ..]` and `[name, arguments]`, in which pieces are joined.
pub fn summary(events: &[Event]) -> Value {
    let mut parts: Vec<(&str, Value)> = Vec::new();
    for event in events {
        let (kind, text) = match event {
            Event::Text(text) => ("text", text),
            Event::Reasoning(text) => ("reasoning", text),
            Event::ToolCall(call) => {
                parts.push((&call.name, call.arguments.clone().into()));
                continue;
            }
            _ => unreachable!(),
        };
        assert!(!text.is_empty());
        match parts.last_mut() {
            Some((last, Value::String(before))) if *last == kind => *before += text,
            _ => parts.push((kind, text.as_str().into())),
        }
    }
    json!(parts)
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
