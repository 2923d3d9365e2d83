//! One embedder, at which requests take turns.

use std::ops::Range;
use std::sync::Arc;

use quernel_api::{EmbedOptions, Embedder, Error, Model};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

use crate::error::{ApiError, Result, blocking};

/// A turn takes whole texts up to so many tokens. Between turns, other requests have theirs and a dropped one ends.
const TOKENS_IN_TURN: usize = 512;

pub struct SharedEmbedder {
    model: Model,
    options: EmbedOptions,
    capacity: usize,
    /// `None` after a panic, which may have left it in any state.
    embedder: Arc<Mutex<Option<Embedder>>>,
    places: Semaphore,
}

impl SharedEmbedder {
    pub fn new(model: &Model, options: &EmbedOptions, places: usize) -> Result<Self, Error> {
        let embedder = model.embedder(options)?;
        Ok(Self {
            model: model.clone(),
            options: options.clone(),
            capacity: embedder.capacity(),
            embedder: Mutex::new(Some(embedder)).into(),
            places: Semaphore::new(places.min(Semaphore::MAX_PERMITS)),
        })
    }

    /// The most tokens in a text.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// A place among the requests that take turns, until it is dropped.
    pub fn join(&self) -> Result<SemaphorePermit<'_>> {
        self.places
            .try_acquire()
            .map_err(|_| ApiError::busy("too many requests are waiting for vectors or scores"))
    }

    /// Takes one turn. An error is put down to `param`.
    pub async fn turn<T: Send + 'static>(
        &self,
        param: &'static str,
        work: impl FnOnce(&mut Embedder) -> Result<T, Error> + Send + 'static,
    ) -> Result<T> {
        let (model, options) = (self.model.clone(), self.options.clone());
        let mut slot = self.embedder.clone().lock_owned().await;
        let turn = move || {
            let mut embedder = slot.take().map_or_else(|| model.embedder(&options), Ok)?;
            let outcome = work(&mut embedder);
            *slot = Some(embedder);
            outcome
        };
        blocking(Box::new(move || turn().map_err(|error| ApiError::from_library(param, error)))).await
    }
}

/// The texts of each turn, given the tokens in each text.
pub fn turns(counts: &[usize]) -> Vec<Range<usize>> {
    quernel_session::parts(counts, TOKENS_IN_TURN)
}
