//! The sizes of sequences and workspaces, and the type of a KV cache.

use quernel_base::error::Error;
use quernel_base::setters;
use quernel_core::CacheType;

use super::cache::Caches;
use crate::model::{LONGEST_CONTEXT, Model};

/// WebAssembly and bare metal commit memory as soon as it is reserved.
const DEFAULT_SIZE: usize = if cfg!(any(target_family = "wasm", not(feature = "std"))) { 2048 } else { 8192 };
const DEFAULT_BATCH: usize = 256;

/// The sizes of a context, a sequence or a workspace, which change no result, and the type of its KV cache.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ContextOptions {
    /// The most tokens in a sequence. Default `None`: what the model was trained for, up to 8192, or 2048 in
    /// WebAssembly and without std. With LongRoPE it is at most the model's original context, since a larger
    /// size gives every position other frequencies.
    pub size: Option<usize>,
    /// The most tokens in one step. Default `None`: 256.
    pub batch: Option<usize>,
    /// How keys and values are kept, which changes the logits a little. A workspace serves sequences of any
    /// type. Default: f16.
    pub cache_type: CacheType,
}

impl ContextOptions {
    setters!(size: Some(usize), batch: Some(usize), cache_type: CacheType,);
}

impl Model {
    /// The size of a context for which none is given.
    pub fn default_context_size(&self) -> usize {
        let longest_short = self.graph().longest_short_context.unwrap_or(usize::MAX);
        self.trained_context().min(DEFAULT_SIZE).min(longest_short)
    }

    /// The bytes that the caches of such a sequence take when it is full.
    pub fn cache_bytes(&self, options: &ContextOptions) -> Result<u64, Error> {
        let (capacity, batch) = self.capacity_and_batch(options)?;
        Ok(Caches::bytes(&self.graph().caches_of_type(options.cache_type), capacity, batch))
    }

    /// Whether it has sliding windows, convolutions or delta-nets, so that a sequence cannot go back to every
    /// earlier position without evaluating tokens again.
    pub fn forgets_positions(&self) -> bool {
        self.graph().caches_of_type(CacheType::default()).iter().any(|shape| shape.reach().is_some())
    }

    /// The size and the batch, checked, with their defaults.
    pub(crate) fn sizes(&self, options: &ContextOptions) -> Result<(usize, usize), Error> {
        let within = |option, value| match value {
            1..=LONGEST_CONTEXT => Ok(value),
            _ => Err(Error::InvalidOption { option, value, most: LONGEST_CONTEXT }),
        };
        let capacity = within("the context size", options.size.unwrap_or(self.default_context_size()))?;
        Ok((capacity, within("the batch size", options.batch.unwrap_or(DEFAULT_BATCH))?))
    }

    /// No step takes more of a sequence than it can hold.
    pub(super) fn capacity_and_batch(&self, options: &ContextOptions) -> Result<(usize, usize), Error> {
        self.sizes(options).map(|(capacity, batch)| (capacity, batch.min(capacity)))
    }
}
