//! Output files that appear only when they are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use quernel_base::error::FileError;
use tempfile::NamedTempFile;

use super::{lock, try_lock};

const SUFFIX: &str = ".quernel-partial";

/// A buffered file that is written beside its final path, and renamed by [`commit`](Self::commit).
///
/// Dropping it removes what was written. A killed process cannot do that, so each partial file is locked while
/// it is written, and the next writer in the folder removes those that nobody holds.
#[derive(Debug)]
pub struct AtomicFile {
    out: BufWriter<NamedTempFile>,
    path: PathBuf,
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
        remove_abandoned_files(folder);
        loop {
            // Made as any file is, and not private as a temporary one would be.
            let partial = tempfile::Builder::new()
                .prefix(".")
                .suffix(SUFFIX)
                .make_in(folder, |name| File::create_new(name))?;
            // A private file stays private. This fails only where files have no permissions of their own.
            let _ = path.metadata().and_then(|old| partial.as_file().set_permissions(old.permissions()));
            // Where locks fail, they also fail for whoever would remove the file.
            let _ = lock(partial.as_file());
            // Another writer may have taken it for abandoned just before it was locked.
            if partial.path().try_exists()? {
                return Ok(Self { out: BufWriter::with_capacity(1 << 18, partial), path });
            }
        }
    }

    /// The name that it will have.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Where it is until then. It can be read there once it is flushed.
    pub(crate) fn partial_path(&self) -> &Path {
        self.out.get_ref().path()
    }

    /// Puts the file on the disk and under its final name, replacing any file of that name.
    pub fn commit(self) -> Result<(), FileError> {
        let commit = || -> io::Result<()> {
            let mut partial = self.out.into_inner()?;
            partial.as_file().sync_all()?;
            // On Windows, `persist` takes no path of 260 characters, and replaces no file that is being read.
            fs::rename(&partial, &self.path)?;
            partial.disable_cleanup(true);
            Ok(())
        };
        commit().map_err(|error| FileError::write(&self.path, error))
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

fn remove_abandoned_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(|name| name.starts_with('.') && name.ends_with(SUFFIX))
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::options().write(true).open(entry.path())
            && try_lock(&file).is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Refuses an output that is one of the inputs, under whatever name.
pub fn check_output_is_not_input(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), FileError> {
    if inputs.into_iter().any(|input| is_same_file(output, input.as_ref())) {
        return Err(FileError::OutputIsInput { path: output.into() });
    }
    Ok(())
}

/// Whether both paths lead to one existing file.
fn is_same_file(a: &Path, b: &Path) -> bool {
    #[cfg(unix)]
    let identity = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        path.metadata().map(|status| (status.dev(), status.ino()))
    };
    #[cfg(not(unix))]
    let identity = Path::canonicalize;
    matches!((identity(a), identity(b)), (Ok(a), Ok(b)) if a == b)
}
