//! A few queries against one piece of the cache.
//!
//! ```text
//! for each query:
//!     scores = query * keys                              product
//!     weights = exp(scores - the best of them)           numerators
//!     state = state * old + (weights * values) * new     merge_totals, product
//! ```
//!
//! - Up to six queries go together, so that they share each load, and their chains of `exp` overlap.
//! - Keys are stored by dimension, so a lane is a slot and no sum crosses lanes.
//! - Memory is the limit for the first tile. It asks for the values until it needs them, and then for the next
//!   piece's keys.
//! - With `Q8` both products are of integers. A key's scale multiplies its score. A value's multiplies its
//!   weight, and the weights are then rounded to 16 bits.

use core::ops::Range;

use super::product::{Cells, product};
use super::softmax::{merge_totals, numerators};
use super::{Attention, PIECE, q8};
use crate::isa::{Floats, Isa, Vectors, enter, read};
use crate::math::SUM_LANES;
use crate::matmul::Prefetcher;
use crate::unroll::each;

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

/// A row for each query of a tile, which starts at a cache line.
#[repr(align(64))]
struct Scores<const Q: usize>([[f32; PIECE]; Q]);

impl Job<'_> {
    /// Does some of the queries that are `left`, in tiles of one size.
    pub(super) fn next_tiles<I: Isa, const Q8: bool>(&mut self, isa: I, left: usize) {
        match left {
            // Eight are left for two tiles of four.
            6 | 7 | 9.. => enter!(isa, self.tiles::<I, 6, Q8>(isa, left / 6 - usize::from(left % 6 == 2))),
            4 | 5 | 8 => enter!(isa, self.tiles::<I, 4, Q8>(isa, left / 4)),
            3 => enter!(isa, self.tiles::<I, 3, Q8>(isa, 1)),
            2 => enter!(isa, self.tiles::<I, 2, Q8>(isa, 1)),
            _ => enter!(isa, self.tiles::<I, 1, Q8>(isa, 1)),
        }
    }

    #[inline(always)]
    fn tiles<I: Isa, const Q: usize, const Q8: bool>(&mut self, isa: I, count: usize) {
        let mut scores = Scores([[0.0; PIECE]; Q]);
        for _ in 0..count {
            self.tile::<I, Q, Q8>(isa, &mut scores.0);
        }
    }

    #[inline(always)]
    fn tile<I: Isa, const Q: usize, const Q8: bool>(&mut self, isa: I, scores: &mut [[f32; PIECE]; Q]) {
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
        let (keys, rest) = self.piece.split_at(self.attention.part_bytes()[0]);
        let (scales, values) = rest.split_at(if Q8 { q8::SCALE_BYTES } else { 0 });
        let (key_scales, value_scales) = scales.split_at(scales.len() / 2);
        let rows = if Q8 { slots.start / 2..slots.end.div_ceil(2) } else { slots };
        let values = &values[2 * padded * rows.start..2 * padded * rows.end];
        let upcoming = self.upcoming.take();

        let queries: [_; Q] = each!(|q| {
            let query = &self.queries[(first + q) * head_size..][..head_size];
            if Q8 { q8::query_parts(query) } else { (query, 1.0) }
        });
        // The scores bring in three quarters of the values, and the softmax the last.
        let mut prefetcher =
            upcoming.map(|_| Prefetcher::new(isa, if Q8 { rest } else { values }, scales.len()));
        product::<I, Q, Q8, 3>(
            isa,
            each!(|q| queries[q].0),
            Cells { bytes: keys, stride: PIECE },
            columns.clone(),
            &mut prefetcher,
            #[inline(always)]
            |q, column, sum| {
                let score =
                    if Q8 { sum * Floats(isa, read(&key_scales[4 * column..])) * queries[q].1 } else { sum };
                score.store(&mut scores[q][column..][..I::LANES]);
            },
        );

        let quarter = keys.len() / (4 * PIECE / SUM_LANES);
        let totals = numerators::<I, Q, Q8>(
            isa,
            scores,
            &visible,
            columns.clone(),
            value_scales,
            #[inline(always)]
            || prefetcher.iter_mut().for_each(|prefetcher| prefetcher.advance(isa, quarter)),
        );
        let states = &mut self.states[first * state_len..][..Q * state_len];
        let factors = merge_totals(isa, states, totals);
        let weight_scales = if Q8 { q8::round_weights(isa, scores, columns) } else { [1.0; Q] };

        product::<I, Q, Q8, 4>(
            isa,
            each!(|q| &scores[q][rows.clone()]),
            Cells { bytes: values, stride: padded },
            0..padded,
            &mut upcoming.filter(|piece| !piece.is_empty()).map(|piece| Prefetcher::new(isa, piece, 0)),
            #[inline(always)]
            |q, column, sum| {
                let sum = if Q8 { sum * weight_scales[q] } else { sum };
                let state = &mut states[q * state_len + column..][..I::LANES];
                (isa.load(state) * factors[q][0] + sum * factors[q][1]).store(state);
            },
        );
    }
}
