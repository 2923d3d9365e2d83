//! Converted checkpoints, kept as `<home>/<state>-<type>.r<revision>.gguf`.
//!
//! `<state>` is a hash of what the checkpoint holds. A hash of the calibration text, if there is one, comes
//! before `<type>`. The home of a folder's conversions is `converted/<name>-<place>`, where `<place>` is a
//! hash of the folder's path.

use std::fs;
use std::path::{Path, PathBuf};

use quernel_base::error::FileError;

use super::checkpoint::{Checkpoint, DESCRIPTIONS};
use super::{Activity, ImportError, ImportOptions, locate, weights};
use crate::disk::{names_in, resolved};
use crate::quantize::Recipe;

/// Raise this with any change to what a checkpoint converts to, so that old conversions are made again.
/// `tests/tests/import/revision.rs` notices most such changes. Files of revision 1 do not state it.
pub(super) const REVISION: u32 = 3;

/// The file in a folder's home that holds the folder's path.
pub(super) const SOURCE: &str = "source";

/// Files up to this size are told apart by their contents, and larger ones by size and time.
const SMALL_FILE: u64 = 1 << 20;

/// A conversion that is wanted, and may have been made.
pub(super) struct Conversion {
    pub name: String,
    pub recipe: Recipe,
    pub home: PathBuf,
    pub state: String,
    /// Given for a commit on the hub: where releases put its conversions. A commit never changes, so all in
    /// both homes are of the same weights, whatever their state.
    pub former_home: Option<PathBuf>,
}

/// A conversion on the disk.
pub(super) struct Kept {
    pub path: PathBuf,
    state: String,
    /// The type, after any calibration's hash.
    pub variant: String,
    pub revision: u32,
}

pub(super) fn convert_once(
    folder: &Path,
    name: &str,
    recipe: Recipe,
    options: &ImportOptions<'_>,
) -> Result<PathBuf, ImportError> {
    let conversion = Conversion::of_folder(folder, name, recipe, options)?;
    conversion
        .make(folder, options)
        .or_else(|error| settle_for(conversion.outdated(options), &folder.to_string_lossy(), error, options))
}

/// Takes an outdated conversion of `model`, if the hub or the disk kept it from being made again. What the
/// converter now refuses was converted wrongly then.
pub(super) fn settle_for(
    outdated: Option<PathBuf>,
    model: &str,
    error: ImportError,
    options: &ImportOptions<'_>,
) -> Result<PathBuf, ImportError> {
    let is_mishap = matches!(
        error,
        ImportError::Hub(_) | ImportError::File(FileError::Read { .. } | FileError::Write { .. })
    );
    let outdated = outdated.filter(|_| is_mishap).ok_or(error)?;
    options.report(Activity::UsingOutdated, model, 0, 0).continue_value().ok_or(ImportError::Cancelled)?;
    Ok(outdated)
}

impl Conversion {
    pub fn of_folder(
        folder: &Path,
        name: &str,
        recipe: Recipe,
        options: &ImportOptions<'_>,
    ) -> Result<Self, ImportError> {
        let home = home_of(options.cache_folder()?, folder, name);
        Ok(Self { name: name.into(), recipe, home, state: state(folder)?, former_home: None })
    }

    pub fn path(&self, options: &ImportOptions<'_>) -> PathBuf {
        self.home.join(format!("{}-{}.r{REVISION}.gguf", self.state, self.variant(options)))
    }

    /// Converts the checkpoint in `folder` unless that was done, and then deletes what it replaces.
    pub fn make(&self, folder: &Path, options: &ImportOptions<'_>) -> Result<PathBuf, ImportError> {
        let path = self.path(options);
        if path.is_file() {
            return Ok(path);
        }
        let checkpoint = Checkpoint::open(folder, &self.name)?;
        fs::create_dir_all(&self.home).map_err(|error| FileError::write(&self.home, error))?;
        super::write(&checkpoint, &self.name, &path, self.recipe, options)?;
        if self.former_home.is_none() {
            // This only gives the conversion a name in a list.
            _ = fs::write(self.home.join(SOURCE), resolved(folder).to_string_lossy().as_bytes());
        }
        // Other types of the same weights stay: they may have to do if those are ever gone.
        let variant = self.variant(options);
        for kept in self.kept().filter(|kept| kept.variant == variant || !self.has_weights_of(kept)) {
            if kept.path != path {
                // One that is still in use may refuse to go. The next conversion tries again.
                _ = fs::remove_file(kept.path);
            }
        }
        _ = self.former_home.as_ref().map(fs::remove_dir);
        Ok(path)
    }

    /// Deletes the conversion if its contents keep it from opening, so that it is made again.
    #[cfg(feature = "hub")]
    pub fn discard_if_damaged(&self, options: &ImportOptions<'_>) {
        let path = self.path(options);
        if super::open(&path).is_err_and(|error| !matches!(error, FileError::Read { .. })) {
            _ = fs::remove_file(path);
        }
    }

    /// The newest conversion of these weights to this type, by whichever converter.
    pub fn outdated(&self, options: &ImportOptions<'_>) -> Option<PathBuf> {
        let variant = self.variant(options);
        let same = self.kept().filter(|kept| kept.variant == variant && self.has_weights_of(kept));
        same.filter(|kept| kept.path.is_file()).max_by_key(|kept| kept.revision).map(|kept| kept.path)
    }

    fn variant(&self, options: &ImportOptions<'_>) -> String {
        let text = options.calibration.filter(|_| self.recipe.cq_bits().is_some());
        text.map(|text| format!("{}-", hash(text.as_bytes()))).unwrap_or_default() + self.recipe.name()
    }

    fn kept(&self) -> impl Iterator<Item = Kept> {
        [&self.home].into_iter().chain(&self.former_home).flat_map(|home| kept_in(home))
    }

    fn has_weights_of(&self, kept: &Kept) -> bool {
        self.former_home.is_some() || kept.state == self.state
    }
}

/// Where the conversions of `folder` are, even if it is gone.
pub(super) fn home_of(cache: &Path, folder: &Path, name: &str) -> PathBuf {
    let plain: String =
        name.chars().filter(|&c| c.is_ascii_alphanumeric() || "-_.".contains(c)).take(96).collect();
    let place = hash(resolved(folder).as_os_str().as_encoded_bytes());
    cache.join("converted").join(format!("{plain}-{place}"))
}

/// The conversions in a home. Files with other names are not ours.
pub(super) fn kept_in(home: &Path) -> Vec<Kept> {
    let parse = |name: &String| {
        let stem = name.strip_suffix(".gguf")?;
        let (stem, revision) = stem.rsplit_once(".r").unwrap_or((stem, "1"));
        let (state, variant) = stem.split_once('-')?;
        let is_hash = state.len() == 16 && state.bytes().all(|byte| byte.is_ascii_hexdigit());
        let revision = revision.parse().ok().filter(|_| is_hash)?;
        Some(Kept { path: home.join(name), state: state.into(), variant: variant.into(), revision })
    };
    names_in(home).iter().filter_map(parse).collect()
}

/// Changes when an input does.
fn state(folder: &Path) -> Result<String, ImportError> {
    let shards = weights::file_names(folder, &locate::file_names(folder)?)?;
    // Revision 1 started with its version, and its conversions are still to be recognised.
    let mut state = "0.1.0".to_owned();
    for name in shards.iter().map(String::as_str).chain(DESCRIPTIONS) {
        let path = folder.join(name);
        let Some(file) = path.metadata().ok().filter(fs::Metadata::is_file) else { continue };
        state += &if file.len() <= SMALL_FILE {
            format!("/{name} {}", hash(&fs::read(&path).map_err(|error| FileError::read(&path, error))?))
        } else {
            let time = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
            format!("/{name} {} {}", file.len(), time.unwrap_or_default().as_nanos())
        };
    }
    Ok(hash(state.as_bytes()))
}

/// FNV-1a, which unlike the standard library's hash is the same in every build.
pub(super) fn hash(bytes: &[u8]) -> String {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.iter().fold(0xcbf2_9ce4_8422_2325, step))
}
