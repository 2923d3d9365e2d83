//! Attention over an f16 cache that is cut into pieces at fixed positions.
//!
//! Each piece gives a query a partial result of its own, and those are merged in order. So it does not
//! matter which queries are computed together, nor whether threads split a query's pieces among them.

mod product;

use core::ops::Range;

use self::product::{Halves, product};
use crate::isa::{Floats, Isa, Scalar, Vectors, dispatch, with_isa};
use crate::math::{SUM_LANES, Sum, exp, keep_13_bits, round_to_13_bits};
use crate::matmul::Prefetcher;
use crate::ops::map;
use crate::{Cpu, Error};

/// Positions in a piece of the cache. Piece `n` holds those from `n` times this.
pub const PIECE: usize = 128;

/// The largest finite f16.
const F16_MAX: f32 = 65504.0;

/// Keys whose score is this far below the best of their piece get no weight.
const NEGLIGIBLE_SCORE: f32 = -60.0;

/// The attention of one key-value head.
///
/// For each query, [`Self::prepare`] it and [`Self::start`] its state, [`Self::attend`] to the pieces that it
/// can see in ascending order, and [`Self::finish`].
#[derive(Clone, Copy, Debug)]
pub struct Attention {
    cpu: Cpu,
    head_size: usize,
}

impl Attention {
    /// Attention for queries, keys and values of `head_size` values.
    ///
    /// # Errors
    ///
    /// If that is zero or above 65536.
    pub const fn new(cpu: Cpu, head_size: usize) -> Result<Self, Error> {
        match head_size {
            1..=65536 => Ok(Self { cpu, head_size }),
            _ => Err(Error::Invalid("a head holds from 1 to 65536 values")),
        }
    }

    /// A value's length in the cache and in a state: whole vectors on any instruction set.
    const fn padded(self) -> usize {
        self.head_size.next_multiple_of(SUM_LANES)
    }

    /// A piece starts with its keys, a row for each of their dimensions. Its values follow, a row for each.
    const fn key_bytes(self) -> usize {
        2 * PIECE * self.head_size
    }

    /// The bytes of one piece of the cache, which may be at any address.
    pub const fn piece_bytes(self) -> usize {
        self.key_bytes() + 2 * PIECE * self.padded()
    }

    /// The floats of one query's state: the weighted sum of values, the best score, and the sum of weights.
    pub const fn state_len(self) -> usize {
        self.padded() + 2
    }

    /// Stores a key and a value at `slot` of a piece. Finite values saturate.
    ///
    /// # Errors
    ///
    /// If a length is wrong, or `slot` is not below [`PIECE`].
    pub fn store(self, piece: &mut [u8], slot: usize, key: &[f32], value: &[f32]) -> Result<(), Error> {
        Error::check_length("the piece", self.piece_bytes(), piece.len())?;
        Error::check_length("the key", self.head_size, key.len())?;
        Error::check_length("the value", self.head_size, value.len())?;
        if slot >= PIECE {
            return Err(Error::Invalid("the slot is not within a piece"));
        }
        let (keys, values) = piece.split_at_mut(self.key_bytes());
        let row = &mut values[2 * slot * self.padded()..][..2 * self.padded()];
        dispatch!(self.cpu, |isa| {
            // The key is narrowed where the value will go, and spread out from there.
            narrow(isa, key, row);
            for (dimension, half) in
                keys.as_chunks_mut().0.as_chunks_mut::<PIECE>().0.iter_mut().zip(row.as_chunks::<2>().0)
            {
                dimension[slot] = *half;
            }
            narrow(isa, value, row);
        });
        Ok(())
    }

    /// Multiplies queries by the scale of their scores, and rounds them as [`Self::attend`] requires.
    pub fn prepare(self, queries: &mut [f32], scale: f32) {
        dispatch!(self.cpu, |isa| map!(isa, queries, |x| round_to_13_bits(x * scale)));
    }

    /// Sets whole states to having seen no key.
    pub fn start(self, states: &mut [f32]) {
        states.fill(0.0);
        for state in states.chunks_exact_mut(self.state_len()) {
            state[self.padded()] = f32::NEG_INFINITY;
        }
    }

    /// Merges into each query's state the slots of `piece` that `visible` gives for its index.
    ///
    /// `upcoming` is only a hint: the piece that will be wanted next, or nothing.
    ///
    /// # Errors
    ///
    /// If a length is wrong.
    pub fn attend(
        self,
        piece: &[u8],
        upcoming: &[u8],
        queries: &[f32],
        visible: &dyn Fn(usize) -> Range<usize>,
        states: &mut [f32],
    ) -> Result<(), Error> {
        let count = queries.len() / self.head_size;
        Error::check_length("the piece", self.piece_bytes(), piece.len())?;
        Error::check_length("the queries", count * self.head_size, queries.len())?;
        Error::check_length("the states", count.saturating_mul(self.state_len()), states.len())?;
        let mut job =
            Job { attention: self, piece, upcoming: Some(upcoming), queries, visible, states, first: 0 };
        while job.first < count {
            with_isa!(self.cpu, |isa| job.next_tile(isa, count - job.first));
        }
        Ok(())
    }

    /// Merges into `state` one that attended to only the next piece. The bits are as if `state` had.
    ///
    /// # Errors
    ///
    /// If a length is wrong.
    pub fn merge(self, state: &mut [f32], next: &[f32]) -> Result<(), Error> {
        Error::check_length("the state", self.state_len(), state.len())?;
        Error::check_length("the next state", self.state_len(), next.len())?;
        let (sums, totals) = state.split_at_mut(self.padded());
        let [old, new] = merge_totals(totals, next[self.padded()], next[self.padded() + 1]);
        dispatch!(self.cpu, |_isa| {
            for (sum, next) in sums.iter_mut().zip(next) {
                *sum = *sum * old + next * new;
            }
        });
        Ok(())
    }

    /// Writes the result of a query that has seen all its keys.
    ///
    /// # Errors
    ///
    /// If a length is wrong.
    pub fn finish(self, state: &[f32], out: &mut [f32]) -> Result<(), Error> {
        Error::check_length("the state", self.state_len(), state.len())?;
        Error::check_length("the output", self.head_size, out.len())?;
        let inverse = 1.0 / state[self.padded() + 1];
        for (out, sum) in out.iter_mut().zip(state) {
            *out = sum * inverse;
        }
        Ok(())
    }
}

/// Writes `values` as f16, and then zeros to the end of `out`.
#[inline(always)]
fn narrow<I: Isa>(isa: I, values: &[f32], out: &mut [u8]) {
    for (index, out) in out.chunks_exact_mut(2 * I::LANES).enumerate() {
        let x = isa.load_some(values.get(index * I::LANES..).unwrap_or(&[]));
        // Zero times an infinity is NaN, so a fault is not clamped away.
        isa.store_f16((x.clamp(-F16_MAX, F16_MAX) + x * 0.0).1, out);
    }
}

/// Merges a piece's best score and sum of weights into a state's. Returns the factors for the two sides' sums.
#[inline(always)]
fn merge_totals(totals: &mut [f32], best: f32, weight: f32) -> [f32; 2] {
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
struct Job<'a> {
    attention: Attention,
    piece: &'a [u8],
    /// Taken by the first tile, after which the piece is in the cache.
    upcoming: Option<&'a [u8]>,
    queries: &'a [f32],
    visible: &'a dyn Fn(usize) -> Range<usize>,
    states: &'a mut [f32],
    /// The first query that is still to do.
    first: usize,
}

impl Job<'_> {
    fn next_tile<I: Isa>(&mut self, isa: I, left: usize) {
        use crate::isa::enter;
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
        let queries = crate::unroll::each!(|q| &self.queries[(first + q) * head_size..][..head_size]);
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
        let mut factors = [[1.0, 0.0]; Q];
        for (q, scores) in scores.iter_mut().enumerate() {
            if visible[q].is_empty() {
                scores.fill(0.0);
                continue;
            }
            if visible[q] != columns {
                scores[columns.start..visible[q].start].fill(f32::NEG_INFINITY);
                scores[visible[q].end..columns.end].fill(f32::NEG_INFINITY);
            }
            let (best, weight) = softmax_numerators(isa, &mut scores[columns.clone()]);
            factors[q] = merge_totals(&mut states[q * state_len + padded..], best, weight);
        }

        let weights = crate::unroll::each!(|q| &scores[q][slots.clone()]);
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

/// Turns scores into weights of 13 bits, relative to the best. Returns the best score and the sum of weights.
#[inline(always)]
fn softmax_numerators<I: Isa>(isa: I, scores: &mut [f32]) -> (f32, f32) {
    let mut best: Floats<I> = isa.floats(f32::NEG_INFINITY);
    for scores in scores.chunks_exact(I::LANES) {
        best = best.max(isa.load(scores));
    }
    let best = best.largest();
    let mut sum = Sum::new(isa);
    for scores in scores.chunks_exact_mut(SUM_LANES) {
        for vector in 0..Sum::<I>::VECTORS {
            let scores = &mut scores[vector * I::LANES..];
            let gap = isa.load(scores) - best;
            let weights = keep_13_bits(exp(gap).zero_if_below(gap, NEGLIGIBLE_SCORE));
            weights.store(scores);
            sum.add(vector, weights);
        }
    }
    (best, sum.total())
}
