//! A repository in the cache of Hugging Face's own tools, which is only ever read.
//!
//! `refs/<revision>` holds a commit's id, and `snapshots/<commit>/` links to those of its files that were
//! fetched. Large files are `blobs/<sha256>`.

use std::path::PathBuf;

use super::HubSettings;
use super::listing::{Expected, Listing, abbreviates, is_commit};
use crate::disk::{files_under, names_in, safe_join};

pub(super) struct Shared(PathBuf);

impl Shared {
    pub fn of(repo: &str, settings: &HubSettings) -> Option<Self> {
        Some(Self(settings.shared_cache.as_ref()?.join(format!("models--{}", repo.replace('/', "--")))))
    }

    pub fn folder(&self, commit: &str) -> PathBuf {
        self.0.join("snapshots").join(commit)
    }

    /// The files that are here of a revision.
    pub fn listing(&self, revision: &str) -> Option<Listing> {
        let named = || std::fs::read_to_string(safe_join(&self.0.join("refs"), revision).ok()?).ok();
        let by_id = || names_in(&self.0.join("snapshots")).into_iter().find(|id| abbreviates(revision, id));
        let commit = named().map(|id| id.trim().to_owned()).or_else(by_id).filter(|id| is_commit(id))?;
        let files = files_under(&self.folder(&commit)).into_iter();
        let files = files.map(|(name, size)| (name, Expected { size: Some(size), sha256: None })).collect();
        Some(Listing { commit, files, is_partial: true })
    }

    /// Where a file would be, had it been fetched for this commit or for any other.
    pub fn places(&self, commit: &str, name: &str, expected: &Expected) -> Vec<PathBuf> {
        let blob = expected.sha256.as_ref().map(|sha256| self.0.join("blobs").join(sha256));
        safe_join(&self.folder(commit), name).into_iter().chain(blob).collect()
    }
}
