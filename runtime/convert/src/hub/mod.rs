//! Downloads from a Hugging Face hub into a cache.

mod address;
mod client;
mod content;
mod download;
mod listing;
#[cfg(feature = "mock-hub")]
mod mock;
mod proxy;
mod retry;
mod roots;
mod settings;
mod shared;
mod snapshot;
mod store;

use std::ops::ControlFlow;

pub(crate) use address::Address;
#[cfg(feature = "mock-hub")]
pub use mock::MOCK_HUB;
use quernel_base::error::HubError;
pub(crate) use retry::Retries;
pub use settings::HubSettings;
pub(crate) use snapshot::Snapshot;
pub(crate) use store::Store;

use crate::activity::Activity;

/// The revision that is meant where none is named.
pub(crate) const MAIN: &str = "main";

/// Takes the fields of an `ImportProgress`, and can cancel.
pub(crate) type Report<'a> = &'a dyn Fn(Activity, &str, u64, u64) -> ControlFlow<()>;

/// The id of a repository at a revision, as a user writes it.
pub(crate) fn at_revision(repo: &str, revision: &str) -> String {
    if revision == MAIN { repo.to_owned() } else { format!("{repo}@{revision}") }
}
