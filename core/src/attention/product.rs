//! The product of a few rows and a matrix from the cache: both halves of attention.
//!
//! A cell of the matrix is an f16, and the rows have 13-bit floats. With `Q8` a cell is two `i8`, and each float
//! of a row is the bits of two `i16`.
//!
//! ```text
//! for each tile of columns:
//!     for each k, in ascending order:
//!         sums[q][column] += left[q][k] * right[k][column]
//! ```
//!
//! - A tile has as many sums as there are registers to spare, so each cell is widened once for all the rows.
//! - Bounds are checked once for a tile, and four `k` make one turn of the loop. Otherwise there is more
//!   counting than the CPU can do beside its multiplications.

use core::ops::Range;

use crate::isa::{Floats, Ints, Isa, Vectors};
use crate::math::SUM_LANES;
use crate::matmul::Prefetcher;
use crate::unroll::{each, unroll};

/// Rows of the matrix in one turn of the loop.
const TURN: usize = 4;

/// Rows of two-byte cells.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub(super) bytes: &'a [u8],
    /// Cells in a row.
    pub(super) stride: usize,
}

/// Calls `emit(q, column, sums)` with each vector of `columns`, which are whole groups of [`SUM_LANES`], of the
/// product `left * right`. Each lane is one sum, taken in ascending order.
///
/// The prefetcher moves `QUARTERS` quarters as far as `right` is read.
#[inline(always)]
pub(super) fn product<I: Isa, const Q: usize, const Q8: bool, const QUARTERS: usize>(
    isa: I,
    left: [&[f32]; Q],
    right: Cells<'_>,
    columns: Range<usize>,
    prefetcher: &mut Option<Prefetcher>,
    mut emit: impl FnMut(usize, usize, Floats<I>),
) {
    let mut column = columns.start;
    while column < columns.end {
        let vectors = (columns.end - column) / I::LANES;
        // An integer product needs a register of its own on its way to the sum.
        column += if const { I::ROOMY || Q <= 2 || (Q == 3 && !Q8) }
            && (const { 4 * I::LANES <= SUM_LANES } || vectors >= 4)
        {
            tile::<I, Q, 4, Q8, QUARTERS>(isa, left, right, column, prefetcher, &mut emit)
        } else if const { 2 * I::LANES <= SUM_LANES } || vectors >= 2 {
            tile::<I, Q, 2, Q8, QUARTERS>(isa, left, right, column, prefetcher, &mut emit)
        } else {
            tile::<I, Q, 1, Q8, QUARTERS>(isa, left, right, column, prefetcher, &mut emit)
        };
    }
}

/// Does `V` vectors of columns, and returns how many columns that is.
#[inline(always)]
#[allow(unsafe_code)]
fn tile<I: Isa, const Q: usize, const V: usize, const Q8: bool, const QUARTERS: usize>(
    isa: I,
    left: [&[f32]; Q],
    right: Cells<'_>,
    column: usize,
    prefetcher: &mut Option<Prefetcher>,
    emit: &mut impl FnMut(usize, usize, Floats<I>),
) -> usize {
    let (depth, row_bytes) = (left[0].len(), 2 * right.stride);
    let left: [_; Q] = each!(|q| &left[q][..depth]);
    let (start, len) = (2 * column, 2 * V * I::LANES);
    assert!(start + len <= row_bytes && depth * row_bytes <= right.bytes.len());
    let mut sums = [[isa.ints(0); V]; Q];
    let mut k = 0;
    // One lane gains little from unrolling, and firmware has to be small.
    while const { I::LANES > 1 } && k + TURN <= depth {
        if let Some(prefetcher) = prefetcher {
            prefetcher.advance(isa, TURN * len * QUARTERS / 4);
        }
        // SAFETY: the rows are below `depth`, for which both sides were checked.
        unroll!(TURN, |row| unsafe { add_row::<I, Q, V, Q8>(isa, &mut sums, left, right, k + row, start) });
        k += TURN;
    }
    for k in k..depth {
        // SAFETY: as above.
        unsafe { add_row::<I, Q, V, Q8>(isa, &mut sums, left, right, k, start) };
    }
    unroll!(Q, |q| unroll!(V, |v| {
        emit(q, column + v * I::LANES, if Q8 { sums[q][v].to_floats() } else { sums[q][v].as_floats() });
    }));
    V * I::LANES
}

/// Adds the products with row `k` of `right`, from its byte `start`.
///
/// # Safety
/// Each of `left` has an element `k`, and that row of `right` has `V` vectors of cells from `start`.
#[inline(always)]
#[allow(unsafe_code)]
unsafe fn add_row<I: Isa, const Q: usize, const V: usize, const Q8: bool>(
    isa: I,
    sums: &mut [[Ints<I>; V]; Q],
    left: [&[f32]; Q],
    right: Cells<'_>,
    k: usize,
    start: usize,
) {
    // SAFETY: the caller's promise.
    let row = unsafe {
        right.bytes.get_unchecked(2 * right.stride * k + start..).get_unchecked(..2 * V * I::LANES)
    };
    // SAFETY: the caller's promise.
    let factors: [_; Q] = each!(|q| unsafe { left[q].get_unchecked(k) });
    // The shorter side stays in registers.
    if const { Q < V } {
        unroll!(V, |v| {
            let cells = load::<I, Q8>(isa, &row[2 * v * I::LANES..]);
            unroll!(Q, |q| sums[q][v] = add_product::<I, Q8>(sums[q][v], *factors[q], cells));
        });
    } else {
        let cells: [_; V] = each!(|v| load::<I, Q8>(isa, &row[2 * v * I::LANES..]));
        unroll!(Q, |q| sums[q] = each!(|v| add_product::<I, Q8>(sums[q][v], *factors[q], cells[v])));
    }
}

#[inline(always)]
fn load<I: Isa, const Q8: bool>(isa: I, cells: &[u8]) -> Ints<I> {
    if const { Q8 } { Ints(isa, isa.load_pairs(cells)) } else { Floats(isa, isa.load_f16(cells)).bits() }
}

#[inline(always)]
fn add_product<I: Isa, const Q8: bool>(sum: Ints<I>, factor: f32, Ints(isa, cells): Ints<I>) -> Ints<I> {
    let sum = if const { Q8 } {
        isa.dot_loaded_pair(sum.1, cells, factor.to_bits() as i32)
    } else {
        sum.as_floats().add_exact_product(isa.floats(factor), Ints(isa, cells).as_floats()).bits().1
    };
    Ints(isa, isa.pin(sum))
}
