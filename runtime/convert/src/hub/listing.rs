//! The files of a repository at one commit.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::HubError;
use super::client::{Client, header, join};
use super::retry::Retries;

const MAX_PAGE_BYTES: u64 = 64 << 20;
const MAX_PAGES: usize = 100;
const PARTIAL: &str = "quernel_partial";

pub(super) struct Listing {
    /// Safe as a file name.
    pub commit: String,
    /// By the names that the hub gave, which are not to be trusted.
    pub files: BTreeMap<String, Expected>,
    /// Whether these are only the files that Hugging Face's own cache had.
    pub is_partial: bool,
}

/// What a download must turn out to be, as far as the hub says.
pub(super) struct Expected {
    pub size: Option<u64>,
    pub sha256: Option<String>,
}

impl Expected {
    /// Whether `path` is a file of the right size.
    pub fn fits(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && self.size.is_none_or(|size| size == file.len()))
    }

    /// Whether `file` has the listed SHA-256, or none is listed.
    pub fn has_checksum_of(&self, file: &mut File) -> io::Result<bool> {
        let Some(expected) = &self.sha256 else { return Ok(true) };
        let mut hasher = Sha256::new();
        file.rewind()?;
        io::copy(&mut io::BufReader::with_capacity(1 << 18, file), &mut hasher)?;
        Ok(format!("{:x}", hasher.finalize()) == *expected)
    }
}

impl Listing {
    /// Asks the hub for the client's revision.
    pub fn fetch(client: &Client, retries: &mut Retries<'_>) -> Result<Self, HubError> {
        let (info, _) = retries.run(|| page(client, &client.listing_url()))?;
        let mut listing =
            Self::from_json(&info).ok_or_else(|| client.malformed("it is not a model's listing"))?;
        // Some mirrors leave out sizes and checksums here. Most of those have them in the tree.
        if listing.files.values().any(|file| file.size.is_none()) {
            match listing.add_tree(client, retries) {
                Ok(()) | Err(HubError::NotFound { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(listing)
    }

    fn add_tree(&mut self, client: &Client, retries: &mut Retries<'_>) -> Result<(), HubError> {
        let mut url = client.api_url(&format!("/tree/{}?recursive=true", self.commit));
        for _ in 0..MAX_PAGES {
            let (entries, next) = retries.run(|| page(client, &url))?;
            let files = entries.as_array().into_iter().flatten().filter(|entry| entry["type"] == "file");
            self.files.extend(files.filter_map(|entry| file(entry, "path", "oid")));
            match next {
                Some(next) => url = next,
                None => return Ok(()),
            }
        }
        Err(client.malformed(format!("its listing has more than {MAX_PAGES} pages")))
    }

    /// Reads the hub's description of a model, or what [`Self::to_json`] kept of it.
    pub fn from_json(info: &Value) -> Option<Self> {
        let commit = info["sha"].as_str().filter(|id| is_commit(id))?.to_owned();
        let files = info["siblings"].as_array()?.iter().map(|entry| file(entry, "rfilename", "sha256"));
        Some(Self { commit, files: files.collect::<Option<_>>()?, is_partial: info[PARTIAL] == true })
    }

    pub fn to_json(&self) -> Value {
        let entry = |(name, file): (&String, &Expected)| json!({ "rfilename": name, "size": file.size, "lfs": { "sha256": file.sha256 } });
        let files: Value = self.files.iter().map(entry).collect();
        json!({ "sha": self.commit, "siblings": files, PARTIAL: self.is_partial })
    }
}

/// Whether `id` can be a commit's, and so is safe as a file name.
pub(super) fn is_commit(id: &str) -> bool {
    (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Whether `revision` is the commit's id, or enough of its start.
pub(super) fn abbreviates(revision: &str, commit: &str) -> bool {
    revision == commit || revision.len() >= 7 && commit.starts_with(revision)
}

fn file(entry: &Value, name_key: &str, checksum_key: &str) -> Option<(String, Expected)> {
    // A gated repository shows asterisks for its checksums until access is granted.
    let is_checksum = |text: &&str| text.len() == 64 && text.bytes().all(|b| b.is_ascii_hexdigit());
    let sha256 = entry["lfs"][checksum_key].as_str().filter(is_checksum).map(str::to_lowercase);
    Some((entry[name_key].as_str()?.to_owned(), Expected { size: entry["size"].as_u64(), sha256 }))
}

/// One JSON answer, and the address of the next page if there is one.
fn page(client: &Client, url: &str) -> Result<(Value, Option<String>), HubError> {
    let mut response = client.get(url, 0, client.repo())?;
    let next = header(&response, "link")
        .and_then(|links| links.split(',').find(|link| link.contains("rel=\"next\"")))
        .and_then(|link| Some(join(url, link.split_once('<')?.1.split_once('>')?.0)));
    let body = response.body_mut().with_config().limit(MAX_PAGE_BYTES).read_to_vec();
    let value = serde_json::from_slice(&body.map_err(|error| client.interrupted(error))?);
    Ok((value.map_err(|_| client.intercepted("its listing"))?, next))
}
