//! Stopping work from another thread or a signal handler.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Stops a [`Context`](crate::Context)'s work from another thread or a signal handler.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Makes the evaluation that is running, or else the next one, end within a batch.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Withdraws a cancellation that has not yet taken effect.
    pub fn reset(&self) {
        self.0.store(false, Relaxed);
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Whether this or `other` had a cancellation waiting, which has now taken effect.
    pub(crate) fn take_with(&self, other: Option<&Self>) -> bool {
        self.0.swap(false, Relaxed) | other.is_some_and(|other| other.take_with(None))
    }
}

/// Stops one answer, and can reach no other. It comes from [`Context::answer_canceller`](crate::Context::answer_canceller).
#[derive(Clone, Debug)]
pub struct AnswerCanceller(pub(crate) Canceller);

impl AnswerCanceller {
    /// Makes its answer stop within a batch, or as soon as it starts. Once that has ended, this does nothing.
    pub fn cancel(&self) {
        self.0.cancel();
    }
}
