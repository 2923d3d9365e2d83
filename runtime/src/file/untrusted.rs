//! Strings that come from strangers: showing them, and using them as file names.

use std::fmt::{self, Display, Write};
use std::path::{Path, PathBuf};

use super::FileError;

/// Shows `text` on one line, with whatever could steer a terminal or reorder the line written as an escape.
///
/// ```
/// assert_eq!(quernel::printable("é\u{1b}[2J\n").to_string(), r"é\u{1b}[2J\n");
/// ```
pub fn printable(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        if !text.contains(is_unprintable) {
            return f.pad(text);
        }
        let mut escaped = String::new();
        for c in text.chars() {
            if is_unprintable(c) {
                write!(escaped, "{}", c.escape_default())
            } else {
                escaped.write_char(c)
            }?;
        }
        f.pad(&escaped)
    })
}

fn is_unprintable(c: char) -> bool {
    let is_bidi_control =
        matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || is_bidi_control || matches!(c, '\u{2028}' | '\u{2029}')
}

/// A name from a file as a message quotes it: printable, in backticks, and cut if it is very long.
pub(crate) fn quoted(text: &str) -> String {
    const MOST_CHARACTERS: usize = 120;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("`{}...`", printable(&text[..end])),
        None => format!("`{}`", printable(text)),
    }
}

/// A path as a message shows it.
pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).to_string()
}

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
