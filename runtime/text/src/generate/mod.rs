//! From logits to streamed text, whoever computes the logits.

mod chooser;
mod decoder;
mod draft;
mod options;
mod reasoning;

pub use decoder::Decoder;
pub use draft::{Draft, Drafter, Guess, Speculator, check_draft_vocabulary};
pub use options::{GenerateOptions, StopReason, TokenCounts};
#[cfg(feature = "std")]
pub(crate) use reasoning::{REASONINGS, Reasoning, opening};
