//! Names as paths, also those from strangers.

use std::path::{Path, PathBuf};

use quernel_base::error::FileError;
use quernel_base::printable::is_unprintable;

/// Joins a relative name, whose parts are separated by `/`, to a folder.
///
/// Names that could mean anything but a file within the folder on some system are refused on all. Links
/// already in the folder are trusted, since a Hugging Face cache is made of them.
pub(crate) fn safe_join(folder: &Path, name: &str) -> Result<PathBuf, FileError> {
    if !name.split('/').all(is_plain_name) {
        return Err(FileError::UnsafeName { name: name.into() });
    }
    Ok(name.split('/').fold(folder.into(), |path: PathBuf, part| path.join(part)))
}

/// The names in a folder, in order. One that cannot be read has none.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

/// The canonical form that `path` has, or had before its last parts were deleted.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let through = |ancestor: &Path| {
        let mut found = ancestor.canonicalize().ok()?;
        found.extend(path.strip_prefix(ancestor).ok()?);
        Some(found)
    };
    path.ancestors().find_map(through).unwrap_or(path)
}

fn is_plain_name(part: &str) -> bool {
    // Windows drops trailing dots and spaces, so this covers `.. ` as well as `.` and `..`.
    !part.is_empty()
        && !part.ends_with(['.', ' '])
        && !part.contains(|c| matches!(c, '\\' | ':') || is_unprintable(c))
        && !is_windows_device(part)
}

/// These names mean a device in every folder and with any extension.
fn is_windows_device(part: &str) -> bool {
    let stem = part.split('.').next().unwrap_or(part).trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or_else(|| stem.strip_prefix("LPT"));
    port.is_some_and(|number| number.parse().is_ok_and(char::is_numeric))
        || matches!(stem.as_str(), "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$")
}
