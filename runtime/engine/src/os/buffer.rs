//! Large allocations that can fail.

use core::ops::{Deref, DerefMut, Range};

use bytemuck::{Pod, Zeroable};
#[cfg(feature = "std")]
use memmap2::MmapMut;
use quernel_base::error::{Error, MemoryError, out_of_memory};
use quernel_base::prelude::*;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

enum Allocation {
    Heap(Box<[CacheLine]>),
    #[cfg(feature = "std")]
    Pages(MmapMut),
}

/// Zeroed memory that starts at a multiple of 64 bytes.
pub(crate) struct Buffer {
    allocation: Allocation,
    range: Range<usize>,
}

impl Buffer {
    /// Reserves `len` bytes. Where the OS allows it, pages take memory only once they are written.
    pub fn zeroed(len: usize) -> Result<Self, MemoryError> {
        // Below this, a mapping of its own costs more than it saves.
        #[cfg(feature = "std")]
        if super::CAN_MAP && len >= 64 << 10 {
            let pages = MmapMut::map_anon(len).map_err(|_| out_of_memory(Some(len)))?;
            return Ok(Self { allocation: Allocation::Pages(pages), range: 0..len });
        }
        let lines = bytemuck::try_zeroed_slice_box(len.div_ceil(size_of::<CacheLine>()));
        Ok(Self {
            allocation: Allocation::Heap(lines.map_err(|()| out_of_memory(Some(len)))?),
            range: 0..len,
        })
    }

    /// As many zeros as the product of `factors`.
    pub fn of_shape(factors: &[usize]) -> Result<Self, Error> {
        Self::reserve(factors.iter().try_fold(1usize, |len, &factor| len.checked_mul(factor)))
    }

    /// So many zeros, which may be more than there are addresses.
    pub fn of_len(len: u64) -> Result<Self, Error> {
        Self::reserve(len.try_into().ok())
    }

    fn reserve(len: Option<usize>) -> Result<Self, Error> {
        len.ok_or_else(|| out_of_memory(None)).and_then(Self::zeroed).map_err(Error::OutOfMemory)
    }

    /// Like [`zeroed`](Self::zeroed), on huge pages where the OS offers them.
    pub fn huge(len: usize) -> Result<Self, MemoryError> {
        #[cfg(all(feature = "std", target_os = "linux"))]
        {
            const HUGE_PAGE: usize = 2 << 20;
            if super::CAN_MAP && len >= HUGE_PAGE {
                // Only aligned stretches become huge pages, so leave room to start at one.
                let pages = MmapMut::map_anon(len.saturating_add(HUGE_PAGE));
                let pages = pages.map_err(|_| out_of_memory(Some(len)))?;
                let start = pages.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
                let _ = pages.advise_range(memmap2::Advice::HugePage, start, len);
                return Ok(Self { allocation: Allocation::Pages(pages), range: start..start + len });
            }
        }
        Self::zeroed(len)
    }
}

/// An empty vector that can take so many items without allocating.
pub(crate) fn room_for<T>(items: usize) -> Result<Vec<T>, Error> {
    let mut room = Vec::new();
    let failed = |_| Error::OutOfMemory(out_of_memory(items.checked_mul(size_of::<T>())));
    room.try_reserve_exact(items).map(|()| room).map_err(failed)
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let all: &[u8] = match &self.allocation {
            Allocation::Heap(lines) => bytemuck::cast_slice(lines),
            #[cfg(feature = "std")]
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
            #[cfg(feature = "std")]
            Allocation::Pages(pages) => pages,
        };
        &mut all[self.range.clone()]
    }
}
