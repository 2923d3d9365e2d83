//! What a reply is made of.

use crate::conversation::ToolCall;

/// A part of a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// More of the answer. It is never empty.
    Text(String),
    /// More of the reasoning, without its markers. It is never empty.
    Reasoning(String),
    /// A whole call of one of the chat's tools.
    ToolCall(ToolCall),
}
