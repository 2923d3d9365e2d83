//! Threads that belong to the host.

use core::fmt;

use super::crew::Crew;
use crate::sync::Arc;

/// A place in a [`Pool`](super::Pool) for a thread or a core that the host lends.
///
/// A job never waits for a helper that is not inside [`help`](Self::help), so the thread may come and go.
pub struct Helper {
    crew: Arc<Crew>,
    worker: usize,
}

impl Helper {
    pub(super) fn new(crew: Arc<Crew>, worker: usize) -> Self {
        Self { crew, worker }
    }

    /// Takes part in the job that is running, and returns whether there was work to do. It never waits.
    pub fn help(&mut self) -> bool {
        self.crew.drain(self.worker)
    }

    /// Whether the pool has been dropped, so that no more work will come.
    pub fn is_dismissed(&self) -> bool {
        self.crew.is_dismissed()
    }
}

impl fmt::Debug for Helper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Helper").field("worker", &self.worker).finish_non_exhaustive()
    }
}
