//! The product of a few rows and a matrix from the cache: both halves of attention.
//!
//! A cell of the matrix is an f16, and the rows have 13-bit floats. With `Q8` a cell is two `i8`, and each float
//! of a row is the bits of two `i16`.

use core::ops::Range;

use crate::isa::{Floats, Ints, Isa, Vectors};
use crate::matmul::Prefetcher;
use crate::unroll::{each, unroll};

/// Rows of two-byte cells.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub(super) bytes: &'a [u8],
    /// Cells in a row.
    pub(super) stride: usize,
}

/// Calls `emit(q, column, sums)` with each vector of `columns` of the product `left * right`.
///
/// Each lane is one sum, taken in ascending order. The prefetcher moves as far as `right` is read.
#[inline(always)]
pub(super) fn product<I: Isa, const Q: usize, const Q8: bool>(
    isa: I,
    left: [&[f32]; Q],
    right: Cells<'_>,
    columns: Range<usize>,
    mut prefetcher: Option<Prefetcher>,
    mut emit: impl FnMut(usize, usize, Floats<I>),
) {
    let mut column = columns.start;
    while column < columns.end {
        column += match (columns.end - column) / I::LANES {
            4.. if const { I::ROOMY || Q <= 2 } => {
                tile::<I, Q, 4, Q8>(isa, left, right, column, &mut prefetcher, &mut emit)
            }
            2.. => tile::<I, Q, 2, Q8>(isa, left, right, column, &mut prefetcher, &mut emit),
            _ => tile::<I, Q, 1, Q8>(isa, left, right, column, &mut prefetcher, &mut emit),
        };
    }
}

/// Does `V` vectors of columns, and returns how many columns that is.
#[inline(always)]
fn tile<I: Isa, const Q: usize, const V: usize, const Q8: bool>(
    isa: I,
    left: [&[f32]; Q],
    right: Cells<'_>,
    column: usize,
    prefetcher: &mut Option<Prefetcher>,
    emit: &mut impl FnMut(usize, usize, Floats<I>),
) -> usize {
    let depth = left[0].len();
    let left: [_; Q] = each!(|q| &left[q][..depth]);
    let (start, len) = (2 * column, 2 * V * I::LANES);
    let mut sums = [[isa.ints(0); V]; Q];
    for (k, row) in (0..depth).zip(right.bytes.chunks_exact(2 * right.stride)) {
        if let Some(prefetcher) = prefetcher {
            prefetcher.advance(isa, len);
        }
        let row = &row[start..][..len];
        let cells: [_; V] = each!(|v| load::<I, Q8>(isa, &row[2 * v * I::LANES..]));
        unroll!(Q, |q| sums[q] = each!(|v| add_product::<I, Q8>(sums[q][v], left[q][k], cells[v])));
    }
    unroll!(Q, |q| unroll!(V, |v| {
        emit(q, column + v * I::LANES, if Q8 { sums[q][v].to_floats() } else { sums[q][v].as_floats() });
    }));
    V * I::LANES
}

#[inline(always)]
fn load<I: Isa, const Q8: bool>(isa: I, cells: &[u8]) -> Ints<I> {
    if const { Q8 } { Ints(isa, isa.load_pairs(cells)) } else { Floats(isa, isa.load_f16(cells)).bits() }
}

#[inline(always)]
fn add_product<I: Isa, const Q8: bool>(sum: Ints<I>, factor: f32, Ints(isa, cells): Ints<I>) -> Ints<I> {
    if const { Q8 } {
        Ints(isa, isa.dot_loaded_pair(sum.1, cells, factor.to_bits() as i32))
    } else {
        sum.as_floats().add_exact_product(isa.floats(factor), Ints(isa, cells).as_floats()).bits()
    }
}
