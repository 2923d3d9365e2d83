//! What is wrong with a request.

use std::fmt::Display;

pub(super) type Result<T> = std::result::Result<T, RequestError>;

/// The fault of one parameter.
#[derive(Clone, Debug)]
pub struct RequestError {
    /// Where in the request it is, as in `messages[0].role`.
    pub param: String,
    /// OpenAI's name for the kind of fault.
    pub code: &'static str,
    /// A sentence that names the parameter.
    pub message: String,
}

impl RequestError {
    pub(super) fn of(param: &str, code: &'static str, message: impl Display) -> Self {
        Self { param: param.into(), code, message: message.to_string() }
    }

    /// `complaint` completes a sentence that starts with the parameter.
    pub fn invalid(param: &str, complaint: impl Display) -> Self {
        Self::of(param, "invalid_value", format!("`{param}` {complaint}"))
    }
}
