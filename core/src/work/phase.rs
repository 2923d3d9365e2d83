//! Outputs cut into numbered units that different threads may write.
#![allow(unsafe_code)]

use core::ops::Range;

use super::Grid;

mod sealed {
    pub trait Sealed {}
}
use sealed::Sealed;

/// The units of one phase of a job, and the output that belongs to each.
///
/// [`Split`] and [`Units`] are phases. So is a tuple or an array of phases: its members share unit
/// numbers, it has as many units as the longest, and a member's piece is empty where it has none.
pub trait Phase: Sealed + Sync {
    /// The output of some consecutive units.
    type Piece<'p>;
    /// All of the output, for the next phase to read.
    type Whole<'p>: Copy;

    /// The number of units.
    fn units(&self) -> usize;

    /// The fewest units that a thread takes at a time: one ticket's worth.
    fn grain(&self) -> usize;

    /// Makes threads take whole multiples of `units`, except at the very end.
    fn with_grain(self, units: usize) -> Grained<Self>
    where
        Self: Sized,
    {
        Grained { phase: self, grain: units.max(1) }
    }

    /// The number of tickets to start a [`Cursor`](super::Cursor) with.
    #[inline]
    fn tickets(&self) -> usize {
        self.units().div_ceil(self.grain())
    }

    /// Calls `work` with the units of `tickets` and their output: once, or once for each tile.
    ///
    /// # Safety
    /// No other call may be visiting one of these tickets, and no [`whole`](Self::whole) view may
    /// be in use. Tickets claimed from a cursor, and not yet finished, belong to one thread.
    #[inline]
    unsafe fn visit(&self, tickets: Range<usize>, mut work: impl FnMut(Range<usize>, Self::Piece<'_>)) {
        let [start, end] =
            [tickets.start, tickets.end].map(|n| n.saturating_mul(self.grain()).min(self.units()));
        let mut at = start;
        while at < end {
            let stop = if self.is_tiled() { at + 1 } else { end };
            // SAFETY: the caller owns these units, and the piece cannot outlive the call to `work`.
            work(at..stop, unsafe { self.piece(at..stop) });
            at = stop;
        }
    }

    /// Everything that the phase wrote.
    ///
    /// # Safety
    /// `'p` ends before `self` does, and until then no ticket is visited.
    ///
    /// # Panics
    /// If an output has gaps between its rows, and so is not a slice.
    unsafe fn whole<'p>(&self) -> Self::Whole<'p>;

    /// Whether pieces exist only for single units.
    #[doc(hidden)]
    fn is_tiled(&self) -> bool;

    /// # Safety
    /// `'p` ends before `self` does, and until then nothing else touches the output of `units`.
    #[doc(hidden)]
    unsafe fn piece<'p>(&self, units: Range<usize>) -> Self::Piece<'p>;
}

/// A [`Grid`] cut into units. Its piece is a smaller grid.
#[derive(Debug)]
pub struct Split<'a, T> {
    grid: Grid<'a, T>,
    cut: Cut,
    first: usize,
    count: usize,
}

#[derive(Debug, Clone, Copy)]
enum Cut {
    Rows(usize),
    Columns(usize),
    Tiles { rows: usize, columns: usize, across: usize },
}

impl<'a, T> Grid<'a, T> {
    /// Units of so many rows; the last may be short.
    ///
    /// # Panics
    /// If `rows` is zero.
    #[inline]
    pub fn by_rows(self, rows: usize) -> Split<'a, T> {
        Split { count: self.rows().div_ceil(rows), grid: self, cut: Cut::Rows(rows), first: 0 }
    }

    /// Units of so many columns; the last may be short.
    ///
    /// # Panics
    /// If `columns` is zero.
    #[inline]
    pub fn by_columns(self, columns: usize) -> Split<'a, T> {
        Split { count: self.columns().div_ceil(columns), grid: self, cut: Cut::Columns(columns), first: 0 }
    }

    /// One unit for each tile, numbered across and then down; those at the edges may be short.
    /// Tiles are visited one at a time.
    ///
    /// # Panics
    /// If `rows` or `columns` is zero.
    #[inline]
    pub fn by_tiles(self, rows: usize, columns: usize) -> Split<'a, T> {
        let across = self.columns().div_ceil(columns);
        let count = across * self.rows().div_ceil(rows);
        Split { grid: self, cut: Cut::Tiles { rows, columns, across }, first: 0, count }
    }
}

impl<T> Split<'_, T> {
    /// Numbers the units from `unit` instead of 0, so that in a tuple one output can follow another.
    #[inline]
    pub fn starting_at(self, unit: usize) -> Self {
        Self { first: unit, ..self }
    }
}

impl<T> Sealed for Split<'_, T> {}

impl<T: Send + Sync + 'static> Phase for Split<'_, T> {
    type Piece<'p> = Grid<'p, T>;
    type Whole<'p> = &'p [T];

    #[inline]
    fn units(&self) -> usize {
        self.first.checked_add(self.count).expect("too many units")
    }

    #[inline]
    fn grain(&self) -> usize {
        1
    }

    #[inline]
    fn is_tiled(&self) -> bool {
        matches!(self.cut, Cut::Tiles { .. })
    }

    #[inline]
    unsafe fn piece<'p>(&self, units: Range<usize>) -> Grid<'p, T> {
        let [start, end] = [units.start, units.end].map(|n| n.saturating_sub(self.first).min(self.count));
        let span = |units: Range<usize>, size: usize, length: usize| {
            units.start.saturating_mul(size).min(length)..units.end.saturating_mul(size).min(length)
        };
        let (height, width) = (self.grid.rows(), self.grid.columns());
        let (rows, columns) = match self.cut {
            Cut::Rows(size) => (span(start..end, size, height), 0..width),
            Cut::Columns(size) => (0..height, span(start..end, size, width)),
            Cut::Tiles { .. } if start >= end => (0..0, 0..0),
            Cut::Tiles { rows, columns, across } => {
                let (row, column) = (start / across, start % across);
                (span(row..row + 1, rows, height), span(column..column + 1, columns, width))
            }
        };
        // SAFETY: different units map to disjoint rectangles, and the caller owns these units.
        unsafe { self.grid.part(rows, columns) }
    }

    #[inline]
    unsafe fn whole<'p>(&self) -> &'p [T] {
        let elements = self.grid.contiguous().expect("an output that the next phase reads must have no gaps");
        // SAFETY: the grid owns all of these elements, and the caller rules out writers.
        unsafe { &*elements }
    }
}

/// A phase of so many units with no output. Its piece is `()`.
#[derive(Debug, Clone, Copy)]
pub struct Units(pub usize);

impl Sealed for Units {}

impl Phase for Units {
    type Piece<'p> = ();
    type Whole<'p> = ();

    #[inline]
    fn units(&self) -> usize {
        self.0
    }

    #[inline]
    fn grain(&self) -> usize {
        1
    }

    #[inline]
    fn is_tiled(&self) -> bool {
        false
    }

    #[inline]
    unsafe fn piece<'p>(&self, _: Range<usize>) -> Self::Piece<'p> {}

    #[inline]
    unsafe fn whole<'p>(&self) -> Self::Whole<'p> {}
}

/// A phase with a chosen grain: see [`Phase::with_grain`].
#[derive(Debug)]
pub struct Grained<P> {
    phase: P,
    grain: usize,
}

impl<P> Sealed for Grained<P> {}

impl<P: Phase> Phase for Grained<P> {
    type Piece<'p> = P::Piece<'p>;
    type Whole<'p> = P::Whole<'p>;

    fn units(&self) -> usize {
        self.phase.units()
    }

    fn grain(&self) -> usize {
        self.grain
    }

    fn is_tiled(&self) -> bool {
        self.phase.is_tiled()
    }

    unsafe fn piece<'p>(&self, units: Range<usize>) -> Self::Piece<'p> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.phase.piece(units) }
    }

    unsafe fn whole<'p>(&self) -> Self::Whole<'p> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.phase.whole() }
    }
}

impl<P, const N: usize> Sealed for [P; N] {}

impl<P: Phase, const N: usize> Phase for [P; N] {
    type Piece<'p> = [P::Piece<'p>; N];
    type Whole<'p> = [P::Whole<'p>; N];

    fn units(&self) -> usize {
        self.iter().map(P::units).max().unwrap_or(0)
    }

    fn grain(&self) -> usize {
        self.iter().map(P::grain).max().unwrap_or(1)
    }

    fn is_tiled(&self) -> bool {
        self.iter().any(P::is_tiled)
    }

    unsafe fn piece<'p>(&self, units: Range<usize>) -> Self::Piece<'p> {
        // SAFETY: the caller's promise covers every member.
        self.each_ref().map(|member| unsafe { member.piece(units.clone()) })
    }

    unsafe fn whole<'p>(&self) -> Self::Whole<'p> {
        // SAFETY: the caller's promise covers every member.
        self.each_ref().map(|member| unsafe { member.whole() })
    }
}

macro_rules! tuple_phase {
    ($($member:ident $index:tt),+) => {
        impl<$($member),+> Sealed for ($($member,)+) {}

        impl<$($member: Phase),+> Phase for ($($member,)+) {
            type Piece<'p> = ($($member::Piece<'p>,)+);
            type Whole<'p> = ($($member::Whole<'p>,)+);

            fn units(&self) -> usize {
                0usize$(.max(self.$index.units()))+
            }

            fn grain(&self) -> usize {
                1usize$(.max(self.$index.grain()))+
            }

            fn is_tiled(&self) -> bool {
                $(self.$index.is_tiled())||+
            }

            unsafe fn piece<'p>(&self, units: Range<usize>) -> Self::Piece<'p> {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(self.$index.piece(units.clone()),)+) }
            }

            unsafe fn whole<'p>(&self) -> Self::Whole<'p> {
                // SAFETY: the caller's promise covers every member.
                unsafe { ($(self.$index.whole(),)+) }
            }
        }
    };
}

tuple_phase!(A 0, B 1);
tuple_phase!(A 0, B 1, C 2);
tuple_phase!(A 0, B 1, C 2, D 3);
