//! What a model needs to reason and to call tools: a template for each syntax, and a vocabulary with its markers.

use quernel::Metadata;
use serde_json::{Map, Value, json};

#[rustfmt::skip]
/// What opens or closes reasoning or a part of a call.
pub const MARKERS: [&str; 17] = [
    "<think>", "</think>", "[THINK]", "[/THINK]", "<|channel>", "<channel|>", "<tool_call>", "</tool_call>",
    "<|tool_call>", "<tool_call|>", "<|\"|>", "[TOOL_CALLS]", "[ARGS]", "[CALL_ID]", "<|tool_call_start|>",
    "<|tool_call_end|>", "<|python_tag|>",
];

/// The token that ends a reply. Those before it are the bytes, and the markers follow.
pub const END: u32 = 256;

/// The ways of writing a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`call` shows each")]
pub enum Syntax {
    Qwen,
    Xml,
    Gemma,
    Python,
    Llama,
    List,
    Args,
    ArgsWithId,
}

impl Syntax {
    /// Every one.
    pub const ALL: [Self; 8] = [
        Self::Qwen,
        Self::Xml,
        Self::Gemma,
        Self::Python,
        Self::Llama,
        Self::List,
        Self::Args,
        Self::ArgsWithId,
    ];

    /// A call as a model writes it.
    pub fn call(self, name: &str, arguments: &Map<String, Value>) -> String {
        let json = json!(arguments);
        let pairs = |write: fn(&str, &Value) -> String| arguments.iter().map(move |(key, it)| write(key, it));
        match self {
            Self::Qwen => {
                format!("<tool_call>\n{{\"name\": \"{name}\", \"arguments\": {json}}}\n</tool_call>")
            }
            Self::Xml => {
                let parameters = pairs(|key, value| {
                    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
                    format!("<parameter={key}>\n{text}\n</parameter>\n")
                });
                let parameters: String = parameters.collect();
                format!("<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>")
            }
            Self::Gemma => format!("<|tool_call>call:{name}{}<tool_call|>", as_gemma(&json)),
            Self::Python => {
                let pairs: Vec<_> = pairs(|key, value| format!("{key}={value}")).collect();
                format!("<|tool_call_start|>[{name}({})]<|tool_call_end|>", pairs.join(", "))
            }
            Self::Llama => format!("<|python_tag|>{{\"name\": \"{name}\", \"parameters\": {json}}}"),
            Self::List => format!("[TOOL_CALLS][{{\"name\": \"{name}\", \"arguments\": {json}}}]"),
            Self::Args => format!("[TOOL_CALLS]{name}[ARGS]{json}"),
            Self::ArgsWithId => format!("[TOOL_CALLS]{name}[CALL_ID]abcDEF123[ARGS]{json}"),
        }
    }

    /// A template that is known by this syntax, and makes short prompts. It opens the reasoning if thinking is on.
    pub fn template(self) -> String {
        let example = self.call("f", json!({"a": "b"}).as_object().unwrap());
        format!(
            "{{# {example} <|start_header_id|> </think> [/THINK] <channel|> #}}\
            {{% for tool in tools or [] %}}{{{{ tool.function.name }}}};{{% endfor %}}\
            {{% for turn in messages %}}{{{{ turn.role[0] }}}}:{{{{ turn.content }}}}\
            {{% for call in turn.tool_calls %}}{{{{ call.function.arguments | tojson }}}}{{% endfor %}}\
            {{{{ eos_token }}}}{{% endfor %}}\
            {{% if add_generation_prompt %}}a:{{{{ '<think>' if enable_thinking }}}}{{% endif %}}"
        )
    }
}

fn as_gemma(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(",");
    match value {
        Value::String(text) => format!("<|\"|>{text}<|\"|>"),
        Value::Array(items) => format!("[{}]", list(items.iter().map(as_gemma).collect())),
        Value::Object(members) => {
            format!(
                "{{{}}}",
                list(members.iter().map(|(key, it)| format!("{key}:{}", as_gemma(it))).collect())
            )
        }
        _ => value.to_string(),
    }
}

/// Gives `metadata` a token for each byte, [`END`], the [`MARKERS`] if they have a type, and these `pieces`.
/// Returns the number of tokens.
pub fn set_vocabulary(metadata: &mut Metadata, marker_type: Option<i32>, pieces: &[&[u8]]) -> usize {
    // GPT-2's alphabet.
    let mut spares = '\u{100}'..;
    let letter = |byte: u8| match byte {
        0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff => byte.into(),
        _ => spares.next().unwrap(),
    };
    let letters: Vec<char> = (0..=255).map(letter).collect();
    let spelled = |piece: &&[u8]| (piece.iter().map(|&byte| letters[usize::from(byte)]).collect(), 1);
    let markers = marker_type.into_iter().flat_map(|ty| MARKERS.map(|marker| (marker.into(), ty)));
    let bytes = letters.iter().map(|letter| (letter.to_string(), 1));
    let (tokens, types): (Vec<String>, Vec<i32>) =
        bytes.chain([("<|im_end|>".into(), 3)]).chain(markers).chain(pieces.iter().map(spelled)).unzip();
    let count = tokens.len();
    metadata
        .set("tokenizer.ggml.model", "gpt2")
        .set("tokenizer.ggml.pre", "gpt-2")
        .set("tokenizer.ggml.tokens", tokens)
        .set("tokenizer.ggml.token_type", types)
        .set("tokenizer.ggml.merges", Vec::<String>::new())
        .set("tokenizer.ggml.eos_token_id", END);
    count
}
