//! Working without the GIL, and still stopping on Ctrl-C.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::errors::exception;

/// A look takes the GIL, which a busy thread gives up only after 5 ms.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Runs `work` without the GIL. It is given a function that runs Python's signal handlers, and says whether one has
/// raised an exception. That exception is then the result.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> quernel_session::Result<T> + Send,
) -> PyResult<T> {
    let (raised, last_look) = (OnceLock::new(), Mutex::new(Instant::now()));
    let is_interrupted = || {
        if let Ok(mut last_look) = last_look.try_lock()
            && last_look.elapsed() >= BETWEEN_LOOKS
        {
            if let Some(Err(error)) = Python::try_attach(|py| py.check_signals()) {
                raised.get_or_init(|| error);
            }
            *last_look = Instant::now();
        }
        raised.get().is_some()
    };
    let outcome = py.detach(|| work(&is_interrupted));
    raised.into_inner().map_or_else(|| outcome.map_err(|error| exception(py, error)), Err)
}
