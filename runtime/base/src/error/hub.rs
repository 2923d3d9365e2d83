//! What can go wrong with a download.

use std::io;
use std::path::Path;

use super::FileError;
use crate::prelude::*;
use crate::printable::quoted;

/// Why a model could not be had from the hub.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum HubError {
    /// The endpoint or the token is malformed.
    #[error("{variable} is not usable: {reason}")]
    Setting { variable: &'static str, reason: String },
    /// The model is not in the cache, and the network may not be used.
    #[error(
        "{repo} is not in the cache, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE forbids downloading it; \
         unset that to download it once"
    )]
    Offline { repo: String },
    /// The hub could not be reached, or stopped answering.
    #[error(
        "cannot download from {host}: {reason}; check the connection, any proxy and HF_ENDPOINT, \
         then run again to resume"
    )]
    Unreachable { host: String, reason: String },
    /// The hub knows no such repository, or hides it.
    #[error(
        "{repo} is not a local path, and the hub has no such model; check the spelling, \
         or set HF_TOKEN if it is private"
    )]
    NotFound { repo: String },
    /// The repository's terms must be accepted first.
    #[error("{repo} is gated: accept its terms at {page}, and set HF_TOKEN to a token of that account")]
    Gated { repo: String, page: String },
    /// The hub refused the request, or the token.
    #[error(
        "the hub refused access to {repo} (HTTP {status}); check the spelling, and that HF_TOKEN is valid and may read it"
    )]
    Denied { repo: String, status: u16 },
    /// A shard index names a file that the repository lacks.
    #[error("{repo} lacks its file {}; its upload is incomplete, so choose another repository", quoted(name))]
    MissingFile { repo: String, name: String },
    /// Any other unsuccessful answer.
    #[error("{host} answered HTTP {status} when asked for {what}; try again later")]
    Status { host: String, status: u16, what: String },
    /// An answer that a hub would not give.
    #[error("the hub's answer for {repo} is not usable: {reason}; check HF_ENDPOINT")]
    Malformed { repo: String, reason: String },
    /// A download differs from its listing. It was discarded.
    #[error(
        "the download of {file} does not have the {property} that the hub lists, and was discarded; try again"
    )]
    Corrupt { file: String, property: &'static str },
    /// The cache could not be written, or a name would lead out of it.
    #[error(transparent)]
    File(Box<FileError>),
    /// The progress callback asked to stop.
    #[error("the download was cancelled; run again to resume it")]
    Cancelled,
    /// An address is not that of a model on the hub. No request was made.
    #[error(
        "{} {reason}; name a model as owner/repo[@REVISION][:TYPE], or by the address of its page or file \
         on the hub",
        quoted(address)
    )]
    Address { address: String, reason: &'static str },
    /// The repository has no such branch, tag or commit.
    #[error("{repo} has no branch, tag or commit {}; check the spelling", quoted(revision))]
    NoRevision { repo: String, revision: String },
    /// The hub asked for a longer wait than is granted, or kept asking.
    #[error("{host} is busy (HTTP {status}) and asks for a wait of {seconds} s; run again after that")]
    Busy { host: String, status: u16, seconds: u64 },
}

impl From<FileError> for HubError {
    fn from(error: FileError) -> Self {
        Self::File(error.into())
    }
}

#[doc(hidden)]
impl HubError {
    pub fn cache(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| FileError::write(path, error).into()
    }

    /// Whether the same request might succeed in a moment.
    pub fn is_passing(&self) -> bool {
        matches!(
            self,
            Self::Unreachable { .. } | Self::Busy { .. } | Self::Status { status: 408 | 429 | 500..=599, .. }
        )
    }
}
