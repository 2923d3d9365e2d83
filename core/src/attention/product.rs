//! The product of a few rows of 13-bit floats and a matrix of f16: both halves of attention.

use core::ops::Range;

use crate::isa::{Floats, Isa, Vectors};
use crate::matmul::Prefetcher;
use crate::unroll::{each, unroll};

/// Rows of f16.
#[derive(Clone, Copy)]
pub(super) struct Halves<'a> {
    pub(super) bytes: &'a [u8],
    /// Values in a row.
    pub(super) stride: usize,
}

/// Calls `emit(q, column, sums)` with each vector of `columns` of the product `left * right`.
///
/// Each lane is one sum, taken in ascending order. The prefetcher moves as far as `right` is read.
#[inline(always)]
pub(super) fn product<I: Isa, const Q: usize>(
    isa: I,
    left: [&[f32]; Q],
    right: Halves<'_>,
    columns: Range<usize>,
    mut prefetcher: Option<Prefetcher>,
    mut emit: impl FnMut(usize, usize, Floats<I>),
) {
    let mut column = columns.start;
    while column < columns.end {
        column += match (columns.end - column) / I::LANES {
            4.. if const { I::ROOMY || Q <= 2 } => {
                tile::<I, Q, 4>(isa, left, right, column, &mut prefetcher, &mut emit)
            }
            2.. => tile::<I, Q, 2>(isa, left, right, column, &mut prefetcher, &mut emit),
            _ => tile::<I, Q, 1>(isa, left, right, column, &mut prefetcher, &mut emit),
        };
    }
}

/// Does `V` vectors of columns, and returns how many columns that is.
#[inline(always)]
fn tile<I: Isa, const Q: usize, const V: usize>(
    isa: I,
    left: [&[f32]; Q],
    right: Halves<'_>,
    column: usize,
    prefetcher: &mut Option<Prefetcher>,
    emit: &mut impl FnMut(usize, usize, Floats<I>),
) -> usize {
    let depth = left[0].len();
    let left: [_; Q] = each!(|q| &left[q][..depth]);
    let (start, len) = (2 * column, 2 * V * I::LANES);
    let mut sums = [[isa.floats(0.0); V]; Q];
    for (k, row) in (0..depth).zip(right.bytes.chunks_exact(2 * right.stride)) {
        if let Some(prefetcher) = prefetcher {
            prefetcher.advance(isa, len);
        }
        let row = &row[start..][..len];
        let halves: [_; V] = each!(|v| Floats(isa, isa.load_f16(&row[2 * v * I::LANES..])));
        unroll!(Q, |q| {
            let factor = isa.floats(left[q][k]);
            sums[q] = each!(|v| sums[q][v].add_exact_product(factor, halves[v]));
        });
    }
    unroll!(Q, |q| unroll!(V, |v| emit(q, column + v * I::LANES, sums[q][v])));
    V * I::LANES
}
