//! Writing much JSON in little memory.

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

/// The text of a value. As a tree, a reply's vectors or log-probabilities would take ten times the memory.
pub struct Json(String);

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self(value.to_string())
    }
}

impl Json {
    pub fn null() -> Self {
        Value::Null.into()
    }

    pub fn object() -> Self {
        Self("{}".into())
    }

    pub fn array(items: impl IntoIterator<Item = Self>) -> Self {
        let items: Vec<String> = items.into_iter().map(|item| item.0).collect();
        Self(format!("[{}]", items.join(",")))
    }

    /// The fewest digits that give these bits back, as the command prints them.
    pub fn float(value: f32) -> Self {
        serde_json::to_string(&value).map_or_else(|_| Self::null(), Self)
    }

    /// Adds a member to an object. Its `name` needs no escapes.
    pub fn with(mut self, name: &'static str, value: Self) -> Self {
        assert_eq!(self.0.pop(), Some('}'), "only an object has members");
        let comma = if self.0 == "{" { "" } else { "," };
        self.0.extend([comma, "\"", name, "\":", &value.0, "}"]);
        self
    }

    /// As a server-sent event.
    pub fn event(&self) -> String {
        format!("data: {}\n\n", self.0)
    }
}

impl IntoResponse for Json {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, "application/json")], self.0).into_response()
    }
}
