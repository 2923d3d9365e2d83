//! What can go wrong with a saved state.

use quernel_core::CacheType;

use crate::prelude::*;
use crate::printable::quoted;

/// Why a saved state cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum StateError {
    /// The bytes do not start as a state does.
    #[error("it is not a state file of quernel; name one, or a file that does not exist yet")]
    NotState,
    /// The state is from a later release.
    #[error(
        "the state is in version {version} of its format, which this release cannot read; update quernel"
    )]
    Version { version: u32 },
    /// The state ends too early.
    #[error("the state is truncated: it needs {needed} bytes and has {present}; copy it again, or delete it")]
    Truncated { needed: u64, present: u64 },
    /// The state fails its checksum, or contradicts itself.
    #[error("the state is damaged: {reason}; copy it again, or delete it")]
    Damaged { reason: &'static str },
    /// The state was computed with other weights or hyperparameters.
    #[error(
        "the state was saved with another model, {}; use the same model in the same quantization, or another \
         state file",
        quoted(name)
    )]
    WrongModel { name: String },
    /// The state keeps its keys and values in another type than the sequence does.
    #[error(
        "the state has the cache type {saved}, but this context has {wanted}; use the cache type {saved}, or \
         another state file"
    )]
    WrongCacheType { saved: CacheType, wanted: CacheType },
    /// The model has LongRoPE, and the state is from a context on the other side of the size that picks its table.
    #[error(
        "the state is from a context of {} {limit} tokens, for which this model encodes positions differently; \
         use such a context size, or another state file",
        if *was_longer { "over" } else { "at most" }
    )]
    WrongContextSize { limit: usize, was_longer: bool },
}
