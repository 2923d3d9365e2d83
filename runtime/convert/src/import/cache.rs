//! Converted checkpoints, kept as `converted/<name>-<place>/<state>-<type>.gguf`.
//!
//! `<place>` is a hash of where the checkpoint is, and `<state>` of what it holds. A hash of the calibration
//! text, if there is one, comes before `<type>`.

use std::fs;
use std::path::{Path, PathBuf};

use quernel_base::error::FileError;

use super::checkpoint::{Checkpoint, DESCRIPTIONS};
use super::{ImportError, ImportOptions, locate, weights};
use crate::quantize::Recipe;

/// Files up to this size are told apart by their contents, and larger ones by size and time.
const SMALL_FILE: u64 = 1 << 20;

pub(super) fn convert_once(
    folder: &Path,
    name: &str,
    recipe: Recipe,
    options: &ImportOptions<'_>,
) -> Result<PathBuf, ImportError> {
    let place = folder.canonicalize().map_err(|error| FileError::read(folder, error))?;
    let plain: String =
        name.chars().filter(|&c| c.is_ascii_alphanumeric() || "-_.".contains(c)).take(96).collect();
    let place = hash(place.as_os_str().as_encoded_bytes());
    let home = options.cache_folder()?.join("converted").join(format!("{plain}-{place}"));
    let state = state(folder)?;
    let text = options.calibration.filter(|_| recipe.cq_bits().is_some());
    let text = text.map(|text| format!("{}-", hash(text.as_bytes()))).unwrap_or_default();
    let path = home.join(format!("{state}-{text}{recipe}.gguf"));
    if !path.is_file() {
        let checkpoint = Checkpoint::open(folder, name)?;
        fs::create_dir_all(&home).map_err(|error| FileError::write(&home, error))?;
        super::write(&checkpoint, name, &path, recipe, options)?;
        for stale in
            locate::file_names(&home)?.iter().filter(|n| n.ends_with(".gguf") && !n.starts_with(&state))
        {
            // One that is still in use may refuse to go. The next conversion tries again.
            _ = fs::remove_file(home.join(stale));
        }
    }
    Ok(path)
}

/// Changes when an input does, or the converter.
fn state(folder: &Path) -> Result<String, ImportError> {
    let shards = weights::file_names(folder, &locate::file_names(folder)?)?;
    let mut state = env!("CARGO_PKG_VERSION").to_owned();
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
fn hash(bytes: &[u8]) -> String {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.iter().fold(0xcbf2_9ce4_8422_2325, step))
}
