//! What the cache holds, model by model.

use std::fs;
use std::path::{Path, PathBuf};

use super::cache::{Kept, REVISION, SOURCE, kept_in};
use super::candidates::SAFETENSORS;
use super::choose;
use super::commit::former_home;
use super::gguf_names::{self, Gguf};
use super::{ImportError, ImportOptions, weights};
use crate::disk::{files_under, names_in, safe_join};
use crate::hub::{Snapshot, Store};

/// A model in the cache.
#[derive(Debug)]
pub struct CachedModel {
    /// What runs or removes it. Pass it through `printable` for a terminal.
    pub name: String,
    /// The size of its files.
    pub bytes: u64,
    /// How it came to be there.
    pub condition: Condition,
    /// What follows the colon in the name.
    pub(super) kind: String,
    /// In order, so that the first of a whole model opens it.
    pub(super) files: Vec<PathBuf>,
}

/// What a [`CachedModel`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// A whole download.
    Downloaded,
    /// A download that was begun.
    Incomplete,
    /// A conversion.
    Converted,
    /// A conversion by another converter, which will be made again if it can be.
    Outdated,
}

/// The models in the cache, by name.
pub fn cached_models(options: &ImportOptions<'_>) -> Result<Vec<CachedModel>, ImportError> {
    let cache = options.cache_folder()?;
    let mut models: Vec<_> = Group::all(cache).iter().flat_map(Group::models).collect();
    models.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(models)
}

/// The models that have one source: a commit, or a local folder.
pub(super) struct Group {
    pub snapshot: Option<Snapshot>,
    /// Its folder in `converted`, which may not exist.
    pub home: PathBuf,
}

impl Group {
    pub fn all(cache: &Path) -> Vec<Self> {
        let mut groups: Vec<_> =
            Store::all(cache).iter().flat_map(|store| Self::of_revision(cache, store, None)).collect();
        for name in names_in(&cache.join("converted")) {
            let home = cache.join("converted").join(name);
            if groups.iter().all(|group| group.home != home) {
                groups.push(Self { snapshot: None, home });
            }
        }
        groups
    }

    /// With no revision, of all.
    pub fn of_revision(cache: &Path, store: &Store, revision: Option<&str>) -> Vec<Self> {
        let group = |snapshot| Self { home: former_home(cache, &snapshot), snapshot: Some(snapshot) };
        Snapshot::cached(store, revision).into_iter().map(group).collect()
    }

    pub fn models(&self) -> Vec<CachedModel> {
        let Some(snapshot) = &self.snapshot else {
            let folder = fs::read_to_string(self.home.join(SOURCE)).ok();
            return kept_in(&self.home).into_iter().map(|kept| converted(folder.as_deref(), kept)).collect();
        };
        let (id, names) = (snapshot.id(), snapshot.names());
        let conversions = kept_in(&snapshot.converted_folder()).into_iter().chain(kept_in(&self.home));
        let conversions: Vec<_> = conversions.map(|kept| converted(Some(&id), kept)).collect();
        let mut models = Vec::new();
        for model in gguf_names::gguf_files(&names) {
            // A shard that the listing lacks is needed all the same.
            let missing = model.missing_shard();
            let needed: Vec<_> = model.files.iter().copied().chain(missing.as_deref()).collect();
            models.extend(downloaded(snapshot, &id, &needed, || shortest_name(&model, &names, &conversions)));
        }
        let needed = weights::file_names(&snapshot.own_folder(), &names).unwrap_or_default();
        let is_weights = |name: &&str| {
            name.ends_with(".safetensors") && (needed.contains(*name) || !on_disk(snapshot, name).is_empty())
        };
        let unlisted = needed.iter().filter(|name| names.binary_search(name).is_err()).map(String::as_str);
        let weights: Vec<_> = names.iter().map(String::as_str).filter(is_weights).chain(unlisted).collect();
        models.extend(downloaded(snapshot, &id, &weights, || SAFETENSORS.into()));
        models.extend(conversions);
        if models.is_empty() {
            // The descriptions of a checkpoint that was refused, for one.
            let folders = [snapshot.own_folder(), snapshot.partial_folder(), snapshot.converted_folder()];
            let bytes = folders.iter().flat_map(|folder| files_under(folder)).map(|(_, size)| size).sum();
            let (kind, files) = Default::default();
            models.extend((bytes > 0).then_some(CachedModel {
                name: id,
                bytes,
                condition: Condition::Incomplete,
                kind,
                files,
            }));
        }
        models
    }
}

impl CachedModel {
    fn new(name: String, kind: String, condition: Condition, files: Vec<PathBuf>) -> Self {
        let bytes = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
        Self { name, bytes, condition, kind, files }
    }
}

/// Releases did not note the `source` of a folder's conversion, which then goes by its own path.
fn converted(source: Option<&str>, kept: Kept) -> CachedModel {
    let kind = kept.variant.rsplit('-').next().unwrap_or_default().to_owned();
    let name =
        source.map_or_else(|| kept.path.to_string_lossy().into_owned(), |source| format!("{source}:{kind}"));
    let condition = if kept.revision == REVISION { Condition::Converted } else { Condition::Outdated };
    CachedModel::new(name, kind, condition, vec![kept.path])
}

fn downloaded(
    snapshot: &Snapshot,
    id: &str,
    names: &[&str],
    kind: impl Fn() -> String,
) -> Option<CachedModel> {
    let files: Vec<_> = names.iter().flat_map(|name| on_disk(snapshot, name)).collect();
    let is_whole = names.iter().all(|name| snapshot.holds(name));
    let condition = if is_whole { Condition::Downloaded } else { Condition::Incomplete };
    let kind = (!files.is_empty()).then(kind)?;
    Some(CachedModel::new(format!("{id}:{kind}"), kind, condition, files))
}

/// What there is of a listed file, whole or not.
fn on_disk(snapshot: &Snapshot, name: &str) -> Vec<PathBuf> {
    let paths = [snapshot.own_folder(), snapshot.partial_folder()].map(|folder| safe_join(&folder, name));
    paths.into_iter().flatten().filter(|path| path.symlink_metadata().is_ok()).collect()
}

/// The type if that means this model and none of the `conversions`, or else the file's name.
fn shortest_name(model: &Gguf<'_>, names: &[String], conversions: &[CachedModel]) -> String {
    let means_it = |label: &String| {
        meant_by(label, names).as_deref() == Some(model.files[0])
            && !conversions.iter().any(|other| other.kind.eq_ignore_ascii_case(label))
    };
    model.label().filter(means_it).unwrap_or_else(|| model.files[0].to_owned())
}

/// The first file of the GGUF model that would be run for a type or a name. A file's name must be whole.
pub(super) fn meant_by(wanted: &str, names: &[String]) -> Option<String> {
    let models = gguf_names::gguf_models(names, Some(wanted), false);
    let model = choose::choose(&models, Some(wanted), &[], "").ok()?;
    (!gguf_names::is_gguf(wanted) || model.has_file(wanted)).then(|| model.files[0].to_owned())
}
