//! A repository's folder in the cache, and which commits it has of each revision.
//!
//! For each commit that was seen, it holds `<commit>.json` (the listing), `<commit>/` (whole, verified
//! files), `<commit>.partial/` (downloads under way) and `<commit>.converted/`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::listing::{Listing, abbreviates};
use super::{HubError, MAIN};
use crate::disk::{AtomicFile, lock, names_in, remove_within, safe_join};

/// The commits that each revision has stood for, newest first. No commit's id has a hyphen.
const REVISIONS: &str = "known-revisions.json";
const LOCK: &str = "known-revisions.lock";
/// The characters of a commit's id that are shown at least.
const SHORTEST_ID: usize = 12;

#[derive(Clone)]
pub(crate) struct Store {
    pub repo: String,
    root: PathBuf,
}

impl Store {
    pub fn of(cache: &Path, repo: &str) -> Result<Self, HubError> {
        Ok(Self { repo: repo.into(), root: safe_join(&cache.join("hub"), repo)? })
    }

    pub fn all(cache: &Path) -> Vec<Self> {
        let hub = cache.join("hub");
        let of_owner = |owner: String| {
            names_in(&hub.join(&owner)).into_iter().map(move |name| format!("{owner}/{name}"))
        };
        names_in(&hub).into_iter().flat_map(of_owner).filter_map(|repo| Self::of(cache, &repo).ok()).collect()
    }

    /// `<commit>.<extension>`, or with no extension the folder of the commit's files.
    pub(super) fn path(&self, commit: &str, extension: &str) -> PathBuf {
        self.root.join(commit).with_extension(extension)
    }

    /// Of every revision, newest first.
    pub(super) fn listings(&self) -> Vec<Listing> {
        let read = |name: &String| {
            let commit = name.strip_suffix(".json")?;
            let modified = self.root.join(name).metadata().ok()?.modified().ok();
            Some((modified, self.listing(commit)?))
        };
        let mut listings: Vec<_> = names_in(&self.root).iter().filter_map(read).collect();
        listings.sort_by_key(|(modified, _)| Reverse(*modified));
        listings.into_iter().map(|(_, listing)| listing).collect()
    }

    /// Of one revision, newest first.
    pub(super) fn listings_of(&self, revision: &str) -> Vec<Listing> {
        match self.revisions().get(revision) {
            Some(commits) => commits.iter().filter_map(|commit| self.listing(commit)).collect(),
            None => {
                let mut listings = self.listings();
                // One commit's whole id may be the start of another's.
                let is_whole = listings.iter().any(|listing| listing.commit == revision);
                listings.retain(|it| {
                    if is_whole { it.commit == revision } else { abbreviates(revision, &it.commit) }
                });
                listings
            }
        }
    }

    /// The best name for a commit: a revision that stands for it now, or a start of its id that means no other.
    pub(super) fn revision_of(&self, commit: &str) -> String {
        let is_head =
            |name: &String| self.listings_of(name).first().is_some_and(|head| head.commit == commit);
        let names = self.revisions().into_keys().filter(is_head);
        let is_own = |start: &&str| self.listings_of(start).iter().all(|listing| listing.commit == commit);
        let start = || (SHORTEST_ID..commit.len()).map(|len| &commit[..len]).find(is_own).unwrap_or(commit);
        names.min_by_key(|name| (name != MAIN, name.len())).unwrap_or_else(|| start().into())
    }

    /// Keeps a listing as that of `revision`. A partial one displaces nothing.
    pub(super) fn record(&self, revision: &str, listing: &Listing) -> Result<(), HubError> {
        fs::create_dir_all(&self.root).map_err(HubError::cache(&self.root))?;
        // Without locks, the worst is that a revision is forgotten, and looked up again.
        let _lock = File::create(self.root.join(LOCK)).inspect(|file| _ = lock(file));
        let mut revisions = self.revisions();
        let commits = revisions.entry(revision.to_owned()).or_default();
        if !(listing.is_partial && commits.contains(&listing.commit)) {
            commits.retain(|commit| *commit != listing.commit);
            commits.insert(if listing.is_partial { commits.len() } else { 0 }, listing.commit.clone());
        }
        // This goes first, or the listing might be taken for one of the main branch.
        write_json(&self.root.join(REVISIONS), &json!(revisions))?;
        if listing.is_partial && self.listing(&listing.commit).is_some_and(|old| !old.is_partial) {
            return Ok(());
        }
        write_json(&self.path(&listing.commit, "json"), &listing.to_json())
    }

    /// Deletes all that there is of a commit, and returns the bytes that this freed.
    pub(super) fn remove(&self, cache: &Path, commit: &str) -> Result<u64, HubError> {
        let remove = |path: PathBuf| remove_within(cache, &path);
        let parts = ["", "partial", "converted", "json"].map(|extension| self.path(commit, extension));
        let mut freed = parts.into_iter().map(remove).sum::<Result<u64, _>>()?;
        if self.listings().is_empty() {
            freed += remove(self.root.join(REVISIONS))? + remove(self.root.join(LOCK))?;
            // The repository's folder and its owner's go only if they are empty.
            _ = self.root.ancestors().take(2).try_for_each(fs::remove_dir);
        }
        Ok(freed)
    }

    fn listing(&self, commit: &str) -> Option<Listing> {
        let bytes = fs::read(self.path(commit, "json")).ok()?;
        Listing::from_json(&serde_json::from_slice(&bytes).ok()?).filter(|listing| listing.commit == commit)
    }

    fn revisions(&self) -> BTreeMap<String, Vec<String>> {
        match fs::read(self.root.join(REVISIONS)) {
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
            // Releases that kept no such file knew only the main branch.
            Err(_) => {
                [(MAIN.into(), self.listings().into_iter().map(|listing| listing.commit).collect())].into()
            }
        }
    }
}

fn write_json(path: &Path, value: &Value) -> Result<(), HubError> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(value.to_string().as_bytes()).map_err(HubError::cache(path))?;
    Ok(file.commit()?)
}
