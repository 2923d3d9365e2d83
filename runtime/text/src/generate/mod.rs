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
pub(crate) use reasoning::opening;

// Checked in every build, since no test runs on the targets that hold a hook in another way.
const _: () = {
    const fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<GenerateOptions>();
    is_send_and_sync::<Decoder>();
};
