//! The settings of a generation, and what it reports.

use quernel_base::prelude::*;
use quernel_base::setters;

#[cfg(feature = "grammar")]
use crate::constraint::Constraint;
use crate::guide::Guide;
use crate::hook::{LogitsHook, SharedHook};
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
    /// Keeps the [`Logprobs`](crate::Logprobs) of each token, with so many alternatives. Default `None`.
    pub logprobs: Option<usize>,
    /// Changes the logits, after the bias and before the constraint. Default `None`.
    pub logits_hook: Option<SharedHook>,
    /// What the text must look like. Default `None`.
    #[cfg(feature = "grammar")]
    pub constraint: Option<Constraint>,
}

impl GenerateOptions {
    setters!(sampling: Sampling, max_tokens: Some(usize), thinking: Some(bool), draft: bool, logprobs: Some(usize),);
    #[cfg(feature = "grammar")]
    setters!(constraint: Some(Constraint),);

    /// Sets [`logits_hook`](field@Self::logits_hook).
    #[cfg(target_has_atomic = "ptr")]
    #[must_use]
    pub fn logits_hook(self, hook: impl LogitsHook + 'static) -> Self {
        Self { logits_hook: Some(alloc::sync::Arc::new(hook)), ..self }
    }

    /// Sets [`logits_hook`](field@Self::logits_hook), which is a reference on a target without `Arc`.
    #[cfg(not(target_has_atomic = "ptr"))]
    #[must_use]
    pub fn logits_hook(self, hook: &'static dyn LogitsHook) -> Self {
        Self { logits_hook: Some(hook), ..self }
    }

    /// Sets [`stop`](field@Self::stop).
    #[must_use]
    pub fn stop(self, strings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { stop: strings.into_iter().map(Into::into).collect(), ..self }
    }

    /// What follows a reply through the constraint, if there is one.
    #[cfg(feature = "grammar")]
    pub(super) fn guide(&self, is_answer: bool) -> Option<Box<dyn Guide>> {
        self.constraint.as_ref().map(|constraint| constraint.guide(is_answer))
    }

    #[cfg(not(feature = "grammar"))]
    pub(super) fn guide(&self, _is_answer: bool) -> Option<Box<dyn Guide>> {
        None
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
            logprobs: None,
            logits_hook: None,
            #[cfg(feature = "grammar")]
            constraint: None,
        }
    }
}

/// Why a generation stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The model chose this token, which ends its text or its turn. If a constraint left nothing else to
    /// choose, no step was spent on it, and it is not among the reply's tokens.
    EndToken(u32),
    /// The text reached the string at this index of [`GenerateOptions::stop`].
    StopString(usize),
    /// [`GenerateOptions::max_tokens`] were generated.
    Length,
    /// The context has no room for another token.
    ContextFull,
    /// It was cancelled.
    Cancelled,
    /// It made the one tool call that its chat allows.
    ToolCall,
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
