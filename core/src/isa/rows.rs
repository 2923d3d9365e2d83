//! The same place in several rows, bounds-checked once for a block rather than at every load.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::MAX_LANES;

/// Equally long rows of bytes, one for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    /// Invariant: `len` bytes are readable from each of these, for `'a`.
    starts: [*const u8; MAX_LANES],
    len: usize,
    borrow: PhantomData<&'a [u8]>,
}

/// A range of each of some [`Rows`].
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    rows: &'a Rows<'a>,
    /// Invariant: this and `len` add up to at most the length of a row.
    start: usize,
    len: usize,
}

/// A [`Part`] of `N` bytes.
#[derive(Clone, Copy)]
pub(crate) struct Pieces<'a, const N: usize = 16> {
    rows: &'a Rows<'a>,
    start: usize,
}

impl<'a> Rows<'a> {
    /// The rows at the start of `data`, which holds at least one. Lanes past its end repeat its last row.
    #[inline]
    pub(crate) fn new(data: &'a [u8], len: usize) -> Self {
        let last = data.len().checked_sub(len).expect("a panel has a row");
        let mut starts = [data.as_ptr(); MAX_LANES];
        let mut offset = 0;
        for start in &mut starts {
            *start = start.wrapping_add(offset);
            offset = last.min(offset + len);
        }
        Self { starts, len, borrow: PhantomData }
    }

    /// The `len` bytes at `start` of each row.
    #[inline(always)]
    pub(crate) fn part(&self, start: usize, len: usize) -> Part<'_> {
        assert!(len <= self.len && start <= self.len - len);
        Part { rows: self, start, len }
    }
}

impl<'a> Part<'a> {
    /// The `N` bytes at `offset` of each row's part.
    #[inline(always)]
    pub(crate) fn pieces<const N: usize>(self, offset: usize) -> Pieces<'a, N> {
        assert!(N <= self.len && offset <= self.len - N);
        Pieces { rows: self.rows, start: self.start + offset }
    }
}

impl<const N: usize> Pieces<'_, N> {
    /// A lane's bytes.
    #[inline(always)]
    pub(crate) fn read<T: Pod>(self, lane: usize) -> T {
        const { assert!(size_of::<T>() == N) };
        // SAFETY: `Rows::part` and `Part::pieces` kept these bytes within the row, and any bytes are a `Pod`.
        unsafe { self.rows.starts[lane].add(self.start).cast::<T>().read_unaligned() }
    }
}

impl<'a> Pieces<'a, 32> {
    #[inline(always)]
    pub(crate) fn halves(self) -> [Pieces<'a>; 2] {
        [Pieces { rows: self.rows, start: self.start }, Pieces { rows: self.rows, start: self.start + 16 }]
    }
}
