//! Gets models for quernel: downloads them, imports checkpoints, quantizes, and writes GGUF files.
//!
//! Depend on `quernel`, which re-exports what is for users. The rest may change in any release.

mod calibration;
mod disk;
mod environment;
mod gguf;
#[cfg(feature = "hub")]
mod hub;
mod import;
mod quantize;

pub use disk::{AtomicFile, check_output_is_not_input};
pub use gguf::{GgufWriter, Metadata, OwnedValue};
#[cfg(feature = "hub")]
pub use hub::HubSettings;
pub use import::{Activity, ImportOptions, ImportProgress, open, quantize, resolve_model};
#[cfg(feature = "hub")]
pub use import::{CachedModel, Condition, Pulled, Removed, cached_models, pull, remove};
pub use quantize::Recipe;
