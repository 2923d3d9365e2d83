//! What can go wrong with a file.

use core::fmt::Display;
#[cfg(feature = "std")]
use std::{io, path::Path};

use quernel_core::{TensorType, gguf};

use super::host::subject;
use super::{FilePath, ForeignFile};
#[cfg(feature = "std")]
use super::{ImportError, TextError};
use crate::prelude::*;
use crate::printable::quoted;
#[cfg(feature = "std")]
use crate::printable::shown;

const DAMAGED: &str = "download or convert it again";

/// Why a file could not be read or written. A `path` is `None` for a file that was not opened by name.
///
/// Messages escape what they quote from a file; the fields hold it as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum FileError {
    /// The operating system refused to read.
    #[cfg(feature = "std")]
    #[error("cannot read {}: {error}", subject(path))]
    Read { path: Option<FilePath>, error: io::Error },
    /// The operating system refused to write.
    #[cfg(feature = "std")]
    #[error("cannot write {}: {error}", shown(path))]
    Write { path: FilePath, error: io::Error },
    /// The file is something other than a language model in GGUF.
    #[error("{} is {kind}", subject(path))]
    Foreign { path: Option<FilePath>, kind: ForeignFile },
    /// The file ends too early. If its header is cut, `needed` is a lower bound.
    #[error(
        "{} is truncated: it needs at least {needed} bytes and has {present}; download or copy it again",
        subject(path)
    )]
    Truncated { path: Option<FilePath>, needed: u64, present: u64 },
    /// The header breaks a rule of GGUF or a limit, in the key or tensor called `name`.
    #[error("{} is damaged{}: {error}; {DAMAGED}", subject(path), within(name))]
    Malformed { path: Option<FilePath>, name: Option<String>, error: Box<gguf::Error> },
    /// A key occurs twice.
    #[error("{} is damaged: the key {} is repeated; {DAMAGED}", subject(path), quoted(key))]
    RepeatedKey { path: Option<FilePath>, key: String },
    /// Two tensors have one name.
    #[error("{} is damaged: the tensor {} is repeated; {DAMAGED}", subject(path), quoted(name))]
    RepeatedTensor { path: Option<FilePath>, name: String },
    /// Two tensors share bytes.
    #[error(
        "{} is damaged: the tensors {} and {} overlap; {DAMAGED}",
        subject(path),
        quoted(first),
        quoted(second)
    )]
    OverlappingTensors { path: Option<FilePath>, first: String, second: String },
    /// The file is one shard of a model, and there is no telling where the others are.
    #[error(
        "{} is one of {count} shards; keep them in one folder, with names that end like \
         -00001-of-{count:05}.gguf, and open one by its path; or join them with `llama-gguf-split --merge`",
        subject(path)
    )]
    LoneShard { path: Option<FilePath>, count: usize },
    /// A shard is not beside the others. Shards are numbered from 1.
    #[cfg(feature = "std")]
    #[error("shard {number} of {count} is missing: put it at {}", shown(path))]
    MissingShard { path: FilePath, number: usize, count: usize },
    /// A shard does not belong with the others.
    #[cfg(feature = "std")]
    #[error("{} does not belong with the other shards: {reason}; download them again", shown(path))]
    ForeignShard { path: FilePath, reason: String },
    /// A key that is needed is absent.
    #[error("the model lacks the key {}; convert it again with a current converter", quoted(key))]
    MissingKey { key: String },
    /// A key has the wrong type, length or range.
    #[error("the key {} should be {expected}, but is {found}; the model file is faulty", quoted(key))]
    WrongValue { key: String, expected: String, found: String },
    /// Tensors have types that cannot be used: `unknown` by id, `unsupported` by name.
    #[error(
        "the model has tensors of {}; choose a file in the supported types: {}",
        describe_types(unknown, unsupported),
        list(supported)
    )]
    TensorTypes { unknown: Vec<u32>, unsupported: Vec<TensorType>, supported: Vec<TensorType> },
    /// A `.weights` file, or a CQ tensor of a container, is damaged or in a form that is not known.
    #[error("{} cannot be used{}: {error}; {DAMAGED}", subject(path), within(tensor))]
    Cq { path: Option<FilePath>, tensor: Option<String>, error: quernel_core::cq::FileError },
    /// The file is a CQ container from a later release.
    #[error(
        "the model is in version {version} of the CQ container, which this release cannot read; update quernel"
    )]
    CqVersion { version: u32 },
    /// A Cactus bundle is incomplete, or does not describe a model that is supported.
    #[cfg(feature = "std")]
    #[error(transparent)]
    Bundle(Box<ImportError>),
    /// Writing the output would replace an input.
    #[cfg(feature = "std")]
    #[error("the output {} is also an input; choose another path", shown(path))]
    OutputIsInput { path: FilePath },
    /// A name from a listing, index or manifest is not a plain path within its folder.
    #[error("the file name {} is refused: it is not a plain path within its folder", quoted(name))]
    UnsafeName { name: String },
    /// The file does not hold text.
    #[cfg(feature = "std")]
    #[error("cannot read {} as text: {error}", shown(path))]
    Text { path: FilePath, error: TextError },
}

#[cfg(feature = "std")]
#[doc(hidden)]
impl FileError {
    pub fn read(path: &Path, error: io::Error) -> Self {
        Self::Read { path: Some(path.into()), error }
    }

    pub fn write(path: &Path, error: io::Error) -> Self {
        Self::Write { path: path.into(), error }
    }
}

fn within(name: &Option<String>) -> String {
    name.as_deref().map(|name| format!(" in {}", quoted(name))).unwrap_or_default()
}

fn describe_types(unknown: &[u32], unsupported: &[TensorType]) -> String {
    let unknown = (!unknown.is_empty()).then(|| format!("unknown type ids ({})", list(unknown)));
    let unsupported = (!unsupported.is_empty()).then(|| format!("unsupported types ({})", list(unsupported)));
    unknown.into_iter().chain(unsupported).collect::<Vec<_>>().join(" and ")
}

fn list(items: &[impl Display]) -> String {
    const MOST: usize = 64;
    let mut names: Vec<String> = items.iter().take(MOST).map(ToString::to_string).collect();
    if items.len() > MOST {
        names.push(format!("and {} more", items.len() - MOST));
    }
    names.join(", ")
}
