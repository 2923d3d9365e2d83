//! The settings of a generation, and what it reports.

use quernel_base::prelude::*;
use quernel_base::setters;

use crate::sampling::Sampling;

/// How to generate, and when to stop.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GenerateOptions {
    /// How tokens are chosen.
    pub sampling: Sampling,
    /// The most tokens to generate. Default `None`: until the model ends or the context is full.
    pub max_tokens: Option<usize>,
    /// The text ends before the first of these strings. Empty ones are ignored.
    pub stop: Vec<String>,
    /// Whether an answer starts with reasoning. Default `None`: the template decides.
    pub thinking: Option<bool>,
    /// Whether to guess the next tokens and verify them in one batch: from earlier text, and with a
    /// [`Speculator`](crate::Speculator) if there is one. That changes the speed and never the result. Default true.
    pub draft: bool,
}

impl GenerateOptions {
    setters!(sampling: Sampling, max_tokens: Some(usize), thinking: Some(bool), draft: bool,);

    /// Sets [`stop`](field@Self::stop).
    #[must_use]
    pub fn stop(self, strings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { stop: strings.into_iter().map(Into::into).collect(), ..self }
    }
}

impl Default for GenerateOptions {
    fn default() -> Self {
        Self {
            sampling: Sampling::default(),
            max_tokens: None,
            stop: Vec::new(),
            thinking: None,
            draft: true,
        }
    }
}

/// Why a generation stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The model chose this token, which ends its text or its turn.
    EndToken(u32),
    /// The text reached the string at this index of [`GenerateOptions::stop`].
    StopString(usize),
    /// [`GenerateOptions::max_tokens`] were generated.
    Length,
    /// The context has no room for another token.
    ContextFull,
    /// It was cancelled.
    Cancelled,
}

/// The tokens that a generation has dealt with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokenCounts {
    /// The length of the prompt.
    pub prompt: usize,
    /// Tokens of the prompt that the context held already, and did not evaluate again.
    pub reused: usize,
    /// Tokens generated, counting an end token.
    pub generated: usize,
    /// Guesses that were verified.
    pub drafted: usize,
    /// Guesses that were right, each of which saved a step.
    pub accepted: usize,
}
