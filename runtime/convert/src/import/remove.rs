//! Deletes models from the cache, and nothing that is anywhere else.

use std::path::Path;

use super::cache::home_of;
use super::inventory::{CachedModel, Group, meant_by};
use super::locate::{folder_and_type, last_part};
use super::{ImportError, ImportOptions};
use crate::disk::{remove_within, resolved, safe_join};
use crate::hub::{Address, Store};

/// What [`remove`] deleted.
#[derive(Debug, Default)]
pub struct Removed {
    /// The models that are gone.
    pub models: Vec<CachedModel>,
    /// The bytes that the disk got back. A file that is linked elsewhere too gives none.
    pub freed: u64,
}

/// Deletes what the cache has of `model`: an id or an address, a folder that was converted, or a file in the
/// cache. With no type named, that is every type, and with no revision either, every revision.
pub fn remove(model: &Path, options: &ImportOptions<'_>) -> Result<Removed, ImportError> {
    let cache = options.cache_folder()?;
    let mut removed = Removed::default();
    let (text, path) = (model.to_string_lossy(), resolved(model));
    if model.is_file() {
        for group in Group::all(cache) {
            // Only the folder is resolved: a file in the cache may be a link to one that is not.
            let place = |file: &Path| Some(resolved(file.parent()?).join(file.file_name()?));
            let named = place(&std::path::absolute(model).unwrap_or_default());
            removed.take(cache, &group, &|model| model.files.iter().any(|file| place(file) == named))?;
        }
        return Ok(removed);
    }

    let (folder, wanted) = match folder_and_type(&text) {
        Some((folder, wanted)) if !model.exists() => (resolved(Path::new(folder)), Some(wanted)),
        _ => (path, None),
    };
    let group = Group { snapshot: None, home: home_of(cache, &folder, &last_part(&folder)) };
    removed
        .take(cache, &group, &|model| wanted.is_none_or(|wanted| model.kind.eq_ignore_ascii_case(wanted)))?;
    // As when a model is run, a folder comes before an id of the same spelling.
    if folder.is_dir() || !removed.models.is_empty() {
        return Ok(removed);
    }

    let Ok(address) = Address::parse(&text, &options.hub.endpoint) else { return Ok(removed) };
    let wanted = address.wanted.as_deref().or(address.path.as_deref());
    let revision = wanted.map(|_| address.revision()).or(address.revision.as_deref());
    let mut groups = Group::of_revision(cache, &Store::of(cache, &address.repo)?, revision);
    if revision.is_some() {
        // The commits that it stood for earlier are listed under other names.
        groups.truncate(1);
    }
    for group in groups {
        let is_listed =
            |wanted: &str| group.models().iter().any(|model| model.kind.eq_ignore_ascii_case(wanted));
        let file = group.snapshot.as_ref().zip(wanted.filter(|wanted| !is_listed(wanted))).and_then(
            |(snapshot, wanted)| {
                let name = meant_by(wanted, &snapshot.names())?;
                Some(
                    [snapshot.own_folder(), snapshot.partial_folder()]
                        .map(|folder| safe_join(&folder, &name).ok()),
                )
            },
        );
        removed.take(cache, &group, &|model| {
            wanted.is_none_or(|wanted| model.kind.eq_ignore_ascii_case(wanted))
                || file.iter().flatten().flatten().any(|file| model.files.contains(file))
        })?;
        // A commit of which nothing was fetched has no model to take its listing along.
        if let (Some(snapshot), None) = (&group.snapshot, wanted) {
            removed.freed += snapshot.remove(cache)?;
        }
    }
    Ok(removed)
}

impl Removed {
    /// Deletes some models of a group, and with the last one all that they shared.
    pub(super) fn take(
        &mut self,
        cache: &Path,
        group: &Group,
        is_meant: &dyn Fn(&CachedModel) -> bool,
    ) -> Result<(), ImportError> {
        let (meant, others): (Vec<_>, Vec<_>) = group.models().into_iter().partition(is_meant);
        for file in meant.iter().flat_map(|model| &model.files) {
            self.freed += remove_within(cache, file)?;
        }
        if others.is_empty() && !meant.is_empty() {
            self.freed += remove_within(cache, &group.home)?;
            if let Some(snapshot) = &group.snapshot {
                self.freed += snapshot.remove(cache)?;
            }
        }
        self.models.extend(meant);
        Ok(())
    }
}
