//! A few queries against one piece of the cache: scores, softmax, and the weighted sum of values.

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

impl Job<'_> {
    pub(super) fn next_tile<I: Isa, const Q8: bool>(&mut self, isa: I, left: usize) {
        match left {
            6 | 7 | 9.. => enter!(isa, self.tile::<I, 6, Q8>(isa)),
            4 | 5 | 8 => enter!(isa, self.tile::<I, 4, Q8>(isa)),
            3 => enter!(isa, self.tile::<I, 3, Q8>(isa)),
            2 => enter!(isa, self.tile::<I, 2, Q8>(isa)),
            _ => enter!(isa, self.tile::<I, 1, Q8>(isa)),
        }
    }

    #[inline(always)]
    fn tile<I: Isa, const Q: usize, const Q8: bool>(&mut self, isa: I) {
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

        let mut scores = [[0.0; PIECE]; Q];
        let queries: [_; Q] = each!(|q| {
            let query = &self.queries[(first + q) * head_size..][..head_size];
            if Q8 { q8::query_parts(query) } else { (query, 1.0) }
        });
        let prefetcher = upcoming.map(|_| Prefetcher::new(isa, rest, scales.len()));
        product::<I, Q, Q8>(
            isa,
            each!(|q| queries[q].0),
            Cells { bytes: keys, stride: PIECE },
            columns.clone(),
            prefetcher,
            #[inline(always)]
            |q, column, sum| {
                let score =
                    if Q8 { sum * Floats(isa, read(&key_scales[4 * column..])) * queries[q].1 } else { sum };
                score.store(&mut scores[q][column..]);
            },
        );

        let states = &mut self.states[first * state_len..][..Q * state_len];
        let totals = numerators::<I, Q, Q8>(isa, &mut scores, &visible, columns.clone(), value_scales);
        let factors: [_; Q] = each!(|q| merge_totals(&mut states[q * state_len + padded..], totals[q]));
        let weight_scales: [_; Q] =
            each!(|q| if Q8 { q8::round_weights(isa, &mut scores[q], columns.clone()) } else { 1.0 });

        let prefetcher =
            upcoming.filter(|piece| !piece.is_empty()).map(|piece| Prefetcher::new(isa, piece, 0));
        product::<I, Q, Q8>(
            isa,
            each!(|q| &scores[q][rows.clone()]),
            Cells { bytes: values, stride: padded },
            0..padded,
            prefetcher,
            #[inline(always)]
            |q, column, sum| {
                let sum = if Q8 { sum * weight_scales[q] } else { sum };
                let state = &mut states[q * state_len + column..];
                (isa.load(state) * factors[q][0] + sum * factors[q][1]).store(state);
            },
        );
    }
}
