//! The engine of quernel: the scheduler, file mapping and the model graph, from token ids to logits.
//!
//! Without the feature `std` it needs only an allocator. It then reads a model in place with
//! [`ModelFile::from_static`], and runs on the caller's thread or on threads that the host lends to a [`Pool`].
//!
//! Load a [`Model`], give its [`Sequence`]s tokens, and [`step`](Workspace::step) them in a [`Workspace`].
//! An [`Embedder`] turns whole texts into vectors or scores.
//! Hidden items serve quernel's other crates, and may change in any release.
#![cfg_attr(not(any(feature = "std", test)), no_std)]

extern crate alloc;

mod embedder;
mod family;
mod file;
mod forward;
mod model;
mod os;
mod pool;
mod sequence;
mod sync;
mod workspace;

#[cfg(feature = "std")]
pub use quernel_base::error::PoolOptionsError;
pub use quernel_base::error::{Error, FileError, ForeignFile, StateError};
pub use quernel_base::levels::available_levels;
pub use quernel_core::{CacheType, Level, TensorType, gguf, work};

pub use self::embedder::{EmbedOptions, Embedder, Pooling};
pub use self::file::{CqTensor, ModelFile, Tensor};
pub use self::model::{LoadOptions, Model, Residency};
#[cfg(target_has_atomic = "ptr")]
pub use self::pool::Helper;
pub use self::pool::Pool;
#[cfg(feature = "std")]
pub use self::pool::{PoolOptions, ThreadChoice};
pub use self::sequence::{ContextOptions, Sequence};
pub use self::workspace::Workspace;

#[doc(hidden)]
pub mod internal {
    pub use quernel_base::HAS_STD;

    pub use crate::family::{
        AttentionGate, Checkpoint, Experts, FAMILIES, Family, HAS_WINDOWS, NORMALIZES, ROTATES_HALVES,
    };
    pub use crate::file::{Bytes, SHARD_KEYS, container};
    pub use crate::model::{LARGEST_HEAD, MOST_LAYERS, yarn_sharpening};
}
