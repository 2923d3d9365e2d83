//! Gets one model of a hub repository: from the cache, or else the hub, or else whatever is at hand.

use std::fs;
use std::path::{Path, PathBuf};

use quernel_base::error::HubError;

use super::cache::{self, Conversion};
use super::checkpoint::DESCRIPTIONS;
use super::config::Config;
use super::locate::{Located, Purpose, Request, Selection};
use super::vocabulary::Vocabulary;
use super::{ImportError, ImportOptions, choose, weights};
use crate::disk::safe_join;
use crate::hub::{Address, Retries, Snapshot, Store, at_revision};
use crate::quantize::Recipe;

/// In place of a type, this means a repository's checkpoint.
pub(super) const SAFETENSORS: &str = "safetensors";

struct Search<'a> {
    address: Address,
    /// The id, for messages.
    place: String,
    purpose: Purpose,
    store: Store,
    cache: &'a Path,
    options: &'a ImportOptions<'a>,
}

/// A model of which nothing more has to be downloaded.
enum Fetched {
    Gguf(PathBuf),
    Checkpoint(Snapshot, Recipe),
}

pub(super) fn in_repository(
    text: &str,
    purpose: Purpose,
    options: &ImportOptions<'_>,
) -> Result<Located, ImportError> {
    let address = Address::parse(text, &options.hub.endpoint)?;
    let cache = options.cache_folder()?;
    let (store, place) = (Store::of(cache, &address.repo)?, at_revision(&address.repo, address.revision()));
    let search = Search { address, place, purpose, store, cache, options };
    search.find().and_then(|fetched| search.finish(fetched)).or_else(|error| match search.outdated() {
        Some(path) => cache::settle_for(path, text, error, options).map(Located::Gguf),
        None => Err(error),
    })
}

/// Where releases put the conversions of a commit.
pub(super) fn former_home(cache: &Path, snapshot: &Snapshot) -> PathBuf {
    cache::home_of(cache, &snapshot.own_folder(), model_name(snapshot))
}

fn model_name(snapshot: &Snapshot) -> &str {
    snapshot.store().repo.rsplit('/').next().unwrap_or_default()
}

impl Search<'_> {
    fn find(&self) -> Result<Fetched, ImportError> {
        let (revision, settings) = (self.address.revision(), &self.options.hub);
        let asks_first = self.purpose == Purpose::Pull && !settings.offline;
        let cached = Snapshot::cached(&self.store, Some(revision)).into_iter().filter(|_| !asks_first);
        let (partial, whole): (Vec<_>, Vec<_>) = cached.partition(Snapshot::is_partial);
        let mut refusal = None;
        for snapshot in whole {
            match self.fetch(snapshot) {
                Ok(fetched) => return Ok(fetched),
                Err(ImportError::Hub(HubError::Offline { .. })) => {}
                Err(error) => _ = refusal.get_or_insert(error),
            }
        }

        // Among only some of a repository's files the choice may be another, so these wait for the hub to fail.
        let shared = Snapshot::shared(&self.store, revision, settings).filter(|_| !asks_first);
        let spare = shared.into_iter().chain(partial).find_map(|snapshot| match self.fetch(snapshot) {
            Err(error @ ImportError::Ambiguous { .. }) => {
                refusal.get_or_insert(error);
                None
            }
            result => result.ok(),
        });
        let report = |activity, name: &str, done, total| self.options.report(activity, name, done, total);
        let can_do_without = spare.is_some() || self.outdated().is_some();
        let retries = if can_do_without { Retries::none() } else { Retries::new(&report) };
        let latest = Snapshot::latest(&self.store, revision, settings, retries);
        // A newer commit may have what the cached ones lack. Failing that, their reason is the better one.
        let refusal = refusal
            .filter(|_| matches!(latest, Err(HubError::Offline { .. } | HubError::Unreachable { .. })));
        match latest.map_err(ImportError::from).and_then(|snapshot| self.fetch(snapshot)) {
            Err(ImportError::Hub(error)) => spare.ok_or_else(|| refusal.unwrap_or(self.name_in_full(error))),
            result => result,
        }
    }

    /// The cache may well have another type of the repository than the one that it lacks.
    fn name_in_full(&self, error: HubError) -> ImportError {
        match (error, self.address.wanted.as_ref().or(self.address.path.as_ref())) {
            (HubError::Offline { repo }, Some(wanted)) => {
                HubError::Offline { repo: format!("{repo}:{}", quernel_base::printable::printable(wanted)) }
                    .into()
            }
            (error, _) => error.into(),
        }
    }

    /// Fetches the files of one model, and no others.
    fn fetch(&self, snapshot: Snapshot) -> Result<Fetched, ImportError> {
        let (names, wanted) = self.candidates(&snapshot);
        let selection = self.request(wanted).select(&names)?;
        let report = |activity, name: &str, done, total| self.options.report(activity, name, done, total);
        let download = |name: &str| snapshot.fetch(name, &report);
        if snapshot.can_download() {
            snapshot.record(self.address.revision())?;
        }
        let folder = snapshot.folder();
        let recipe = match selection {
            Selection::Gguf(model) => {
                if let Some(name) = model.missing_shard() {
                    return Err(HubError::MissingFile { repo: self.place.clone(), name }.into());
                }
                model.files.iter().try_for_each(|name| download(name))?;
                return Ok(Fetched::Gguf(safe_join(&folder, model.files[0])?));
            }
            Selection::Checkpoint(recipe) => recipe,
        };
        let converted = self.conversion(&snapshot, recipe).path(self.options);
        let will_convert = self.purpose != Purpose::Quantize;
        if will_convert && converted.is_file() {
            return Ok(Fetched::Gguf(converted));
        }
        descriptions(&names).try_for_each(download)?;
        let shards = weights::file_names(&folder, &names)?;
        if snapshot.can_download() {
            if will_convert && self.reuse_conversion(&snapshot, recipe, shards.iter()) {
                return Ok(Fetched::Gguf(converted));
            }
            // Refuse what cannot be converted before downloading gigabytes of it.
            Vocabulary::read(&folder, Config::read(&folder)?.family)?;
        }
        shards.iter().try_for_each(|name| download(name))?;
        Ok(Fetched::Checkpoint(snapshot, recipe))
    }

    fn finish(&self, fetched: Fetched) -> Result<Located, ImportError> {
        Ok(match fetched {
            Fetched::Gguf(path) => Located::Gguf(path),
            Fetched::Checkpoint(snapshot, recipe) if self.purpose == Purpose::Quantize => {
                Located::Checkpoint { folder: snapshot.folder(), name: model_name(&snapshot).into(), recipe }
            }
            Fetched::Checkpoint(snapshot, recipe) => {
                if snapshot.is_partial() {
                    snapshot.record(self.address.revision())?;
                }
                Located::Gguf(self.conversion(&snapshot, recipe).make(&snapshot.folder(), self.options)?)
            }
        })
    }

    /// What an older converter made of the model, if that may be run.
    fn outdated(&self) -> Option<PathBuf> {
        let in_snapshot = |snapshot: &Snapshot| {
            let (names, wanted) = self.candidates(snapshot);
            let Ok(Selection::Checkpoint(recipe)) = self.request(wanted).select(&names) else { return None };
            self.conversion(snapshot, recipe).outdated(self.options)
        };
        let cached = (self.purpose == Purpose::Run)
            .then(|| Snapshot::cached(&self.store, Some(self.address.revision())));
        cached?.iter().find_map(in_snapshot)
    }

    /// The names that the address leaves to choose from, and the type or file that it asks for.
    fn candidates(&self, snapshot: &Snapshot) -> (Vec<String>, Option<&str>) {
        let (mut names, mut wanted) = (snapshot.names(), self.address.wanted.as_deref());
        if snapshot.is_partial() {
            let all = snapshot.names();
            for model in choose::gguf_files(&all).iter().filter(|model| model.missing_shard().is_some()) {
                names.retain(|name| !model.has_file(name));
            }
        }
        let path = self.address.path.as_deref().unwrap_or_default();
        let is_gguf = |name: &str| name.to_lowercase().ends_with(".gguf");
        if is_gguf(path) {
            return (names, Some(path));
        }
        if wanted.take_if(|wanted| *wanted == SAFETENSORS).is_some() || path.ends_with(".safetensors") {
            names.retain(|name| !is_gguf(name));
        }
        // Any other file stands for its folder.
        let is_file = names.iter().any(|name| name == path);
        let folder = if is_file { path.rsplit_once('/').unwrap_or_default().0 } else { path };
        if !folder.is_empty() {
            names.retain(|name| name.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')));
        }
        (names, wanted)
    }

    fn request<'a>(&'a self, wanted: Option<&'a str>) -> Request<'a> {
        Request { place: &self.place, wanted, purpose: self.purpose, is_local: false }
    }

    fn conversion(&self, snapshot: &Snapshot, recipe: Recipe) -> Conversion {
        Conversion {
            name: model_name(snapshot).into(),
            recipe,
            home: snapshot.converted_folder(),
            // Hugging Face's own cache may have lacked a file, such as the template.
            state: cache::hash(descriptions(&snapshot.names()).collect::<String>().as_bytes()),
            former_home: Some(former_home(self.cache, snapshot)),
        }
    }

    /// Links the conversion of a commit that differs only in files that are not read, such as the README.
    fn reuse_conversion<'a>(
        &self,
        snapshot: &Snapshot,
        recipe: Recipe,
        shards: impl Iterator<Item = &'a String> + Clone,
    ) -> bool {
        let (names, conversion) = (snapshot.names(), self.conversion(snapshot, recipe));
        let has_same_inputs = |other: &Snapshot| {
            let is_same = |name: &str| match snapshot.checksum(name) {
                Some(checksum) => other.checksum(name) == Some(checksum),
                None => {
                    let read = |snapshot: &Snapshot| fs::read(snapshot.folder().join(name)).ok();
                    DESCRIPTIONS.contains(&name) && read(other).is_some_and(|old| Some(old) == read(snapshot))
                }
            };
            descriptions(&names).all(is_same) && shards.clone().all(|name| is_same(name))
        };
        Snapshot::cached(&self.store, None).iter().any(|other| {
            let old = self.conversion(other, recipe);
            old.state == conversion.state
                && old.path(self.options).is_file()
                && has_same_inputs(other)
                && fs::create_dir_all(&conversion.home).is_ok()
                && fs::hard_link(old.path(self.options), conversion.path(self.options)).is_ok()
        })
    }
}

fn descriptions(names: &[String]) -> impl Iterator<Item = &str> {
    DESCRIPTIONS.into_iter().filter(|name| names.iter().any(|listed| listed == name))
}
