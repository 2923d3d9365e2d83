//! From logits to streamed text, whoever computes the logits.

mod decoder;
mod draft;
mod options;
mod reasoning;

pub use decoder::Decoder;
pub use options::{GenerateOptions, StopReason, TokenCounts};
