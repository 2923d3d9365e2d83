//! Gets models for quernel: downloads them, imports checkpoints, quantizes, and writes GGUF files.
//!
//! Depend on `quernel`, which re-exports what is for users. The rest may change in any release.

mod activity;
mod calibration;
mod disk;
mod environment;
mod gguf;
#[cfg(feature = "hub")]
mod hub;
mod hub_names;
mod import;
mod quantize;

pub use activity::Activity;
pub use disk::{AtomicFile, check_output_is_not_input};
pub use gguf::{GgufWriter, Metadata, OwnedValue};
#[cfg(feature = "hub")]
pub use hub::HubSettings;
#[cfg(feature = "mock-hub")]
#[doc(hidden)]
pub use hub::MOCK_HUB;
#[cfg(feature = "hub")]
pub use import::{CachedModel, Condition, Pulled, Removed, cached_models, pull, remove};
pub use import::{ImportOptions, ImportProgress, open, quantize, quantize_with_pre_tokenizer, resolve_model};
pub use quantize::Recipe;
