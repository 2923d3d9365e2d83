//! Gets a model ahead of its use, at the newest commit of its revision.

use std::path::{Path, PathBuf};

use super::cache::Conversion;
use super::candidates::SAFETENSORS;
use super::inventory::Group;
use super::locate::{Located, Purpose, locate};
use super::{ImportError, ImportOptions, Removed};

/// What [`pull`] did.
#[derive(Debug)]
pub struct Pulled {
    /// What `resolve_model` now gives for the model.
    pub path: PathBuf,
    /// The download that the model was converted from, if that was deleted.
    pub removed: Removed,
}

/// As `resolve_model`, but asks the hub even for a model that is in the cache, and fails rather than use an
/// outdated conversion. Downloaded safetensors are deleted once converted, unless they are to be kept.
pub fn pull(model: &Path, keeps_download: bool, options: &ImportOptions<'_>) -> Result<Pulled, ImportError> {
    let path = match locate(model, Purpose::Pull, options)? {
        Located::Gguf(path) | Located::Bundle(path) => path,
        Located::Checkpoint { folder, name, recipe } => {
            let conversion = Conversion::of_folder(&folder, &name, recipe, options)?;
            conversion.discard_if_damaged(options);
            conversion.make(&folder, options)?
        }
    };
    // Its source must outlast a conversion that does not open.
    super::open(&path)?;
    let mut removed = Removed::default();
    if let Some(cache) = options.cache.as_deref().filter(|_| !keeps_download) {
        let is_source = |group: &Group| {
            group.snapshot.as_ref().is_some_and(|snapshot| path.starts_with(snapshot.converted_folder()))
        };
        if let Some(group) = Group::all(cache).into_iter().find(is_source) {
            removed.take(cache, &group, &|model| model.kind == SAFETENSORS)?;
        }
    }
    Ok(Pulled { path, removed })
}
