//! Names from strangers, as paths.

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
