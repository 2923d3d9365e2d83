//! A chat as the variables that transformers gives a template. All its text is escaped, so none is marked.

use minijinja::Value;
use serde_json::{Map, Value as Json};

use super::{ChatOptions, marks};
use crate::conversation::{Chat, Message, Role, ToolCall};
use crate::thinking::REASONINGS;
use crate::tokenizer::Tokenizer;

/// Follows a message that is to be continued. Some templates look for this very text.
pub(super) const CONTINUE_TAG: &str = "CONTINUE_FINAL_MESSAGE_TAG ";

pub(super) fn of(chat: &Chat, tokenizer: &Tokenizer, options: ChatOptions) -> Value {
    let spell = |token: Option<u32>| {
        token.map_or(Value::UNDEFINED, |token| {
            marks::mark(&marks::escape(&String::from_utf8_lossy(tokenizer.token_bytes(token)))).into()
        })
    };
    let turns = chat.messages.iter().enumerate().map(|(index, turn)| {
        let is_continued = chat.continues_last && index + 1 == chat.messages.len();
        message(turn, if is_continued { CONTINUE_TAG } else { "" })
    });
    let tools = chat.tools.iter().map(|tool| value(tool.definition()));
    let fixed = [
        ("messages", turns.collect()),
        ("tools", if chat.tools.is_empty() { ().into() } else { tools.collect() }),
        ("add_generation_prompt", (options.generation_prompt && !chat.continues_last).into()),
        ("bos_token", spell(tokenizer.bos())),
        ("eos_token", spell(tokenizer.eos())),
    ];
    let further = chat.variables.iter().map(|(name, json)| (&**name, value(json)));
    let thinking = options.thinking.map(|thinking| ("enable_thinking", thinking.into()));
    // Of two with one name, the later counts.
    [("documents", ().into())].into_iter().chain(further).chain(thinking).chain(fixed).collect()
}

fn message(message: &Message, tag: &str) -> Value {
    let mut content = marks::escape(&message.content).into_owned() + tag;
    if message.role == Role::Assistant {
        // The model wrote these as tokens, and a reader was shown them.
        for marker in REASONINGS.iter().flat_map(|reasoning| [reasoning.open, reasoning.close]) {
            content = content.replace(marker, &marks::mark(marker));
        }
    }
    let (calls, reasoning) = (&message.tool_calls, message.reasoning.as_deref().map(text));
    let fields = [
        // The other name that transformers gives the reasoning.
        ("thinking", reasoning.clone()),
        ("role", Some(marks::mark(message.role.name()).into())),
        ("content", Some(content.into())),
        ("reasoning_content", reasoning),
        ("tool_calls", (!calls.is_empty()).then(|| calls.iter().map(call).collect())),
        ("tool_call_id", message.tool_call_id.as_deref().map(text)),
        ("name", message.name.as_deref().map(text)),
    ];
    fields.into_iter().filter_map(|(key, field)| Some((key, field?))).collect()
}

fn call(call: &ToolCall) -> Value {
    let function = Value::from_iter([("name", text(&call.name)), ("arguments", object(&call.arguments))]);
    Value::from_iter([("id", text(&call.id)), ("type", "function".into()), ("function", function)])
}

fn text(text: &str) -> Value {
    marks::escape(text).into()
}

fn object(object: &Map<String, Json>) -> Value {
    object.iter().map(|(key, item)| (text(key), value(item))).collect()
}

/// The chat was checked, which bounds the nesting.
fn value(json: &Json) -> Value {
    match json {
        Json::String(string) => text(string),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(fields) => object(fields),
        scalar => Value::from_serialize(scalar),
    }
}
