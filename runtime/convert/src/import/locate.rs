//! Tells what a `MODEL` argument names.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use quernel_base::error::{FileError, ForeignFile};
use quernel_base::printable::quoted;

use super::choose;
use super::gguf_names::{self, Gguf};
use super::{ImportError, ImportOptions, is_bundle, weights};
use crate::hub_names::{HUB_HOSTS, is_hub_name};
use crate::quantize::Recipe;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Run,
    Quantize,
    /// As to run, but the hub is asked first, and nothing outdated will do.
    #[cfg(feature = "hub")]
    Pull,
}

pub(super) enum Located {
    Gguf(PathBuf),
    Bundle(PathBuf),
    Checkpoint { folder: PathBuf, name: String, recipe: Recipe },
}

/// What is asked of a folder or a repository.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub place: &'a str,
    /// What followed the colon.
    pub wanted: Option<&'a str>,
    pub purpose: Purpose,
    pub is_local: bool,
}

pub(super) enum Selection<'a> {
    Gguf(Gguf<'a>),
    Checkpoint(Recipe),
}

pub(super) fn locate(
    model: &Path,
    purpose: Purpose,
    options: &ImportOptions<'_>,
) -> Result<Located, ImportError> {
    match model.metadata() {
        Ok(_) if is_bundle(model) => return Ok(Located::Bundle(model.into())),
        Ok(found) if found.is_dir() => return in_folder(model, None, purpose),
        Ok(_) => return Ok(Located::Gguf(model.into())),
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            return Err(FileError::read(model, error).into());
        }
        Err(_) => {}
    }
    let missing = || ImportError::NotFound { path: model.into() };
    let text = model.to_str().ok_or_else(missing)?;
    if let Some((folder, wanted)) = folder_and_type(text)
        && Path::new(folder).is_dir()
    {
        return in_folder(Path::new(folder), Some(wanted), purpose);
    }
    if !means_the_hub(text, |owner| Path::new(owner).is_dir()) {
        return Err(missing());
    }
    in_repository(text, purpose, options)
}

#[cfg(feature = "hub")]
use super::repository::in_repository;

#[cfg(not(feature = "hub"))]
fn in_repository(text: &str, _: Purpose, _: &ImportOptions<'_>) -> Result<Located, ImportError> {
    let repo = folder_and_type(text).map_or(text, |(repo, _)| repo);
    Err(ImportError::HubDisabled { repo: quernel_base::printable::printable(repo).to_string() })
}

/// Splits `folder:TYPE`, but not a drive's letter from its path.
pub(super) fn folder_and_type(text: &str) -> Option<(&str, &str)> {
    text.rsplit_once(':').filter(|(_, wanted)| !wanted.starts_with(['/', '\\']))
}

/// Whether `text` is an address, or an id that does not look more like a mistyped path.
fn means_the_hub(text: &str, is_folder: impl Fn(&str) -> bool) -> bool {
    let Some((owner, name)) = text.split_once('/') else { return false };
    let is_among = |names: &[&str], name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    if is_among(&HUB_HOSTS, owner) || is_among(&["hf:", "http:", "https:"], owner) && name.starts_with('/') {
        return true;
    }
    let name = name.split([':', '@']).next().unwrap_or(name);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_path = is_among(&["gguf", "safetensors", "bin", "json", "weights"], extension) || is_folder(owner);
    is_hub_name(owner) && is_hub_name(name) && !is_path
}

fn in_folder(folder: &Path, wanted: Option<&str>, purpose: Purpose) -> Result<Located, ImportError> {
    let names = file_names(folder)?;
    let request = Request { place: &folder.to_string_lossy(), wanted, purpose, is_local: true };
    Ok(match request.select(&names)? {
        Selection::Gguf(model) => Located::Gguf(folder.join(model.files[0])),
        Selection::Checkpoint(recipe) => {
            Located::Checkpoint { folder: folder.into(), name: folder_name(folder), recipe }
        }
    })
}

impl Request<'_> {
    /// Decides between the GGUF files and the safetensors among `names`.
    pub fn select<'a>(&self, names: &'a [String]) -> Result<Selection<'a>, ImportError> {
        let has_checkpoint = weights::are_among(names);
        // A local checkpoint may have been changed since a GGUF file was made of it.
        let prefers_checkpoint =
            self.wanted.is_none() && (self.is_local || self.purpose == Purpose::Quantize);
        let models = gguf_names::gguf_models(names, self.wanted, self.is_local);
        let skipped = || {
            let kept: HashSet<_> = models.iter().map(|model| model.files[0]).collect();
            let firsts = gguf_names::gguf_files(names).into_iter().map(|model| model.files[0]);
            firsts.filter(move |file| !kept.contains(file))
        };
        if !(models.is_empty() || has_checkpoint && prefers_checkpoint) {
            let preference = match self.purpose {
                // The files of a folder may be unrelated models.
                _ if self.is_local => &[],
                Purpose::Quantize => choose::TO_QUANTIZE,
                _ => choose::TO_RUN,
            };
            match choose::choose(&models, self.wanted, preference, self.place) {
                Err(ImportError::NoSuchType { wanted, .. })
                    if has_checkpoint && wanted.parse::<Recipe>().is_ok() => {}
                Err(ImportError::NoSuchType { place, wanted, mut available }) => {
                    available.extend(skipped().map(String::from));
                    return Err(ImportError::NoSuchType { place, wanted, available });
                }
                result => return Ok(Selection::Gguf(result?.clone())),
            }
        }
        if has_checkpoint {
            return Ok(Selection::Checkpoint(self.wanted.map_or(Ok(Recipe::Q8_0), str::parse)?));
        }
        let place = self.place.to_owned();
        let is_pickle = |name: &&String| {
            name.ends_with(".pth")
                || name.ends_with(".pt")
                || name.ends_with(".bin") && name.contains("model")
        };
        Err(if names.iter().any(|name| name == "adapter_config.json") {
            FileError::Foreign { path: Some(place.into()), kind: ForeignFile::LoraAdapter }.into()
        } else if let Some(file) = names.iter().find(is_pickle).cloned() {
            ImportError::Pickle { place, file }
        } else if skipped().next().is_some() {
            let files = skipped().map(quoted).collect::<Vec<_>>().join(", ");
            let what = format!("choosing what seems a drafter, a projector or the like ({files})");
            ImportError::unsupported(Path::new(&place), what, "naming the file after a colon")
        } else {
            ImportError::NoModel { place }
        })
    }
}

/// The names in a folder, in order.
pub(super) fn file_names(folder: &Path) -> Result<Vec<String>, FileError> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.map_err(|error| FileError::read(folder, error))?;
    let mut names: Vec<_> = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    Ok(names)
}

pub(super) fn folder_name(folder: &Path) -> String {
    last_part(&folder.canonicalize().unwrap_or_else(|_| folder.into()))
}

pub(super) fn last_part(path: &Path) -> String {
    path.file_name().map_or("model".into(), |name| name.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_told_from_paths() {
        let is_id = |text| means_the_hub(text, |folder| folder == "models");
        for id in [
            "Qwen/Qwen2.5-1.5B",
            "a/b:x.gguf",
            "a/b@refs/pr/1:q8_0",
            "hf.co/models/x.gguf",
            "hf://a/b",
            "https://x.test/m.gguf",
        ] {
            assert!(is_id(id), "{id}");
        }
        for path in [
            "a/x.GGUF", "models/x", "./x", "../x", "/a/b", "~/x", "a/b/c", "x", "a/", "a/..", r"C:\a/b",
            "C:/a/b",
        ] {
            assert!(!is_id(path), "{path}");
        }
    }
}
