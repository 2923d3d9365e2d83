//! A repository at one commit, and its folder in the cache.

use std::cmp::Reverse;
use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::client::Client;
use super::download::Download;
use super::listing::{Expected, Listing};
use super::{HubError, HubSettings};
use crate::disk::{AtomicFile, safe_join};

pub(crate) struct Snapshot {
    repo: String,
    /// The repository's folder in the cache.
    root: PathBuf,
    listing: Listing,
    /// Absent if the listing came from the cache: such a snapshot downloads nothing.
    client: Option<Client>,
    /// This snapshot in the cache of Hugging Face's tools.
    shared: Option<PathBuf>,
}

impl Snapshot {
    /// The commits that the cache knows, newest first.
    pub fn cached(cache: &Path, repo: &str) -> Result<Vec<Self>, HubError> {
        let root = safe_join(cache, repo)?;
        let read = |path: PathBuf| {
            let listing = Listing::from_json(&serde_json::from_slice(&fs::read(&path).ok()?).ok()?)?;
            Some((path.metadata().ok()?.modified().ok(), listing))
        };
        let paths = fs::read_dir(&root).into_iter().flatten().flatten().map(|entry| entry.path());
        let listings = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        let mut listings: Vec<_> = listings.filter_map(read).collect();
        listings.sort_by_key(|(modified, _)| Reverse(*modified));
        let snapshot = |(_, listing)| Self {
            repo: repo.into(),
            root: root.clone(),
            listing,
            client: None,
            shared: None,
        };
        Ok(listings.into_iter().map(snapshot).collect())
    }

    /// The head of the main branch.
    pub fn latest(cache: &Path, repo: &str, settings: &HubSettings) -> Result<Self, HubError> {
        if settings.offline {
            return Err(HubError::Offline { repo: repo.into() });
        }
        let root = safe_join(cache, repo)?;
        let client = Client::new(settings, repo)?;
        let listing = Listing::fetch(&client)?;
        let theirs = format!("models--{}", repo.replace('/', "--"));
        let shared =
            settings.shared_cache.as_ref().map(|c| c.join(theirs).join("snapshots").join(&listing.commit));
        Ok(Self { repo: repo.into(), root, listing, client: Some(client), shared })
    }

    pub fn names(&self) -> Vec<String> {
        self.listing.files.keys().cloned().collect()
    }

    /// Where the fetched files are.
    pub fn folder(&self) -> PathBuf {
        self.root.join(&self.listing.commit)
    }

    /// Whether the file is in the folder, at the size that is listed.
    pub fn holds(&self, name: &str) -> bool {
        let path = safe_join(&self.folder(), name).ok();
        path.zip(self.listing.files.get(name)).is_some_and(|(path, expected)| expected.fits(&path))
    }

    /// Puts a file in the folder unless it is there. `progress` takes the bytes present and the total.
    pub fn fetch(&self, name: &str, progress: &dyn Fn(u64, u64) -> ControlFlow<()>) -> Result<(), HubError> {
        let target = safe_join(&self.folder(), name)?;
        let Some(client) = &self.client else {
            return if self.holds(name) {
                Ok(())
            } else {
                Err(HubError::Offline { repo: self.repo.clone() })
            };
        };
        let expected = self.listing.files.get(name);
        let expected =
            expected.ok_or_else(|| HubError::MissingFile { repo: self.repo.clone(), name: name.into() })?;
        let partial = safe_join(&self.folder().with_extension("partial"), name)?;
        for folder in [&target, &partial].into_iter().filter_map(|path| path.parent()) {
            fs::create_dir_all(folder).map_err(HubError::cache(folder))?;
        }
        self.save_listing()?;
        if self.holds(name) || self.link_shared(name, expected, &target).is_some() {
            return Ok(());
        }
        let url = client.file_url(&self.listing.commit, name);
        Download { client, name, url, expected, partial, target, progress }.run()
    }

    fn save_listing(&self) -> Result<(), HubError> {
        let path = self.folder().with_extension("json");
        let mut file = AtomicFile::create(&path)?;
        file.write_all(self.listing.to_json().to_string().as_bytes()).map_err(HubError::cache(&path))?;
        Ok(file.commit()?)
    }

    fn link_shared(&self, name: &str, expected: &Expected, target: &Path) -> Option<()> {
        let blob = safe_join(self.shared.as_ref()?, name).ok()?.canonicalize().ok()?;
        let is_sound =
            expected.fits(&blob) && expected.has_checksum_of(&mut fs::File::open(&blob).ok()?).ok()?;
        is_sound.then(|| fs::hard_link(blob, target).ok())?
    }
}
