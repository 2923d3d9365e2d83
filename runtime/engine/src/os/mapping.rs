//! Mapped files.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};

use memmap2::{Mmap, MmapOptions};

use super::CAN_MAP;

const SMALLEST_PAGE: usize = 4096;

/// A read-only mapping of part of a file.
pub(crate) struct Mapping(Mmap);

impl Mapping {
    /// Maps `len` bytes from any offset, which the caller has checked to lie within the file. `None` means
    /// that this platform or file system has no mappings.
    pub fn new(file: &File, offset: u64, len: usize) -> io::Result<Option<Self>> {
        if !CAN_MAP || len == 0 {
            return Ok(None);
        }
        // SAFETY: nothing in this library writes to a file in place. That no other program does while the
        // file is mapped is a documented condition of `ModelFile::open`.
        match unsafe { MmapOptions::new().offset(offset).len(len).map(file) } {
            Ok(map) => Ok(Some(Self(map))),
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Lets these pages leave the resident set. Reading them again brings them back.
    pub fn release(&self, range: Range<usize>) {
        #[cfg(unix)]
        if !self[range.clone()].is_empty() {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the mapping is shared and read-only, so dropped pages come back with the same bytes.
            // Failure only means that they stay.
            let _ = unsafe { self.0.unchecked_advise_range(advice, range.start, range.len()) };
        }
        #[cfg(not(unix))]
        let _ = range;
    }

    /// Faults these pages in now.
    pub fn populate(&self, range: Range<usize>) {
        let bytes = &self[range.clone()];
        if bytes.is_empty() {
            return;
        }
        #[cfg(target_os = "linux")]
        if self.0.advise_range(memmap2::Advice::PopulateRead, range.start, range.len()).is_ok() {
            return;
        }
        #[cfg(unix)]
        let _ = self.0.advise_range(memmap2::Advice::WillNeed, range.start, range.len());
        std::hint::black_box(bytes.iter().step_by(SMALLEST_PAGE).fold(0, |sum, byte| sum ^ byte));
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
