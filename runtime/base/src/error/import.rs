//! What can go wrong in getting a model.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::{FileError, HubError, QuantizeError, UnknownRecipe};
use crate::prelude::*;
use crate::printable::{printable, quoted, shown};

/// Why a model could not be found, downloaded or converted. A `place` is a folder or a hub id.
///
/// Messages escape what they quote from a file; the fields hold it as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum ImportError {
    /// Nothing is at a path.
    #[error(
        "{} is missing: no such file or folder; name a GGUF file, a model folder, or a hub id such as \
         hf.co/owner/repo",
        shown(path)
    )]
    NotFound { path: PathBuf },
    /// A hub id was given to a build without the feature `hub`.
    #[error("{repo} is not a local path, and this build cannot download; enable the feature `hub`")]
    HubDisabled { repo: String },
    /// There is nowhere to keep a download or a conversion.
    #[error("there is no folder for the model cache; set QUERNEL_CACHE or `ImportOptions::cache`")]
    NoCache,
    /// A folder or repository holds no weights.
    #[error(
        "{} holds no model; it needs a .gguf file, or .safetensors with config.json and tokenizer.json",
        printable(place)
    )]
    NoModel { place: String },
    /// The only weights are PyTorch's.
    #[error(
        "{} has its weights only as PyTorch pickle files, such as {}, which can run code and are not read; \
         get the model as safetensors or GGUF",
        printable(place),
        quoted(file)
    )]
    Pickle { place: String, file: String },
    /// No GGUF file has the type that was asked for.
    #[error("{} has no GGUF file of type {}; it has {}", printable(place), quoted(wanted), list(available))]
    NoSuchType { place: String, wanted: String, available: Vec<String> },
    /// Several GGUF files fit.
    #[error(
        "{0} has several models: {1}; choose one, as {0}:TYPE or {0}:FILE",
        printable(place),
        list(files)
    )]
    Ambiguous { place: String, files: Vec<String> },
    /// A checkpoint lacks a file.
    #[error("{} is missing; the model cannot be converted without it", shown(path))]
    MissingFile { path: PathBuf },
    /// A file of a checkpoint is damaged, or contradicts another.
    #[error("{} is faulty: {}; download or save the model again", shown(path), printable(reason))]
    Invalid { path: PathBuf, reason: String },
    /// A checkpoint needs something that is not implemented.
    #[error("{}: {} is not supported (supported: {supported})", shown(path), printable(what))]
    Unsupported { path: PathBuf, what: String, supported: String },
    /// Safetensors cannot be converted to the type that was asked for.
    #[error(transparent)]
    Recipe(#[from] UnknownRecipe),
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The weights could not be encoded.
    #[error(transparent)]
    Quantize(Box<QuantizeError>),
    /// A download failed.
    #[error(transparent)]
    Hub(HubError),
    /// The progress callback asked to stop. A download resumes next time.
    #[error("cancelled before the model was ready")]
    Cancelled,
}

#[doc(hidden)]
impl ImportError {
    pub fn invalid(path: &Path, reason: impl Display) -> Self {
        Self::Invalid { path: path.into(), reason: brief(reason) }
    }

    pub fn unsupported(path: &Path, what: impl Display, supported: impl Display) -> Self {
        Self::Unsupported { path: path.into(), what: brief(what), supported: supported.to_string() }
    }
}

impl From<QuantizeError> for ImportError {
    fn from(error: QuantizeError) -> Self {
        match error {
            QuantizeError::Cancelled => Self::Cancelled,
            QuantizeError::File(error) => Self::File(error),
            error => Self::Quantize(error.into()),
        }
    }
}

impl From<HubError> for ImportError {
    fn from(error: HubError) -> Self {
        match error {
            HubError::Cancelled => Self::Cancelled,
            HubError::File(error) => Self::File(*error),
            error => Self::Hub(error),
        }
    }
}

/// Cuts a phrase that a file has made very long.
fn brief(phrase: impl Display) -> String {
    let phrase = phrase.to_string();
    phrase.char_indices().nth(400).map_or(phrase.clone(), |(end, _)| format!("{}...", &phrase[..end]))
}

fn list(names: &[String]) -> String {
    const MOST: usize = 48;
    let shown: Vec<_> = names.iter().take(MOST).map(|name| quoted(name)).collect();
    shown.join(", ") + if names.len() > MOST { " and more" } else { "" }
}
