//! One block from each of several rows, bounds-checked once rather than at every load.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::MAX_LANES;

/// Equally long byte ranges, one for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    /// Invariant: `len` bytes are readable from `skip` bytes past each of these, for `'a`.
    starts: [*const u8; MAX_LANES],
    skip: usize,
    len: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Rows<'a> {
    /// The rows at the start of `data`, which holds at least one. Lanes past its end repeat its last row.
    #[inline(always)]
    pub(crate) fn new(data: &'a [u8], row_bytes: usize) -> Self {
        let last = data.len().checked_sub(row_bytes).expect("a panel has a row");
        let mut starts = [data.as_ptr(); MAX_LANES];
        let mut offset = 0;
        for start in &mut starts {
            *start = start.wrapping_add(offset);
            offset = last.min(offset + row_bytes);
        }
        Self { starts, skip: 0, len: row_bytes, borrow: PhantomData }
    }

    /// The `len` bytes at `offset` of each row.
    #[inline(always)]
    pub(crate) fn part(self, offset: usize, len: usize) -> Self {
        assert!(len <= self.len && offset <= self.len - len);
        Self { skip: self.skip + offset, len, ..self }
    }

    /// The value at `offset` of a lane's row.
    #[inline(always)]
    pub(crate) fn read<T: Pod>(&self, lane: usize, offset: usize) -> T {
        assert!(size_of::<T>() <= self.len && offset <= self.len - size_of::<T>());
        // SAFETY: the assertion keeps the read within the readable `len` bytes, and any bytes are a `Pod`.
        unsafe { self.starts[lane].add(self.skip).add(offset).cast::<T>().read_unaligned() }
    }
}
