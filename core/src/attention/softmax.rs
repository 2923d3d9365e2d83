//! Softmax, a piece at a time: weights relative to the piece's best score, and the factors that merge pieces.

use core::ops::Range;

use super::PIECE;
use crate::isa::{Floats, Isa, MAX_LANES, Vectors, read};
use crate::math::{SUM_LANES, Sum, exp_of_gaps, keep_13_bits};
use crate::unroll::{each, unroll};

/// Keys whose score is this far below the best of their piece get no weight.
const NEGLIGIBLE_SCORE: f32 = -60.0;

/// Merges a piece's best score and sum of weights into those that end each of `Q` states. Returns the factors
/// for the two sides' sums.
#[inline(always)]
pub(super) fn merge_totals<I: Isa, const Q: usize>(
    isa: I,
    states: &mut [f32],
    totals: [[f32; 2]; Q],
) -> [[f32; 2]; Q] {
    let len = states.len() / Q;
    // What the side with the lower best score is scaled by, with a query to each lane.
    let mut lesser = [0.0; MAX_LANES];
    unroll!(Q, |q| lesser[q] = -(totals[q][0] - states[(q + 1) * len - 2]).abs());
    for lanes in lesser[..Q.next_multiple_of(I::LANES)].chunks_exact_mut(I::LANES) {
        let gaps = isa.load(lanes);
        exp_of_gaps([gaps])[0].zero_if_below(gaps, NEGLIGIBLE_SCORE).store(lanes);
    }
    each!(|q| {
        let ([best, weight], old) = (totals[q], &mut states[(q + 1) * len - 2..][..2]);
        let is_best = weight != 0.0 && best > old[0];
        let factors =
            if is_best { [lesser[q], 1.0] } else { [1.0, if weight == 0.0 { 0.0 } else { lesser[q] }] };
        old[0] = if is_best { best } else { old[0] };
        old[1] = old[1] * factors[0] + weight * factors[1];
        factors
    })
}

/// Turns the scores in `columns` into weights, relative to each query's best, and zero where it cannot see.
/// Returns each query's best score and sum of weights.
///
/// For f16 values the weights have 13 bits. For q8 ones each is left multiplied by its slot's value scale.
/// `before_group` is called for every [`SUM_LANES`] columns.
#[inline(always)]
pub(super) fn numerators<I: Isa, const Q: usize, const Q8: bool>(
    isa: I,
    scores: &mut [[f32; PIECE]; Q],
    visible: &[Range<usize>; Q],
    columns: Range<usize>,
    value_scales: &[u8],
    mut before_group: impl FnMut(),
) -> [[f32; 2]; Q] {
    for (scores, visible) in scores.iter_mut().zip(visible).filter(|(_, visible)| **visible != columns) {
        scores[columns.start..visible.start.max(columns.start)].fill(f32::NEG_INFINITY);
        scores[visible.end.max(columns.start)..columns.end].fill(f32::NEG_INFINITY);
    }
    let groups = columns.start / SUM_LANES..columns.end.min(PIECE) / SUM_LANES;
    let mut best: [Floats<I>; Q] = each!(|_| isa.floats(f32::NEG_INFINITY));
    for column in (groups.start * SUM_LANES..groups.end * SUM_LANES).step_by(I::LANES) {
        best = each!(|q| best[q].max(isa.load(&scores[q][column..])));
    }
    let best: [f32; Q] = each!(|q| if visible[q].is_empty() { 0.0 } else { best[q].largest() });

    let mut sums = [Sum::new(isa); Q];
    for group in groups {
        before_group();
        for vector in 0..Sum::<I>::VECTORS {
            let column = group * SUM_LANES + vector * I::LANES;
            let gaps: [_; Q] = each!(|q| isa.load(&scores[q][column..]) - best[q]);
            let powers = exp_of_gaps(gaps);
            unroll!(Q, |q| {
                let mut weights = powers[q].zero_if_below(gaps[q], NEGLIGIBLE_SCORE);
                if const { Q8 } {
                    // The scale of a slot that is not seen may be anything, so it is masked too.
                    let scaled = powers[q] * Floats(isa, read(&value_scales[4 * column..]));
                    scaled.zero_if_below(gaps[q], NEGLIGIBLE_SCORE).store(&mut scores[q][column..]);
                } else {
                    weights = keep_13_bits(weights);
                    weights.store(&mut scores[q][column..]);
                }
                sums[q].add(vector, weights);
            });
        }
    }
    each!(|q| [best[q], sums[q].total()])
}
