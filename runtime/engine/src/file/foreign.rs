//! Calls a file that is not a language model in GGUF what it is.

use quernel_base::error::{FileError, FilePath, ForeignFile};
use quernel_base::prelude::*;
use quernel_core::gguf::{self, ErrorKind};

/// Explains why the parser refused `file`.
pub(super) fn explain(path: Option<FilePath>, file: &[u8], error: gguf::Error) -> FileError {
    let kind = match error.kind() {
        _ if file.is_empty() => ForeignFile::Empty,
        ErrorKind::NotGguf => identify(file),
        ErrorKind::BigEndian => ForeignFile::BigEndian,
        ErrorKind::Version(1) => ForeignFile::OldGgml,
        ErrorKind::Version(version) => ForeignFile::Version(version),
        ErrorKind::Truncated { needed, present } => return FileError::Truncated { path, needed, present },
        _ => {
            return FileError::Malformed {
                path,
                name: error.name(file).map(String::from),
                error: error.into(),
            };
        }
    };
    FileError::Foreign { path, kind }
}

/// Tells a file that is not empty and does not start with `GGUF` by its first bytes.
fn identify(file: &[u8]) -> ForeignFile {
    let head = &file[..file.len().min(512)];
    let has_at = |offset, bytes: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(bytes));
    match head {
        // The old formats' magic numbers are little-endian words.
        [b'l', b'm', b'g', b'g', ..] | [b'f', b'm', b'g', b'g', ..] | [b't', b'j', b'g', b'g', ..] => {
            ForeignFile::OldGgml
        }
        [b'a', b'l', b'g', b'g', ..] => ForeignFile::LoraAdapter,
        [b'P', b'K', 3, 4, ..] => ForeignFile::Zip,
        // The 64-bit length of a JSON header, which can spell any of the shorter signatures.
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => ForeignFile::Safetensors,
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            ForeignFile::Archive
        }
        _ if has_at(257, b"ustar") => ForeignFile::Archive,
        _ if head.iter().all(|&byte| byte == 0) => ForeignFile::Zeros,
        _ => identify_text(head),
    }
}

fn identify_text(head: &[u8]) -> ForeignFile {
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    // The head may end within a character.
    let is_utf8 = str::from_utf8(text).map_or_else(|error| error.error_len().is_none(), |_| true);
    match text {
        _ if text.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) => {
            ForeignFile::Unknown
        }
        _ if text.starts_with(b"version https://git-lfs") => ForeignFile::LfsPointer,
        [b'<', ..] => ForeignFile::WebPage,
        [b'{', ..] => ForeignFile::Json,
        _ if is_utf8 => ForeignFile::Text,
        _ => ForeignFile::Unknown,
    }
}
