//! Output files that appear only when they are whole.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::FileError;
use crate::os::memory::is_same_file;

const SUFFIX: &str = ".quernel-partial";

/// A buffered file that is written beside its final path, and renamed by [`commit`](Self::commit).
///
/// Dropping it removes what was written. A killed process cannot do that, so each draft is locked while it
/// is written, and the next writer in the folder removes the drafts that nobody holds.
#[derive(Debug)]
pub(crate) struct AtomicFile {
    out: BufWriter<File>,
    draft: Draft,
    path: PathBuf,
}

/// Removes the file, if it is still there, when dropped.
#[derive(Debug)]
struct Draft(PathBuf);

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl AtomicFile {
    /// Starts a file in a folder that exists. If `path` is a link, its target will be replaced.
    pub fn create(path: &Path) -> Result<Self, FileError> {
        Self::try_create(path).map_err(|error| FileError::write(path, error))
    }

    fn try_create(path: &Path) -> io::Result<Self> {
        // What the rename would refuse is refused now, before the work is done.
        let is_file = match path.metadata() {
            Ok(status) => status.is_file(),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) => {
                path.file_name().is_some() && !path.to_string_lossy().ends_with(std::path::is_separator)
            }
        };
        if !is_file {
            return Err(io::Error::other("it is a folder, pipe or device; name a file"));
        }
        let path = if path.is_symlink() && path.exists() { path.canonicalize()? } else { path.into() };
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        remove_abandoned_drafts(folder);
        loop {
            let name = folder.join(format!(".{:016x}{SUFFIX}", RandomState::new().hash_one(&path)));
            let file = File::create_new(&name)?;
            let draft = Draft(name);
            // Where locks fail, they also fail for whoever would remove the draft.
            let _ = file.lock();
            // Another writer may have taken it for abandoned just before it was locked.
            if draft.0.try_exists()? {
                return Ok(Self { out: BufWriter::with_capacity(1 << 18, file), draft, path });
            }
        }
    }

    /// Puts the file on the disk and under its final name, replacing any file of that name.
    pub fn commit(mut self) -> Result<(), FileError> {
        self.out
            .flush()
            .and_then(|()| self.out.get_ref().sync_all())
            .and_then(|()| fs::rename(&self.draft.0, &self.path))
            .map_err(|error| FileError::write(&self.path, error))
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn remove_abandoned_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(|name| name.starts_with('.') && name.ends_with(SUFFIX))
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::options().write(true).open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Refuses an output that is one of the inputs, under whatever name.
pub(crate) fn check_output_is_not_input(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), FileError> {
    if inputs.into_iter().any(|input| is_same_file(output, input.as_ref())) {
        return Err(FileError::OutputIsInput { path: output.into() });
    }
    Ok(())
}
