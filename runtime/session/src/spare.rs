//! Memory that one call leaves for the next.

use std::sync::{Arc, Mutex};

/// Holds at most one value. It never waits: a thread that had the lock may not exist after a `fork`.
pub(crate) struct Spare<T>(Arc<Mutex<Option<T>>>);

impl<T> Spare<T> {
    pub fn take(&self) -> Option<T> {
        self.0.try_lock().ok()?.take()
    }

    pub fn keep(&self, value: T) {
        let _replaced = self.0.try_lock().map(|mut spare| spare.replace(value));
    }
}

impl<T> Default for Spare<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Spare<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
