//! A sequence of tokens that a model has seen, and the means to extend it.

mod attention;
mod buffers;
mod convolution;
mod forward;
mod memory;
mod products;
mod profile;
mod workers;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use self::buffers::{Buffers, LOGIT_ROWS};
use self::forward::Engine;
use self::memory::Memories;
use self::profile::Profile;
use self::workers::Workers;
use crate::cq::Statistics;
use crate::model::LONGEST_CONTEXT;
use crate::{Error, Model};

/// WebAssembly commits memory as soon as it is reserved.
const DEFAULT_SIZE: usize = if cfg!(target_family = "wasm") { 2048 } else { 8192 };
const DEFAULT_BATCH: usize = 256;

/// The sizes of a [`Context`]. Neither changes its results.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ContextOptions {
    /// The most tokens that it can hold. Default `None`: what the model was trained for, up to 8192, or
    /// 2048 in WebAssembly.
    pub size: Option<usize>,
    /// The most tokens in one step. Default `None`: 256.
    pub batch: Option<usize>,
}

/// Stops a [`Context`]'s work from another thread or a signal handler.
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

    /// Whether a cancellation is waiting to take effect.
    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Tokens, with what the model remembers of them.
///
/// A position's logits depend only on the tokens up to it: not on threads, batches, rewinding or the
/// instruction set. After an error the context is still usable, and holds none of the tokens that failed.
pub struct Context {
    model: Model,
    capacity: usize,
    batch: usize,
    /// After a deep rewind the engine remembers fewer, and the rest are evaluated with the next ones.
    tokens: Vec<u32>,
    engine: Engine,
    evaluated: u64,
    canceller: Canceller,
}

impl Model {
    /// The size of a context for which none is given.
    pub fn default_context_size(&self) -> usize {
        self.trained_context().min(DEFAULT_SIZE)
    }

    /// The bytes that the cache of such a context takes when it is full.
    pub fn cache_bytes(&self, options: &ContextOptions) -> Result<u64, Error> {
        let (capacity, batch) = self.capacity_and_batch(options)?;
        Ok(Memories::bytes(&self.graph().memories, capacity, batch))
    }

    fn capacity_and_batch(&self, options: &ContextOptions) -> Result<(usize, usize), Error> {
        let within = |option, value| match value {
            1..=LONGEST_CONTEXT => Ok(value),
            _ => Err(Error::InvalidOption { option, value, most: LONGEST_CONTEXT }),
        };
        let capacity = within("the context size", options.size.unwrap_or(self.default_context_size()))?;
        Ok((capacity, within("the batch size", options.batch.unwrap_or(DEFAULT_BATCH))?.min(capacity)))
    }

    /// An empty context. Its memory is reserved now, and taken up as it is used.
    pub fn context(&self, options: &ContextOptions) -> Result<Context, Error> {
        let (capacity, batch) = self.capacity_and_batch(options)?;
        let engine = Engine {
            workers: Workers::new(self, batch)?,
            buffers: Buffers::new(self.graph(), capacity, batch)?,
            memories: Memories::new(&self.graph().memories, capacity, batch)?,
            profile: Profile::default(),
        };
        self.populate();
        let (model, tokens) = (self.clone(), Vec::with_capacity(capacity));
        Ok(Context { model, capacity, batch, tokens, engine, evaluated: 0, canceller: Canceller::default() })
    }
}

impl Context {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The tokens so far.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// The most tokens that the context can hold.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The most tokens in one step.
    pub fn batch(&self) -> usize {
        self.batch
    }

    /// How many tokens have gone through the model since the context was made, counting any that went again.
    pub fn evaluated(&self) -> u64 {
        self.evaluated
    }

    /// A handle that makes evaluation return [`Error::Cancelled`].
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// Appends `tokens`, and returns the logits for the token that follows them.
    pub fn evaluate(&mut self, tokens: &[u32]) -> Result<&[f32], Error> {
        self.append(tokens, 1, &mut |_, _| {})?;
        Ok(self.last_logits())
    }

    /// Appends `tokens`, and calls `each` with the index of every one and the logits for what follows it.
    pub fn evaluate_each(
        &mut self,
        tokens: &[u32],
        mut each: impl FnMut(usize, &[f32]),
    ) -> Result<(), Error> {
        self.append(tokens, tokens.len(), &mut each)
    }

    /// Makes `prompt` the context's tokens, evaluating only from the first that differs from those it has.
    ///
    /// It also takes a snapshot, so that coming back to the end of this prompt is cheap for every model.
    pub fn evaluate_prompt(&mut self, prompt: &[u32]) -> Result<&[f32], Error> {
        self.check(prompt, 0)?;
        let common = self.tokens.iter().zip(prompt).take_while(|(old, new)| old == new).count();
        self.rewind(common.min(prompt.len() - 1));
        self.append(&prompt[self.tokens.len()..], 1, &mut |_, _| {})?;
        self.engine.memories.take_snapshot();
        Ok(self.last_logits())
    }

    /// Keeps only the first `len` tokens.
    ///
    /// Sliding windows and convolutions forget old positions. For those, going back over 32 tokens from the
    /// furthest point reached may mean that the next evaluation starts at the snapshot, or at the beginning.
    pub fn rewind(&mut self, len: usize) {
        if len < self.tokens.len() {
            self.tokens.truncate(len);
            self.engine.memories.rewind(len);
        }
    }

    /// Starts afresh, or stops, measuring where the time of evaluation goes. Starting needs a clock.
    pub fn set_profiling(&mut self, enabled: bool) {
        self.engine.profile = Profile::new(enabled);
    }

    /// The parts of a step, with the time that each has taken. The names are for people, and may change.
    pub fn profile(&self) -> impl Iterator<Item = (&'static str, Duration)> + use<> {
        self.engine.profile.totals()
    }

    /// From now on, notes the input of every product.
    pub(crate) fn start_recording(&mut self) {
        self.engine.workers.statistics = Some(Statistics::default());
    }

    pub(crate) fn finish_recording(self) -> Statistics {
        self.engine.workers.statistics.unwrap_or_default()
    }

    fn last_logits(&self) -> &[f32] {
        &self.engine.buffers.logits[..self.model.vocab_size()]
    }

    /// Checks that `tokens` can follow the first `after`.
    fn check(&self, tokens: &[u32], after: usize) -> Result<(), Error> {
        let (vocab_size, needed) = (self.model.vocab_size(), after + tokens.len());
        match tokens.iter().find(|&&token| token as usize >= vocab_size) {
            Some(&token) => Err(Error::UnknownToken { token, vocab_size }),
            None if tokens.is_empty() => Err(Error::EmptyInput),
            None if needed > self.capacity => Err(Error::ContextFull { needed, capacity: self.capacity }),
            None => Ok(()),
        }
    }

    /// Appends `tokens`, and gives `each` the logits of the last `wanted`.
    fn append(
        &mut self,
        tokens: &[u32],
        wanted: usize,
        each: &mut dyn FnMut(usize, &[f32]),
    ) -> Result<(), Error> {
        let before = self.tokens.len();
        self.check(tokens, before)?;
        self.tokens.extend_from_slice(tokens);
        self.catch_up(self.tokens.len() - wanted, each).inspect_err(|_| self.rewind(before))
    }

    /// Evaluates the tokens that the engine has not seen, with logits from position `first_wanted` on.
    fn catch_up(&mut self, first_wanted: usize, each: &mut dyn FnMut(usize, &[f32])) -> Result<(), Error> {
        let (graph, vocab_size) = (self.model.graph(), self.model.vocab_size());
        for start in (self.engine.memories.len()..self.tokens.len()).step_by(self.batch) {
            if self.canceller.0.swap(false, Relaxed) {
                return Err(Error::Cancelled);
            }
            let end = self.tokens.len().min(start + self.batch);
            let wanted = first_wanted.clamp(start, end)..end;
            self.engine.forward(graph, &self.tokens[start..end], wanted.len());
            self.evaluated += (end - start) as u64;
            for first in wanted.step_by(LOGIT_ROWS) {
                let logits = self.engine.logits(graph, first - start..end.min(first + LOGIT_ROWS) - start);
                if !quernel_core::ops::are_finite(self.model.cpu(), logits) {
                    return Err(Error::NotFinite);
                }
                (first - first_wanted..)
                    .zip(logits.chunks(vocab_size))
                    .for_each(|(index, logits)| each(index, logits));
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("tokens", &self.tokens.len())
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}
