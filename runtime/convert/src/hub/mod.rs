//! Downloads from a Hugging Face hub into a cache.
//!
//! A repository's folder in the cache holds, for each commit that was seen, `<commit>.json` (its
//! listing), `<commit>/` (whole, verified files) and `<commit>.partial/` (downloads under way).

mod client;
mod download;
mod listing;
mod settings;
mod snapshot;

use quernel_base::error::HubError;
pub use settings::HubSettings;
pub(crate) use snapshot::Snapshot;
