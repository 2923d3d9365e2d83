//! The models whose logits `tests/logit-hashes.txt` pins, and how they are hashed. See `docs/numerics.md`.

pub mod completion;
#[cfg(feature = "runtime")]
mod cq;
#[cfg(feature = "runtime")]
mod files;
#[cfg(feature = "runtime")]
mod formats;
pub mod hash;
#[cfg(feature = "runtime")]
pub mod models;
pub mod pins;
#[cfg(feature = "runtime")]
mod random;
#[cfg(feature = "runtime")]
pub mod seeded;

#[cfg(feature = "runtime")]
pub use files::{Tensor, write_gguf};

/// These programs only report their errors.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
