//! The conversions of a commit on the hub: where they are, and when another commit's will do.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::ImportOptions;
use super::cache::{self, Conversion};
use super::checkpoint::DESCRIPTIONS;
use crate::hub::Snapshot;
use crate::quantize::Recipe;

/// Where releases put the conversions of a commit.
pub(super) fn former_home(cache: &Path, snapshot: &Snapshot) -> PathBuf {
    cache::home_of(cache, &snapshot.own_folder(), model_name(snapshot))
}

pub(super) fn model_name(snapshot: &Snapshot) -> &str {
    snapshot.store().repo.rsplit('/').next().unwrap_or_default()
}

pub(super) fn descriptions(names: &[String]) -> impl Iterator<Item = &str> {
    DESCRIPTIONS.into_iter().filter(|name| names.iter().any(|listed| listed == name))
}

pub(super) fn conversion(cache: &Path, snapshot: &Snapshot, recipe: Recipe) -> Conversion {
    Conversion {
        name: model_name(snapshot).into(),
        recipe,
        home: snapshot.converted_folder(),
        // Hugging Face's own cache may have lacked a file, such as the template.
        state: cache::hash(descriptions(&snapshot.names()).collect::<String>().as_bytes()),
        former_home: Some(former_home(cache, snapshot)),
    }
}

/// Links the conversion of a commit that differs only in files that are not read, such as the README.
pub(super) fn reuse_conversion(
    cache: &Path,
    snapshot: &Snapshot,
    recipe: Recipe,
    shards: &BTreeSet<String>,
    options: &ImportOptions<'_>,
) -> bool {
    let (names, new) = (snapshot.names(), conversion(cache, snapshot, recipe));
    let has_same_inputs = |other: &Snapshot| {
        let is_same = |name: &str| match snapshot.checksum(name) {
            Some(checksum) => other.checksum(name) == Some(checksum),
            None => {
                let read = |snapshot: &Snapshot| fs::read(snapshot.folder().join(name)).ok();
                DESCRIPTIONS.contains(&name) && read(other).is_some_and(|old| Some(old) == read(snapshot))
            }
        };
        descriptions(&names).all(is_same) && shards.iter().all(|name| is_same(name))
    };
    Snapshot::cached(snapshot.store(), None).iter().any(|other| {
        let old = conversion(cache, other, recipe);
        old.state == new.state
            && has_same_inputs(other)
            && super::open(&old.path(options)).is_ok()
            && fs::create_dir_all(&new.home).is_ok()
            && fs::hard_link(old.path(options), new.path(options)).is_ok()
    })
}
