//! Shared, read-only bytes.

use core::fmt;
use core::ops::{Deref, Range};
#[cfg(feature = "std")]
use std::{fs::File, io, path::Path};

#[cfg(feature = "std")]
use quernel_base::error::{FileError, ForeignFile};
use quernel_base::prelude::*;

use crate::os::buffer::Buffer;
#[cfg(feature = "std")]
use crate::os::mapping::Mapping;
use crate::sync::Arc;

enum Storage {
    #[cfg(feature = "std")]
    Mapping(Mapping),
    Static(&'static [u8]),
    Vec(Vec<u8>),
    Buffer(Buffer),
}

impl Storage {
    #[inline]
    fn all(&self) -> &[u8] {
        match self {
            #[cfg(feature = "std")]
            Self::Mapping(mapping) => mapping,
            Self::Static(bytes) => bytes,
            Self::Vec(vec) => vec,
            Self::Buffer(buffer) => buffer,
        }
    }
}

/// A range of a mapping or an allocation, which it keeps alive. Clones share the storage.
#[derive(Clone)]
pub struct Bytes {
    storage: Arc<Storage>,
    range: Range<usize>,
}

impl Bytes {
    fn new(storage: Storage) -> Self {
        Self { range: 0..storage.all().len(), storage: Arc::new(storage) }
    }

    /// Maps a whole file.
    #[cfg(feature = "std")]
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let failed = |error| FileError::read(path, error);
        // Asked before opening, since opening a named pipe waits for its writer.
        let status = path.metadata().map_err(failed)?;
        if !status.is_file() {
            let kind = if status.is_dir() { ForeignFile::Folder } else { ForeignFile::Stream };
            return Err(FileError::Foreign { path: Some(path.into()), kind });
        }
        let file = File::open(path).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len();
        Self::map(&file, 0, len).map_err(failed)
    }

    /// Maps a range that lies within the file, or reads it where files cannot be mapped.
    #[cfg(feature = "std")]
    pub(super) fn map(file: &File, offset: u64, len: u64) -> io::Result<Self> {
        let len = usize::try_from(len).map_err(|_| io::ErrorKind::FileTooLarge)?;
        Ok(Self::new(match Mapping::new(file, offset, len)? {
            Some(mapping) => Storage::Mapping(mapping),
            None => Storage::Buffer(read(file, offset, len)?),
        }))
    }

    /// A part of these bytes. Panics if it is out of range, as indexing does.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let len = self[range.clone()].len();
        let start = self.range.start + range.start;
        Self { storage: Arc::clone(&self.storage), range: start..start + len }
    }

    /// Where these are in their storage.
    #[cfg(feature = "std")]
    pub(crate) fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The whole vector that these came from, if nothing else shares it.
    #[cfg(feature = "std")]
    pub(crate) fn into_vec(self) -> Option<Vec<u8>> {
        if let Storage::Vec(vec) = Arc::into_inner(self.storage)? { Some(vec) } else { None }
    }

    /// Whether these are in a mapped file, and so can be released.
    pub(crate) fn is_mapped(&self) -> bool {
        !matches!(*self.storage, Storage::Static(_) | Storage::Vec(_) | Storage::Buffer(_))
    }

    /// Lets mapped pages leave the resident set. They can still be read.
    pub fn release(&self) {
        #[cfg(feature = "std")]
        if let Storage::Mapping(mapping) = &*self.storage {
            mapping.release(self.range.clone());
        }
    }

    /// Faults mapped pages in now, in bulk.
    pub fn populate(&self) {
        #[cfg(feature = "std")]
        if let Storage::Mapping(mapping) = &*self.storage {
            mapping.populate(self.range.clone());
        }
    }
}

/// A copy of `len` bytes of a file. It moves the file's cursor.
#[cfg(feature = "std")]
pub(super) fn read(mut file: &File, offset: u64, len: usize) -> io::Result<Buffer> {
    use io::{Read, Seek};
    let mut buffer = Buffer::zeroed(len)?;
    file.seek(io::SeekFrom::Start(offset))?;
    file.read_exact(&mut buffer)?;
    Ok(buffer)
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.storage.all()[self.range.clone()]
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(vec: Vec<u8>) -> Self {
        Self::new(Storage::Vec(vec))
    }
}

impl From<&'static [u8]> for Bytes {
    fn from(bytes: &'static [u8]) -> Self {
        Self::new(Storage::Static(bytes))
    }
}

impl From<Buffer> for Bytes {
    fn from(buffer: Buffer) -> Self {
        Self::new(Storage::Buffer(buffer))
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}
