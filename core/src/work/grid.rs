//! The output view that threads share without overlapping.
#![allow(unsafe_code)]

use core::marker::PhantomData;
use core::ops::{Bound, Range, RangeBounds};
use core::slice;

/// An exclusive view of a rectangle within a row-major buffer: a `&mut [T]` in two dimensions.
#[derive(Debug)]
pub struct Grid<'a, T> {
    /// Element (0, 0) of the whole buffer. Of that buffer, the view owns its rectangle alone.
    whole: *mut T,
    stride: usize,
    origin: (usize, usize),
    rows: usize,
    columns: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a grid is an exclusive borrow of its elements, as `&mut [T]` is.
unsafe impl<T: Send> Send for Grid<'_, T> {}
// SAFETY: the safe methods of a shared grid only read, as those of `&&mut [T]` do.
unsafe impl<T: Sync> Sync for Grid<'_, T> {}

impl<'a, T> Grid<'a, T> {
    /// Views the first `rows * columns` elements of `data`.
    ///
    /// # Panics
    /// If `data` is shorter than that.
    #[inline]
    #[track_caller]
    pub fn new(data: &'a mut [T], rows: usize, columns: usize) -> Self {
        let length = data.len();
        assert!(
            rows.checked_mul(columns).is_some_and(|needed| needed <= length),
            "a grid of {rows} x {columns} does not fit in {length} elements"
        );
        Self { whole: data.as_mut_ptr(), stride: columns, origin: (0, 0), rows, columns, borrow: PhantomData }
    }

    /// The number of rows in this view.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns in this view.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Whether the view has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    /// The row and column at which this view starts in the grid that [`new`](Self::new) made.
    #[inline]
    pub fn origin(&self) -> (usize, usize) {
        self.origin
    }

    /// Row `index` of this view.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    #[track_caller]
    pub fn row(&self, index: usize) -> &[T] {
        // SAFETY: the row is inside the rectangle that `self` owns, and `self` stays borrowed.
        unsafe { slice::from_raw_parts(self.row_start(index), self.columns) }
    }

    /// Row `index` of this view, for writing.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline]
    #[track_caller]
    pub fn row_mut(&mut self, index: usize) -> &mut [T] {
        // SAFETY: the row is inside the rectangle that `self` owns, and `self` stays borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.row_start(index), self.columns) }
    }

    /// Every row in turn, for writing.
    #[inline]
    pub fn rows_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> {
        // SAFETY: as in `row_mut`; each row is yielded once, and rows do not overlap.
        (0..self.rows).map(|index| unsafe { slice::from_raw_parts_mut(self.row_start(index), self.columns) })
    }

    /// The whole view as one slice, unless there are gaps between its rows.
    #[inline]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: the elements are exactly those that `self` owns, and it stays borrowed exclusively.
        self.contiguous().map(|elements| unsafe { &mut *elements })
    }

    /// The same view for a shorter time, so that it can be passed on and then used again.
    #[inline]
    pub fn reborrow(&mut self) -> Grid<'_, T> {
        Grid { borrow: PhantomData, ..*self }
    }

    /// Narrows the view to some of its rows and columns. [`reborrow`](Self::reborrow) first to keep it.
    ///
    /// # Panics
    /// If a range is reversed or leaves the view.
    #[inline]
    #[track_caller]
    pub fn view(self, rows: impl RangeBounds<usize>, columns: impl RangeBounds<usize>) -> Self {
        // SAFETY: `self` is consumed, so the part is the only view left, and it keeps the lifetime.
        unsafe { self.part(rows, columns) }
    }

    /// Cuts the view in two before column `at`.
    ///
    /// # Panics
    /// If `at` is beyond the last column's end.
    #[inline]
    #[track_caller]
    pub fn split_at_column(self, at: usize) -> (Self, Self) {
        // SAFETY: `self` is consumed, and the two parts share no column.
        unsafe { (self.part(.., ..at), self.part(.., at..)) }
    }

    /// # Safety
    /// `'p` ends within `'a`, and until then nothing else touches the chosen elements.
    #[inline]
    #[track_caller]
    pub(super) unsafe fn part<'p>(
        &self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Grid<'p, T> {
        let (rows, columns) = (within(rows, self.rows), within(columns, self.columns));
        Grid {
            origin: (self.origin.0 + rows.start, self.origin.1 + columns.start),
            rows: rows.len(),
            columns: columns.len(),
            borrow: PhantomData,
            ..*self
        }
    }

    /// The elements of the view, if nothing else lies between them.
    #[inline]
    pub(super) fn contiguous(&self) -> Option<*mut [T]> {
        let start = if self.is_empty() { self.whole } else { self.row_start(0) };
        (self.rows <= 1 || self.columns == self.stride || self.columns == 0)
            .then(|| core::ptr::slice_from_raw_parts_mut(start, self.rows * self.columns))
    }

    #[inline]
    #[track_caller]
    fn row_start(&self, index: usize) -> *mut T {
        assert!(index < self.rows, "the row is outside the grid");
        self.whole.wrapping_add((self.origin.0 + index) * self.stride + self.origin.1)
    }
}

/// A slice is a grid of one row.
impl<'a, T> From<&'a mut [T]> for Grid<'a, T> {
    #[inline]
    fn from(data: &'a mut [T]) -> Self {
        let columns = data.len();
        Self::new(data, 1, columns)
    }
}

#[inline]
#[track_caller]
fn within(range: impl RangeBounds<usize>, length: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => Some(start),
        Bound::Excluded(&before) => before.checked_add(1),
        Bound::Unbounded => Some(0),
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.checked_add(1),
        Bound::Excluded(&end) => Some(end),
        Bound::Unbounded => Some(length),
    };
    match (start, end) {
        (Some(start), Some(end)) if start <= end && end <= length => start..end,
        _ => panic!("the range is outside the grid"),
    }
}
