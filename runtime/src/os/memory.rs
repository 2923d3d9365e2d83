//! Mapped files and large allocations.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{Deref, DerefMut, Range};
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use memmap2::{Mmap, MmapMut, MmapOptions};

const CAN_MAP: bool = cfg!(all(any(unix, windows), not(miri)));
const SMALLEST_PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;
/// Below this, a mapping of its own costs more than it saves.
const SMALLEST_MAPPED_BUFFER: usize = 64 << 10;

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

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Allocation {
    Heap(Box<[CacheLine]>),
    Pages(MmapMut),
}

/// Zeroed memory that starts at a multiple of 64 bytes.
pub(crate) struct Buffer {
    allocation: Allocation,
    range: Range<usize>,
}

impl Buffer {
    /// Reserves `len` bytes. Where the OS allows it, pages take memory only once they are written.
    pub fn zeroed(len: usize) -> io::Result<Self> {
        let allocation = if CAN_MAP && len >= SMALLEST_MAPPED_BUFFER {
            Allocation::Pages(MmapMut::map_anon(len).map_err(|_| out_of_memory(len))?)
        } else {
            let lines = bytemuck::try_zeroed_slice_box(len.div_ceil(size_of::<CacheLine>()));
            Allocation::Heap(lines.map_err(|()| out_of_memory(len))?)
        };
        Ok(Self { allocation, range: 0..len })
    }

    /// Like [`zeroed`](Self::zeroed), on huge pages where the OS offers them.
    pub fn huge(len: usize) -> io::Result<Self> {
        if !(CAN_MAP && cfg!(target_os = "linux")) || len < HUGE_PAGE {
            return Self::zeroed(len);
        }
        // Only aligned stretches become huge pages, so leave room to start at one.
        let pages = MmapMut::map_anon(len.saturating_add(HUGE_PAGE)).map_err(|_| out_of_memory(len))?;
        let start = pages.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        #[cfg(target_os = "linux")]
        let _ = pages.advise_range(memmap2::Advice::HugePage, start, len);
        Ok(Self { allocation: Allocation::Pages(pages), range: start..start + len })
    }

    /// A copy of `len` bytes of a file. It moves the file's cursor.
    pub fn read(mut file: &File, offset: u64, len: usize) -> io::Result<Self> {
        let mut buffer = Self::zeroed(len)?;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut buffer)?;
        Ok(buffer)
    }
}

fn out_of_memory(len: usize) -> io::Error {
    io::Error::new(io::ErrorKind::OutOfMemory, format!("not enough memory for {len} bytes"))
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let all: &[u8] = match &self.allocation {
            Allocation::Heap(lines) => bytemuck::cast_slice(lines),
            Allocation::Pages(pages) => pages,
        };
        &all[self.range.clone()]
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        let all: &mut [u8] = match &mut self.allocation {
            Allocation::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Allocation::Pages(pages) => pages,
        };
        &mut all[self.range.clone()]
    }
}

/// Whether both paths lead to one existing file.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    #[cfg(unix)]
    let identity = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        path.metadata().map(|status| (status.dev(), status.ino()))
    };
    #[cfg(not(unix))]
    let identity = Path::canonicalize;
    matches!((identity(a), identity(b)), (Ok(a), Ok(b)) if a == b)
}
