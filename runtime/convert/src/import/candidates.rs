//! Which of a commit's files an address leaves to choose from.

use std::collections::HashSet;

use super::ImportError;
use super::gguf_names::{Gguf, gguf_files, is_gguf};
use crate::hub::{Address, Snapshot};

/// In place of a type, this means a repository's checkpoint.
pub(super) const SAFETENSORS: &str = "safetensors";

/// The safetensors file that the address shows.
pub(super) fn named_weights(address: &Address) -> Option<&str> {
    address.path.as_deref().filter(|path| path.ends_with(".safetensors"))
}

/// The names to choose from, and the type or file that is asked for.
pub(super) fn candidates<'a>(
    address: &'a Address,
    snapshot: &Snapshot,
) -> Result<(Vec<String>, Option<&'a str>), ImportError> {
    let path = address.path.as_deref().unwrap_or_default();
    let mut wanted = if is_gguf(path) { Some(path) } else { address.wanted.as_deref() };
    let (all, mut names) = (snapshot.names(), snapshot.names());
    if snapshot.is_partial() {
        // With the other files unknown, only the repository's name can show that a word is the model's own.
        let repository = address.repo.rsplit('/').next().unwrap_or_default();
        let is_unfit = |model: &Gguf| {
            model.missing_shard().is_some()
                || model.has_hint_beyond(repository) && !wanted.is_some_and(|name| model.is_asked_for(name))
        };
        let unfit: HashSet<_> =
            gguf_files(&all).into_iter().filter(is_unfit).flat_map(|model| model.files).collect();
        names.retain(|name| !unfit.contains(name.as_str()));
    }
    let (is_file, names_weights) = (names.iter().any(|name| name == path), named_weights(address).is_some());
    if !is_file && (is_gguf(path) || names_weights) {
        return Err(ImportError::NotFound { path: format!("{}/{path}", address.repo).into() });
    }
    if is_gguf(path) {
        return Ok((names, wanted));
    }
    if wanted.take_if(|wanted| wanted.eq_ignore_ascii_case(SAFETENSORS)).is_some() || names_weights {
        names.retain(|name| !is_gguf(name));
    }
    // Any other file stands for its folder.
    let folder = if is_file { path.rsplit_once('/').unwrap_or_default().0 } else { path };
    if !folder.is_empty() {
        names.retain(|name| name.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')));
    }
    Ok((names, wanted))
}
