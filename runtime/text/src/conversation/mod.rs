//! What a model is asked to reply to: messages, tools, and how to use them.

mod limits;
mod message;
mod tool;

use quernel_base::error::TokenError;
use quernel_base::setters;
use serde_json::{Map, Value};

pub(crate) use limits::{JsonSize, MAX_DEPTH};
pub use message::{Message, Role};
pub use tool::{Tool, ToolCall, ToolChoice};

/// The variables and functions that every template is given.
#[rustfmt::skip]
const RESERVED: [&str; 11] = [
    "messages", "tools", "add_generation_prompt", "continue_final_message", "bos_token", "eos_token",
    "dict", "namespace", "raise_exception", "range", "strftime_now",
];

const MAX_TOOLS: usize = 1024;

/// A conversation, with all else that its template and its reply depend on. See `docs/json-and-tools.md`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chat {
    /// The turns so far.
    pub messages: Vec<Message>,
    /// What the model may call. Default none.
    pub tools: Vec<Tool>,
    /// Whether it has to. Default [`ToolChoice::Auto`].
    pub tool_choice: ToolChoice,
    /// Whether a reply may have more than one call. Default true.
    pub parallel_tool_calls: bool,
    /// Further variables for the template, such as `date_string`.
    pub variables: Map<String, Value>,
    /// Whether the reply goes on from the end of the last message, which is the assistant's. Default false.
    pub continues_last: bool,
}

impl Chat {
    /// A conversation with no tools.
    pub fn new(messages: impl Into<Vec<Message>>) -> Self {
        Self {
            messages: messages.into(),
            tools: Vec::new(),
            tool_choice: ToolChoice::Auto,
            parallel_tool_calls: true,
            variables: Map::new(),
            continues_last: false,
        }
    }

    setters!(
        tools: Vec<Tool>,
        tool_choice: ToolChoice,
        parallel_tool_calls: bool,
        variables: Map<String, Value>,
        continues_last: bool,
    );

    /// Whether the reply is to be nothing but calls.
    pub(crate) fn must_call(&self) -> bool {
        matches!(self.tool_choice, ToolChoice::Required | ToolChoice::Named(_))
    }

    /// Refuses parts that do not go together, and JSON beyond the limits.
    pub(crate) fn check(&self) -> Result<JsonSize, TokenError> {
        let size = self.check_tools().and_then(|()| self.check_rendering()).and_then(|()| self.json_size());
        size.map_err(|reason| TokenError::InvalidChat { reason })
    }

    fn check_tools(&self) -> Result<(), String> {
        if self.tools.len() > MAX_TOOLS {
            return Err(format!("it has {} tools, and the limit is {MAX_TOOLS}", self.tools.len()));
        }
        let mut names = std::collections::HashSet::new();
        if let Some(tool) = self.tools.iter().find(|tool| !names.insert(tool.name())) {
            return Err(format!("two tools are named `{}`", tool.name()));
        }
        match &self.tool_choice {
            ToolChoice::Required if names.is_empty() => {
                Err("`tool_choice` requires a call, but there are no tools".into())
            }
            ToolChoice::Named(name) if !names.contains(&**name) => {
                Err(format!("`tool_choice` names `{name:.128}`, which is not among the tools"))
            }
            _ => Ok(()),
        }
    }

    fn json_size(&self) -> Result<JsonSize, String> {
        let tools = self.tools.iter().filter_map(|tool| tool.definition().as_object());
        let calls = self.messages.iter().flat_map(|message| &message.tool_calls);
        let mut size = JsonSize::default();
        for object in tools.chain(calls.map(|call| &call.arguments)).chain([&self.variables]) {
            size.count(object).map_err(|excess| format!("its tools, calls and variables have {excess}"))?;
        }
        Ok(size)
    }

    fn check_rendering(&self) -> Result<(), String> {
        if let Some(name) = RESERVED.iter().find(|&&name| self.variables.contains_key(name)) {
            return Err(format!("the template variable `{name}` cannot be replaced"));
        }
        let calls_wrongly =
            |message: &Message| message.role != Role::Assistant && !message.tool_calls.is_empty();
        if let Some(index) = self.messages.iter().position(calls_wrongly) {
            return Err(format!("message {index} has tool calls, but is not the assistant's"));
        }
        let can_go_on = |last: &Message| last.role == Role::Assistant && last.tool_calls.is_empty();
        if self.continues_last && !self.messages.last().is_some_and(can_go_on) {
            return Err("only a last message of the assistant's, with no tool calls, can be continued".into());
        }
        Ok(())
    }
}
