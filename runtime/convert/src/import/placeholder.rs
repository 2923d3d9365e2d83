//! Files that only stand where a model's file should be.

use std::path::Path;

use quernel_base::error::{FileError, ForeignFile};
use quernel_engine::ModelFile;

/// Refuses what a clone or a download can leave in place of a file.
pub(super) fn refuse_placeholder(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    use ForeignFile::{Empty, LfsPointer, WebPage, Zeros};
    match ModelFile::from_bytes(bytes.iter().take(512).copied().collect()) {
        Err(FileError::Foreign { kind: kind @ (Empty | Zeros | LfsPointer | WebPage), .. }) => {
            Err(FileError::Foreign { path: Some(path.into()), kind })
        }
        _ => Ok(()),
    }
}
