//! Gets one model of a hub repository: from the cache, or else the hub, or else whatever is at hand.

use std::path::{Path, PathBuf};

use quernel_base::error::HubError;
use quernel_base::printable::{printable, quoted};

use super::candidates::{candidates, named_weights};
use super::commit::{conversion, descriptions, model_name, reuse_conversion};
use super::config::Config;
use super::locate::{Located, Purpose, Request, Selection};
use super::vocabulary::Vocabulary;
use super::{Activity, ImportError, ImportOptions, cache, weights};
use crate::disk::safe_join;
use crate::hub::{Address, Retries, Snapshot, Store, at_revision};
use crate::quantize::Recipe;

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
    search
        .find()
        .and_then(|fetched| search.finish(fetched))
        .or_else(|error| cache::settle_for(search.outdated(), text, error, options).map(Located::Gguf))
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
        // An outdated conversion is the right model. A spare may not be.
        let retries = if self.outdated().is_some() { Retries::none() } else { Retries::new(&report) };
        let error = match Snapshot::latest(&self.store, revision, settings, retries) {
            Ok(snapshot) => return self.fetch(snapshot),
            Err(HubError::Cancelled) => return Err(ImportError::Cancelled),
            Err(error) => error,
        };
        let Some(spare) = spare else {
            // A newer commit may have what the cached ones lack. Failing that, their reason is the better one.
            let is_unanswered = matches!(error, HubError::Offline { .. } | HubError::Unreachable { .. });
            return Err(refusal.filter(|_| is_unanswered).unwrap_or_else(|| self.name_in_full(error)));
        };
        let path = match &spare {
            Fetched::Gguf(path) => path.clone(),
            Fetched::Checkpoint(snapshot, _) => snapshot.folder(),
        };
        if !settings.offline && report(Activity::UsingSpare, &path.to_string_lossy(), 0, 0).is_break() {
            return Err(ImportError::Cancelled);
        }
        Ok(spare)
    }

    /// The cache may well have another type of the repository than the one that it lacks.
    fn name_in_full(&self, error: HubError) -> ImportError {
        match (error, self.address.wanted.as_ref().or(self.address.path.as_ref())) {
            (HubError::Offline { repo }, Some(wanted)) => {
                HubError::Offline { repo: format!("{repo}:{}", printable(wanted)) }.into()
            }
            (error, _) => error.into(),
        }
    }

    /// Fetches the files of one model, and no others.
    fn fetch(&self, snapshot: Snapshot) -> Result<Fetched, ImportError> {
        let (names, wanted) = candidates(&self.address, &snapshot)?;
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
        if let Some(file) = named_weights(&self.address) {
            descriptions(&names).try_for_each(download)?;
            if !weights::file_names(&folder, &names)?.contains(file) {
                let what = format!("{}, which is no part of the checkpoint,", quoted(file));
                let supported = "model.safetensors, or else the shards in its index";
                return Err(ImportError::unsupported(Path::new(&self.place), what, supported));
            }
        }
        let conversion = conversion(self.cache, &snapshot, recipe);
        if self.purpose == Purpose::Pull {
            conversion.discard_if_damaged(self.options);
        }
        let converted = conversion.path(self.options);
        let will_convert = self.purpose != Purpose::Quantize;
        if will_convert && converted.is_file() {
            return Ok(Fetched::Gguf(converted));
        }
        descriptions(&names).try_for_each(download)?;
        let shards = weights::file_names(&folder, &names)?;
        if snapshot.can_download() {
            if will_convert && reuse_conversion(self.cache, &snapshot, recipe, &shards, self.options) {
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
                Located::Gguf(
                    conversion(self.cache, &snapshot, recipe).make(&snapshot.folder(), self.options)?,
                )
            }
        })
    }

    /// What an older converter made of the model, if that may be run.
    fn outdated(&self) -> Option<PathBuf> {
        let in_snapshot = |snapshot: &Snapshot| {
            let (names, wanted) = candidates(&self.address, snapshot).ok()?;
            let Ok(Selection::Checkpoint(recipe)) = self.request(wanted).select(&names) else { return None };
            conversion(self.cache, snapshot, recipe).outdated(self.options)
        };
        let cached = (self.purpose == Purpose::Run)
            .then(|| Snapshot::cached(&self.store, Some(self.address.revision())));
        cached?.iter().find_map(in_snapshot)
    }

    fn request<'a>(&'a self, wanted: Option<&'a str>) -> Request<'a> {
        Request { place: &self.place, wanted, purpose: self.purpose, is_local: false }
    }
}
