//! Guessing tokens, so that one step can verify several.

mod chances;
mod costs;
mod drafter;
mod lookup;
mod speculator;
mod vocabulary;

pub use drafter::{Draft, Drafter, Guess};
pub(super) use drafter::{Limits, MOST_GUESSES};
pub(super) use lookup::PromptLookup;
pub use speculator::Speculator;
pub use vocabulary::check_draft_vocabulary;
