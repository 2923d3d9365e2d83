//! A chat request's messages and tools.

use std::collections::HashSet;

use quernel_api::{Chat, GenerateOptions, Message, Role, TokenError, Tool, ToolCall, ToolChoice};
use serde_json::{Map, Value, json};

use super::error::{RequestError, Result};
use super::fields::{Field, Fields};
use super::limits;
use super::parse::parse;

const ROLES: [(&str, Role); 5] = [
    ("system", Role::System),
    ("developer", Role::System),
    ("user", Role::User),
    ("assistant", Role::Assistant),
    ("tool", Role::Tool),
];

/// What clients add to a message, a part or a call for their own use, and then send back.
const CLIENTS_OWN: [&str; 9] = [
    "annotations",
    "cache_control",
    "id",
    "index",
    "parsed",
    "parsed_arguments",
    "prompt_cache_breakpoint",
    "provider_specific_fields",
    "status",
];

/// The conversation. Whether to think goes to `options`.
pub fn chat(fields: &mut Fields, options: &mut GenerateOptions) -> Result<Chat> {
    let messages = fields.require("messages")?.list(limits::MESSAGES)?.map(message);
    let mut chat = Chat::new(messages.collect::<Result<Vec<_>>>()?);
    let last = chat.messages.last().ok_or_else(|| RequestError::invalid("messages", "is empty"))?;
    chat.continues_last = fields.flag("continue_final_message", false)?;
    if chat.continues_last && last.role != Role::Assistant {
        return Err(RequestError::invalid(
            "continue_final_message",
            "needs a last message from the assistant",
        ));
    }

    if let Some(tools) = fields.take("tools") {
        chat.tools = tools.list(limits::TOOLS)?.map(tool).collect::<Result<_>>()?;
        let mut names = HashSet::new();
        if let Some(tool) = chat.tools.iter().find(|tool| !names.insert(tool.name())) {
            return Err(RequestError::invalid("tools", format!("has two that are named {:?}", tool.name())));
        }
    }
    if let Some(choice) = fields.take("tool_choice") {
        chat.tool_choice = tool_choice(choice, &chat.tools)?;
    }
    chat.parallel_tool_calls = fields.flag("parallel_tool_calls", true)?;

    if let Some(effort) = fields.take("reasoning_effort") {
        options.thinking = Some(effort.one_of(&[("none", false)])?);
    }
    if let Some(variables) = fields.take("chat_template_kwargs") {
        chat.variables = variables.members()?;
        if let Some(value) = chat.variables.shift_remove("enable_thinking").filter(|value| !value.is_null()) {
            options.thinking =
                Some(Field { path: "chat_template_kwargs.enable_thinking".into(), value }.boolean()?);
        }
    }

    let lacking = [
        ("add_generation_prompt", json!(!chat.continues_last)),
        ("echo", json!(false)),
        ("function_call", json!("none")),
        ("functions", json!([])),
        ("modalities", json!(["text"])),
        ("verbosity", json!("medium")),
    ];
    lacking.iter().try_for_each(|(name, neutral)| fields.neutral(name, neutral))?;
    Ok(chat)
}

fn message(field: Field) -> Result<Message> {
    let mut fields = field.object()?;
    let mut message = Message::user("");
    message.role = fields.require("role")?.one_of(&ROLES)?;
    message.name = fields.string("name")?;
    let content = match message.role {
        Role::Assistant => {
            let reasoning = [fields.string("reasoning_content")?, fields.string("reasoning")?];
            message.reasoning = reasoning.into_iter().flatten().find(|text| !text.is_empty());
            if let Some(calls) = fields.take("tool_calls") {
                message.tool_calls = calls.list(limits::MESSAGES)?.map(tool_call).collect::<Result<_>>()?;
            }
            fields.take("content").or(fields.take("refusal"))
        }
        Role::Tool => {
            message.tool_call_id = fields.string("tool_call_id")?;
            fields.take("content")
        }
        _ => Some(fields.require("content")?),
    };
    message.content = content.map_or(Ok(String::new()), text)?;
    fields.neutral("tool_calls", &json!([]))?;
    finish(fields).map(|()| message)
}

/// A string, or parts that are joined as they are.
fn text(field: Field) -> Result<String> {
    let part = |field: Field| {
        let mut part = field.object()?;
        let name = part.require("type")?.one_of(&[("text", "text"), ("refusal", "refusal")])?;
        let text = part.require(name)?.string()?;
        finish(part).map(|()| text)
    };
    match field.value {
        Value::String(text) => Ok(text),
        Value::Array(_) => field.list(usize::MAX)?.map(part).collect(),
        _ => Err(field.expected("a string or a list of text parts")),
    }
}

fn tool_call(field: Field) -> Result<ToolCall> {
    let mut call = field.object()?;
    let id = call.string("id")?.unwrap_or_default();
    let mut function = function(&mut call)?;
    let name = function.require("name")?.string()?;
    let arguments = function.take("arguments").map_or(Ok(Map::new()), arguments)?;
    finish(function)?;
    finish(call).map(|()| ToolCall::new(id, name, arguments))
}

/// An object, or the text of one.
fn arguments(mut field: Field) -> Result<Map<String, Value>> {
    match field.value.as_str().map(str::trim) {
        Some("") => return Ok(Map::new()),
        Some(text) => field.value = parse(text.as_bytes()).map_err(|complaint| field.invalid(complaint))?,
        None => {}
    }
    field.members()
}

fn tool(field: Field) -> Result<Tool> {
    let Field { path, value } = field.schema_sized()?;
    Tool::new(value).map_err(|error| match error {
        TokenError::InvalidTool { reason } => {
            RequestError::invalid(&path, format!("cannot be used: {reason}"))
        }
        error => RequestError::invalid(&path, format!("cannot be used: {error}")),
    })
}

fn tool_choice(field: Field, tools: &[Tool]) -> Result<ToolChoice> {
    let choice = if field.value.is_object() {
        let mut choice = field.object()?;
        let mut function = function(&mut choice)?;
        let name = function.require("name")?.string()?;
        function.finish().and(choice.finish())?;
        ToolChoice::Named(name)
    } else {
        field.one_of(&[
            ("auto", ToolChoice::Auto),
            ("none", ToolChoice::None),
            ("required", ToolChoice::Required),
        ])?
    };
    match &choice {
        ToolChoice::Required if tools.is_empty() => {
            Err(RequestError::invalid("tool_choice", "needs some `tools`"))
        }
        ToolChoice::Named(name) if tools.iter().all(|tool| tool.name() != name) => Err(
            RequestError::invalid("tool_choice", format!("names {name:?}, which is not among the `tools`")),
        ),
        _ => Ok(choice),
    }
}

/// The inside of `{"type": "function", "function": {..}}`.
fn function(wrapper: &mut Fields) -> Result<Fields> {
    wrapper.take("type").map(|kind| kind.one_of(&[("function", ())])).transpose()?;
    wrapper.require("function")?.object()
}

fn finish(mut fields: Fields) -> Result<()> {
    fields.ignore(&CLIENTS_OWN);
    fields.finish()
}
