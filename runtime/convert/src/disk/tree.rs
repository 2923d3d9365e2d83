//! Walking and deleting a folder, without following links out of it.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

use quernel_base::error::FileError;

use super::names_in;

/// The files below a folder, by names whose parts are separated by `/`, with their sizes.
pub(crate) fn files_under(folder: &Path) -> Vec<(String, u64)> {
    let mut files = Vec::new();
    for name in names_in(folder) {
        let path = folder.join(&name);
        match path.metadata() {
            Ok(status) if status.is_file() => files.push((name, status.len())),
            Ok(_) if !path.is_symlink() => {
                files.extend(
                    files_under(&path).into_iter().map(|(rest, size)| (format!("{name}/{rest}"), size)),
                );
            }
            _ => {}
        }
    }
    files
}

/// Deletes a file or a folder, if it is there, and returns the bytes that this freed.
///
/// It must really lie within `root`. A link is deleted itself, and what it leads to is kept.
pub(crate) fn remove_within(root: &Path, path: &Path) -> Result<u64, FileError> {
    let remove = || {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let folder = folder.canonicalize()?;
        if !folder.starts_with(root.canonicalize()?) {
            return Err(io::Error::other("a link leads out of the cache, and nothing outside it is deleted"));
        }
        remove_tree(&folder.join(name))
    };
    match remove() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        result => result.map_err(|error| FileError::write(path, error)),
    }
}

fn remove_tree(path: &Path) -> io::Result<u64> {
    let status = path.symlink_metadata()?;
    if !status.is_dir() {
        fs::remove_file(path)?;
        return Ok(if status.is_file() && !has_other_names(&status) { status.len() } else { 0 });
    }
    let freed = fs::read_dir(path)?.map(|entry| remove_tree(&entry?.path())).sum::<io::Result<u64>>()?;
    fs::remove_dir(path)?;
    Ok(freed)
}

#[cfg(unix)]
fn has_other_names(file: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(file) > 1
}

/// The standard library does not tell.
#[cfg(not(unix))]
fn has_other_names(_: &Metadata) -> bool {
    false
}
