//! Products of float weights, which are sums along each row in [`SUM_LANES`] lanes.

use super::Product;
use super::prefetch::LINE;
use crate::format::float::Widen;
use crate::isa::{Floats, Isa, Vectors, enter, read};
use crate::math::{SUM_LANES, add_lanes};
use crate::unroll::{each, unroll};
use crate::{Activations, Level, Rounding, SPAN};

/// Rows that are multiplied together. Each comes from its own part of the range, which is then read in order.
const ROWS: usize = 4;

/// How far ahead of its use each of those parts is asked for, in bytes.
const PREFETCH_LEAD: usize = 1536;

/// [`SUM_LANES`] activations.
type Group = [u8; SUM_LANES * 4];

#[inline(always)]
pub(super) fn multiply<I: Isa, F: Widen>(isa: I, mut product: Product<'_>) -> Level {
    let mut token = 0;
    while token < product.input.tokens {
        token += match product.input.tokens - token {
            4.. if const { I::ROOMY } => sweep::<I, F, 4>(isa, &mut product, token),
            2.. => sweep::<I, F, 2>(isa, &mut product, token),
            _ => sweep::<I, F, 1>(isa, &mut product, token),
        };
    }
    I::LEVEL
}

/// Multiplies every row by the `T` tokens from `first`, and returns `T`.
#[inline(always)]
fn sweep<I: Isa, F: Widen, const T: usize>(isa: I, product: &mut Product<'_>, first: usize) -> usize {
    let Product { matrix, rows, input, out } = product;
    enter!(isa, {
        let part = rows.len().div_ceil(ROWS);
        for index in 0..part {
            let at: [_; ROWS] = each!(|r| (r * part + index).min(rows.len() - 1));
            let weights = each!(|r| &matrix.bytes_from(rows.start + at[r])[..matrix.row_bytes()]);
            let mut lanes = [[[0.0; SUM_LANES]; ROWS]; T];
            for lane in (0..SUM_LANES).step_by(I::LANES) {
                let sums = sum_lanes::<I, F, T>(isa, weights, input, first, lane);
                unroll!(T, |t| unroll!(ROWS, |r| sums[t][r].store(&mut lanes[t][r][lane..])));
            }
            for (t, lanes) in lanes.iter().enumerate() {
                for (row, lanes) in at.iter().zip(lanes) {
                    out[(first + t) * rows.len() + row] = add_lanes(isa, lanes);
                }
            }
        }
    });
    T
}

/// One vector of the lanes of each sum, starting at `lane`.
#[inline(always)]
fn sum_lanes<I: Isa, F: Widen, const T: usize>(
    isa: I,
    weights: [&[u8]; ROWS],
    input: &Activations<'_>,
    first: usize,
    lane: usize,
) -> [[Floats<I>; ROWS]; T] {
    let (group_bytes, span_bytes) = (SUM_LANES * size_of::<F>(), SPAN * size_of::<F>());
    let spans = input.spans.as_chunks().0.as_chunks::<{ SPAN / SUM_LANES }>().0;
    let lane = lane.min(SUM_LANES - I::LANES);
    // Narrow vectors pass over a row several times, and each pass asks for its share of the next one.
    let (starts, row_bytes): ([_; ROWS], _) = (each!(|r| weights[r].as_ptr()), weights[0].len());
    let mut ahead =
        if I::LANES < SUM_LANES { row_bytes + row_bytes / SUM_LANES * lane } else { PREFETCH_LEAD };
    let mut sums = [[isa.floats(0.0); ROWS]; T];
    for (span, tokens) in spans.chunks_exact(input.tokens).enumerate() {
        let tokens: &[[Group; SPAN / SUM_LANES]] = &tokens[first..][..T];
        let len = span_bytes.min(row_bytes - span * span_bytes);
        let weights: [_; ROWS] = each!(|r| &weights[r][span * span_bytes..][..len]);
        let whole = len / group_bytes;
        for group in 0..whole {
            // Later tokens find the weights in the cache.
            if first == 0 && (group * I::LANES * size_of::<F>()).is_multiple_of(LINE) {
                unroll!(ROWS, |r| isa.prefetch(starts[r].wrapping_add(ahead)));
                ahead += LINE;
            }
            let weights = each!(|r| &weights[r][group * group_bytes..][..group_bytes]);
            add_group::<I, F, T>(isa, &mut sums, weights, each!(|t| &tokens[t][group]), lane);
        }
        if len % group_bytes != 0 {
            let mut padded = [[0; size_of::<Group>()]; ROWS];
            unroll!(ROWS, |r| padded[r][..len % group_bytes]
                .copy_from_slice(&weights[r][whole * group_bytes..]));
            add_group::<I, F, T>(
                isa,
                &mut sums,
                each!(|r| &padded[r][..]),
                each!(|t| &tokens[t][whole]),
                lane,
            );
        }
    }
    sums
}

#[inline(always)]
fn add_group<I: Isa, F: Widen, const T: usize>(
    isa: I,
    sums: &mut [[Floats<I>; ROWS]; T],
    weights: [&[u8]; ROWS],
    tokens: [&Group; T],
    lane: usize,
) {
    let activations: [_; T] = each!(|t| Floats(isa, read(&tokens[t][4 * lane..])));
    unroll!(ROWS, |r| {
        let weights = F::load(isa, &weights[r][lane * size_of::<F>()..]);
        unroll!(T, |t| {
            sums[t][r] = match F::ROUNDING {
                Rounding::Float13 => sums[t][r].add_exact_product(weights, activations[t]),
                _ => sums[t][r] + weights * activations[t],
            };
        });
    });
}
