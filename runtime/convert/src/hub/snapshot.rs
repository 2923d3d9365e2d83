//! A repository at one commit, and where its files come from.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::client::Client;
use super::download::Download;
use super::listing::{Expected, Listing};
use super::shared::Shared;
use super::{HubError, HubSettings, Report, Retries, Store, at_revision};
use crate::disk::safe_join;

pub(crate) struct Snapshot {
    store: Store,
    listing: Listing,
    source: Source,
}

enum Source {
    /// Only what the cache holds already.
    Cache,
    /// Only what Hugging Face's own cache holds, which is used where it is.
    Shared(Shared),
    Hub(Box<Client>, Option<Shared>),
}

impl Snapshot {
    /// The commits that the cache knows, of one revision or of all, newest first.
    pub fn cached(store: &Store, revision: Option<&str>) -> Vec<Self> {
        let listings = revision.map_or_else(|| store.listings(), |revision| store.listings_of(revision));
        let snapshot = |listing| Self { store: store.clone(), listing, source: Source::Cache };
        listings.into_iter().map(snapshot).collect()
    }

    /// The commit that Hugging Face's own cache has for a revision.
    pub fn shared(store: &Store, revision: &str, settings: &HubSettings) -> Option<Self> {
        let shared = Shared::of(&store.repo, settings)?;
        Some(Self {
            store: store.clone(),
            listing: shared.listing(revision)?,
            source: Source::Shared(shared),
        })
    }

    /// The commit that a revision stands for on the hub.
    pub fn latest(
        store: &Store,
        revision: &str,
        settings: &HubSettings,
        mut retries: Retries<'_>,
    ) -> Result<Self, HubError> {
        if settings.offline {
            return Err(HubError::Offline { repo: at_revision(&store.repo, revision) });
        }
        let client = Client::new(settings, &store.repo, revision)?;
        let listing = Listing::fetch(&client, &mut retries)?;
        let source = Source::Hub(client.into(), Shared::of(&store.repo, settings));
        Ok(Self { store: store.clone(), listing, source })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The shortest id that means this commit in the cache.
    pub fn id(&self) -> String {
        at_revision(&self.store.repo, &self.store.revision_of(&self.listing.commit))
    }

    pub fn names(&self) -> Vec<String> {
        self.listing.files.keys().cloned().collect()
    }

    /// Whether the repository may have more files than [`Self::names`].
    pub fn is_partial(&self) -> bool {
        self.listing.is_partial
    }

    pub fn can_download(&self) -> bool {
        matches!(self.source, Source::Hub(..))
    }

    /// Where the fetched files are.
    pub fn folder(&self) -> PathBuf {
        match &self.source {
            Source::Shared(shared) => shared.folder(&self.listing.commit),
            _ => self.own_folder(),
        }
    }

    /// Where downloads go.
    pub fn own_folder(&self) -> PathBuf {
        self.store.path(&self.listing.commit, "")
    }

    pub fn partial_folder(&self) -> PathBuf {
        self.store.path(&self.listing.commit, "partial")
    }

    pub fn converted_folder(&self) -> PathBuf {
        self.store.path(&self.listing.commit, "converted")
    }

    /// Whether the file is in the folder, at the size that is listed.
    pub fn holds(&self, name: &str) -> bool {
        let path = safe_join(&self.folder(), name).ok();
        path.zip(self.listing.files.get(name)).is_some_and(|(path, expected)| expected.fits(&path))
    }

    /// The SHA-256 that is listed, as it is for large files.
    pub fn checksum(&self, name: &str) -> Option<&str> {
        self.listing.files.get(name)?.sha256.as_deref()
    }

    /// Lets the cache find this commit as `revision` from now on.
    pub fn record(&self, revision: &str) -> Result<(), HubError> {
        match self.source {
            Source::Cache => Ok(()),
            _ => self.store.record(revision, &self.listing),
        }
    }

    /// Deletes the commit from `cache`, and returns the bytes that this freed.
    pub fn remove(&self, cache: &Path) -> Result<u64, HubError> {
        self.store.remove(cache, &self.listing.commit)
    }

    /// Puts a file in the folder unless it is there.
    pub fn fetch(&self, name: &str, report: Report<'_>) -> Result<(), HubError> {
        let (target, repo) = (safe_join(&self.folder(), name)?, self.store.repo.clone());
        if self.holds(name) {
            return Ok(());
        }
        let Source::Hub(client, shared) = &self.source else { return Err(HubError::Offline { repo }) };
        let expected = self.listing.files.get(name);
        let expected = expected.ok_or_else(|| HubError::MissingFile { repo, name: name.into() })?;
        let partial = safe_join(&self.partial_folder(), name)?;
        for folder in [&target, &partial].into_iter().filter_map(|path| path.parent()) {
            fs::create_dir_all(folder).map_err(HubError::cache(folder))?;
        }
        let theirs = shared.iter().flat_map(|shared| shared.places(&self.listing.commit, name, expected));
        let ours = self.in_other_commits(expected).into_iter().map(|copy| (copy, Owner::Us));
        let mut copies = theirs.map(|copy| (copy, Owner::HuggingFace)).chain(ours);
        if copies.any(|(copy, owner)| link_if_sound(&copy, owner, expected, &target).unwrap_or(false)) {
            return Ok(());
        }
        let url = client.file_url(&self.listing.commit, name);
        Download { client, name, url, expected, partial, target, report }.run()
    }

    /// Where the cache would have a file with this checksum.
    fn in_other_commits(&self, expected: &Expected) -> Vec<PathBuf> {
        let mut places = Vec::new();
        for Listing { commit, files, .. } in self.store.listings() {
            let same =
                files.iter().filter(|(_, file)| file.sha256.is_some() && file.sha256 == expected.sha256);
            places.extend(same.filter_map(|(name, _)| safe_join(&self.store.path(&commit, ""), name).ok()));
        }
        places
    }
}

/// Whose cache a file is in.
#[derive(Clone, Copy)]
enum Owner {
    Us,
    HuggingFace,
}

fn link_if_sound(copy: &Path, owner: Owner, expected: &Expected, target: &Path) -> io::Result<bool> {
    let copy = copy.canonicalize()?;
    if !expected.fits(&copy) || !expected.has_checksum_of(&mut fs::File::open(&copy)?)? {
        return Ok(false);
    }
    if !expected.fits(target) {
        // A damaged file, or a link whose file is gone.
        _ = fs::remove_file(target);
    }
    Ok(link(&copy, owner, target).is_ok() || expected.fits(target))
}

/// Hard links do not cross file systems. A symbolic one to a commit of ours would break when that is removed.
fn link(copy: &Path, owner: Owner, target: &Path) -> io::Result<()> {
    match (fs::hard_link(copy, target), owner) {
        #[cfg(unix)]
        (Err(_), Owner::HuggingFace) => std::os::unix::fs::symlink(copy, target),
        (linked, _) => linked,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_symbolic_link_leads_only_to_hugging_faces_cache() {
        // A folder cannot be hard-linked.
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("link");
        assert!(link(folder.path(), Owner::Us, &target).is_err());
        link(folder.path(), Owner::HuggingFace, &target).unwrap();
        assert!(target.is_symlink());
    }
}
