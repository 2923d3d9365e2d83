//! Functions that a model may call, and its calls of them.

use std::sync::Arc;

use quernel_base::error::TokenError;
use serde_json::{Map, Value, json};

use super::limits::JsonSize;

const MAX_NAME_BYTES: usize = 128;

/// A function that the model may call. Clones share the definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    definition: Arc<Value>,
}

impl Tool {
    /// Takes a definition in OpenAI's form, which reaches the chat template as it is.
    ///
    /// ```
    /// # use quernel_text::Tool;
    /// let tool = Tool::new(serde_json::json!({"type": "function", "function": {
    ///     "name": "weather",
    ///     "description": "Today's weather in a city.",
    ///     "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    /// }}))?;
    /// assert_eq!(tool.name(), "weather");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`TokenError::InvalidTool`] if it has another form, or is too deep or too large.
    pub fn new(definition: Value) -> Result<Self, TokenError> {
        check(&definition).map_err(|reason| TokenError::InvalidTool { reason })?;
        Ok(Self { definition: definition.into() })
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        self.definition["function"]["name"].as_str().unwrap_or_default()
    }

    /// What it was made from.
    pub fn definition(&self) -> &Value {
        &self.definition
    }

    /// The schema of its arguments, which is null if it has none.
    pub(crate) fn parameters(&self) -> &Value {
        &self.definition["function"]["parameters"]
    }

    /// Whether every call must fit the schema.
    pub(crate) fn is_strict(&self) -> bool {
        self.definition["function"]["strict"] == true
    }

    /// A plain tool, to see what a template does with one.
    pub(crate) fn stand_in(name: &str) -> Self {
        let properties = json!({"text": {"type": "string", "description": "A text."}});
        let parameters = json!({"type": "object", "properties": properties, "required": ["text"]});
        let function = json!({"name": name, "description": "A tool.", "parameters": parameters});
        Self { definition: json!({"type": "function", "function": function}).into() }
    }
}

fn check(definition: &Value) -> Result<(), String> {
    let (object, function) = (definition.as_object().ok_or("it is no JSON object")?, &definition["function"]);
    JsonSize::default().count(object).map_err(|excess| format!("its definition has {excess}"))?;
    if definition["type"] != "function" || !function.is_object() {
        return Err(r#"it does not have the form {"type": "function", "function": {...}}"#.into());
    }
    let name = function["name"].as_str().ok_or("it has no `name` that is a string")?;
    // Several syntaxes write a name without quotes.
    let is_allowed = |c: char| c.is_alphanumeric() || "_-.:/".contains(c);
    if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(is_allowed) {
        return Err(format!(
            "its `name`, `{name:.128}`, is not 1 to {MAX_NAME_BYTES} bytes of letters, digits and `_-.:/`"
        ));
    }
    let expect = |key: &str, kind: &str, is_right: fn(&Value) -> bool| match &function[key] {
        value if value.is_null() || is_right(value) => Ok(()),
        _ => Err(format!("`{key}` of `{name}` is not {kind}")),
    };
    expect("description", "a string", Value::is_string)?;
    expect("strict", "true or false", Value::is_boolean)?;
    expect("parameters", "the schema of an object", |schema| {
        schema.is_object() && schema.get("type").is_none_or(|kind| kind == "object")
    })
}

/// The model's request to run a [`Tool`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// What its result refers to. A reply makes nine letters and digits, from the prompt and the call.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, in the order in which they were written.
    pub arguments: Map<String, Value>,
}

impl ToolCall {
    /// A call for an earlier [`Message`](crate::Message).
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Map<String, Value>) -> Self {
        Self { id: id.into(), name: name.into(), arguments }
    }
}

/// Whether a reply calls tools.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It gives no calls, though the model is shown the tools.
    None,
    /// It has at least one call. This needs the feature `grammar`.
    Required,
    /// It is one call of the tool with this name. This needs the feature `grammar`.
    Named(String),
}
