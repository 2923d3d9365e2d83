//! Fetches from a hub repository the files of one model, and no others.

use quernel_base::error::HubError;

use super::config::Config;
use super::locate::{Located, Request, Selection};
use super::vocabulary::Vocabulary;
use super::{Activity, ImportError, ImportOptions, checkpoint, weights};
use crate::disk::safe_join;
use crate::hub::Snapshot;

pub(super) fn in_repository(
    request: Request<'_>,
    options: &ImportOptions<'_>,
) -> Result<Located, ImportError> {
    let cache = options.cache_folder()?.join("hub");
    let mut refusal = None;
    for snapshot in Snapshot::cached(&cache, request.place)? {
        match fetch(&snapshot, request, options) {
            Ok(located) => return Ok(located),
            Err(ImportError::Hub(HubError::Offline { .. })) => {}
            Err(error) => _ = refusal.get_or_insert(error),
        }
    }
    // A newer commit may have what the cached ones lack. Failing that, their reason is the better one.
    match (Snapshot::latest(&cache, request.place, &options.hub), refusal) {
        (Err(HubError::Offline { .. } | HubError::Unreachable { .. }), Some(refusal)) => Err(refusal),
        (snapshot, _) => fetch(&snapshot?, request, options),
    }
}

fn fetch(
    snapshot: &Snapshot,
    request: Request<'_>,
    options: &ImportOptions<'_>,
) -> Result<Located, ImportError> {
    let (names, folder) = (snapshot.names(), snapshot.folder());
    let download = |name: &str| {
        snapshot.fetch(name, &|done, total| options.report(Activity::Downloading, name, done, total))
    };
    let recipe = match request.select(&names)? {
        Selection::Gguf(model) => {
            model.files.iter().try_for_each(|name| download(name))?;
            return Ok(Located::Gguf(safe_join(&folder, model.files[0])?));
        }
        Selection::Checkpoint(recipe) => recipe,
    };
    let listed =
        checkpoint::DESCRIPTIONS.into_iter().filter(|name| names.iter().any(|listed| listed == name));
    listed.into_iter().try_for_each(download)?;
    let shards = weights::file_names(&folder, &names)?;
    if !shards.iter().all(|name| snapshot.holds(name)) {
        // Refuse what cannot be converted before downloading gigabytes of it.
        Vocabulary::read(&folder, Config::read(&folder)?.family)?;
        shards.iter().try_for_each(|name| download(name))?;
    }
    let name = request.place.rsplit('/').next().unwrap_or_default().to_owned();
    Ok(Located::Checkpoint { folder, name, recipe })
}
