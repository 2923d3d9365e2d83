//! Telling a server to stop, and waiting to be told.

use std::pin::pin;

use futures_util::future::{Either, select};
use tokio::sync::watch;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Open,
    /// It takes no more requests, and open ones go on.
    Closing,
    /// Open requests end with an error.
    Closed,
}

/// Stops a [`Server`](crate::Server) from any thread.
#[derive(Clone, Debug)]
pub struct Stopper(watch::Sender<Phase>);

impl Stopper {
    pub(crate) fn new() -> Self {
        Self(watch::Sender::new(Phase::Open))
    }

    /// Makes [`run`](crate::Server::run) return, once open replies have had their
    /// [`grace`](field@crate::ServerOptions::grace). It does not wait for that.
    pub fn stop(&self) {
        self.advance(Phase::Closing);
    }

    pub(crate) fn advance(&self, to: Phase) {
        self.0.send_modify(|phase| *phase = to.max(*phase));
    }

    pub(crate) fn is_open(&self) -> bool {
        *self.0.borrow() == Phase::Open
    }

    /// What `work` gives, unless the server reaches `end` first.
    pub(crate) async fn before<T>(&self, end: Phase, work: impl Future<Output = T>) -> Option<T> {
        let mut phases = self.0.subscribe();
        let reached = async { _ = phases.wait_for(|&phase| phase >= end).await };
        match select(pin!(reached), pin!(work)).await {
            Either::Left(_) => None,
            Either::Right((outcome, _)) => Some(outcome),
        }
    }
}
