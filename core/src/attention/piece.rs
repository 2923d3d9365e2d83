//! A few queries against one piece of the cache: scores, softmax, and the weighted sum of values.

use core::ops::Range;

use super::product::{Halves, product};
use super::{Attention, PIECE};
use crate::isa::{Floats, Isa, Scalar, Vectors, enter};
use crate::math::{SUM_LANES, Sum, exp, exp_each, keep_13_bits};
use crate::matmul::Prefetcher;
use crate::unroll::{each, unroll};

/// Keys whose score is this far below the best of their piece get no weight.
const NEGLIGIBLE_SCORE: f32 = -60.0;

/// Merges a piece's best score and sum of weights into a state's. Returns the factors for the two sides' sums.
#[inline(always)]
pub(super) fn merge_totals(totals: &mut [f32], [best, weight]: [f32; 2]) -> [f32; 2] {
    let lesser = |gap: f32| exp(Scalar.floats(gap)).zero_if_below(Scalar.floats(gap), NEGLIGIBLE_SCORE).1;
    let factors = if weight == 0.0 {
        [1.0, 0.0]
    } else if best > totals[0] {
        [lesser(core::mem::replace(&mut totals[0], best) - best), 1.0]
    } else {
        [1.0, lesser(best - totals[0])]
    };
    totals[1] = totals[1] * factors[0] + weight * factors[1];
    factors
}

/// A call of [`Attention::attend`], taken a few queries at a time.
pub(super) struct Job<'a> {
    pub(super) attention: Attention,
    pub(super) piece: &'a [u8],
    /// Taken by the first tile, after which the piece is in the cache.
    pub(super) upcoming: Option<&'a [u8]>,
    pub(super) queries: &'a [f32],
    pub(super) visible: &'a dyn Fn(usize) -> Range<usize>,
    pub(super) states: &'a mut [f32],
    /// The first query that is still to do.
    pub(super) first: usize,
}

impl Job<'_> {
    pub(super) fn next_tile<I: Isa>(&mut self, isa: I, left: usize) {
        match left {
            6 | 7 | 9.. => enter!(isa, self.tile::<I, 6>(isa)),
            4 | 5 | 8 => enter!(isa, self.tile::<I, 4>(isa)),
            3 => enter!(isa, self.tile::<I, 3>(isa)),
            2 => enter!(isa, self.tile::<I, 2>(isa)),
            _ => enter!(isa, self.tile::<I, 1>(isa)),
        }
    }

    #[inline(always)]
    fn tile<I: Isa, const Q: usize>(&mut self, isa: I) {
        let Attention { head_size, .. } = self.attention;
        let (padded, state_len) = (self.attention.padded(), self.attention.state_len());
        let first = self.first;
        self.first += Q;

        let mut visible = [const { 0..0 }; Q];
        let mut slots = Range { start: PIECE, end: 0 };
        for (query, visible) in visible.iter_mut().enumerate() {
            let asked = (self.visible)(first + query);
            if asked.start < asked.end.min(PIECE) {
                *visible = asked.start..asked.end.min(PIECE);
                slots = slots.start.min(visible.start)..slots.end.max(visible.end);
            }
        }
        if slots.is_empty() {
            return;
        }
        let columns = slots.start / SUM_LANES * SUM_LANES..slots.end.next_multiple_of(SUM_LANES);
        let (keys, values) = self.piece.split_at(self.attention.key_bytes());
        let values = &values[2 * padded * slots.start..2 * padded * slots.end];
        let upcoming = self.upcoming.take();

        let mut scores = [[0.0; PIECE]; Q];
        let queries = each!(|q| &self.queries[(first + q) * head_size..][..head_size]);
        let keys = Halves { bytes: keys, stride: PIECE };
        let prefetcher = upcoming.map(|_| Prefetcher::new(isa, values, 0));
        product::<I, Q>(
            isa,
            queries,
            keys,
            columns.clone(),
            prefetcher,
            #[inline(always)]
            |q, column, score| score.store(&mut scores[q][column..]),
        );

        let states = &mut self.states[first * state_len..][..Q * state_len];
        let totals = softmax_numerators(isa, &mut scores, &visible, columns);
        let factors: [_; Q] = each!(|q| merge_totals(&mut states[q * state_len + padded..], totals[q]));

        let weights = each!(|q| &scores[q][slots.clone()]);
        let prefetcher =
            upcoming.filter(|piece| !piece.is_empty()).map(|piece| Prefetcher::new(isa, piece, 0));
        product::<I, Q>(
            isa,
            weights,
            Halves { bytes: values, stride: padded },
            0..padded,
            prefetcher,
            #[inline(always)]
            |q, column, sum| {
                let state = &mut states[q * state_len + column..];
                (isa.load(state) * factors[q][0] + sum * factors[q][1]).store(state);
            },
        );
    }
}

/// Turns the scores in `columns` into weights of 13 bits, relative to each query's best, and zero where it
/// cannot see. Returns each query's best score and sum of weights.
#[inline(always)]
fn softmax_numerators<I: Isa, const Q: usize>(
    isa: I,
    scores: &mut [[f32; PIECE]; Q],
    visible: &[Range<usize>; Q],
    columns: Range<usize>,
) -> [[f32; 2]; Q] {
    for (scores, visible) in scores.iter_mut().zip(visible).filter(|(_, visible)| **visible != columns) {
        scores[..visible.start].fill(f32::NEG_INFINITY);
        scores[visible.end..].fill(f32::NEG_INFINITY);
    }
    let groups = columns.start / SUM_LANES..columns.end.min(PIECE) / SUM_LANES;
    let mut best: [Floats<I>; Q] = each!(|_| isa.floats(f32::NEG_INFINITY));
    for column in (groups.start * SUM_LANES..groups.end * SUM_LANES).step_by(I::LANES) {
        best = each!(|q| best[q].max(isa.load(&scores[q][column..])));
    }
    let best: [f32; Q] = each!(|q| if visible[q].is_empty() { 0.0 } else { best[q].largest() });

    let mut sums = [Sum::new(isa); Q];
    for group in groups {
        for vector in 0..Sum::<I>::VECTORS {
            let column = group * SUM_LANES + vector * I::LANES;
            let gaps: [_; Q] = each!(|q| isa.load(&scores[q][column..]) - best[q]);
            let powers = exp_each(gaps);
            unroll!(Q, |q| {
                let weights = keep_13_bits(powers[q].zero_if_below(gaps[q], NEGLIGIBLE_SCORE));
                weights.store(&mut scores[q][column..]);
                sums[q].add(vector, weights);
            });
        }
    }
    each!(|q| [best[q], sums[q].total()])
}
