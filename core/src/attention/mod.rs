//! Attention over an f16 cache that is cut into pieces at fixed positions.
//!
//! Each piece gives a query a partial result of its own, and those are merged in order. So it does not
//! matter which queries are computed together, nor whether threads split a query's pieces among them.

mod piece;
mod product;

use core::ops::Range;

use self::piece::{Job, merge_totals};
use crate::isa::{Isa, Vectors, dispatch, with_isa};
use crate::math::{SUM_LANES, round_to_13_bits};
use crate::ops::map;
use crate::{Cpu, Error};

/// Positions in a piece of the cache. Piece `n` holds those from `n` times this.
pub const PIECE: usize = 128;

/// The largest finite f16.
const F16_MAX: f32 = 65504.0;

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

    /// The bytes of a piece that hold `slots`, to save or load a KV cache: for each dimension of the keys a run
    /// of halves, and then each slot's value without its padding. Slots from [`PIECE`] on are ignored.
    #[doc(hidden)]
    pub fn slot_bytes(self, slots: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let end = slots.end.min(PIECE);
        let start = slots.start.min(end);
        let keys = (0..self.head_size).map(move |row| 2 * (row * PIECE + start)..2 * (row * PIECE + end));
        let values = (start..end).map(move |slot| self.key_bytes() + 2 * slot * self.padded());
        keys.chain(values.map(move |value| value..value + 2 * self.head_size))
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
    ///
    /// # Errors
    ///
    /// If `states` ends within a state.
    pub fn start(self, states: &mut [f32]) -> Result<(), Error> {
        Error::check_length("the states", states.len().next_multiple_of(self.state_len()), states.len())?;
        states.fill(0.0);
        for state in states.chunks_exact_mut(self.state_len()) {
            state[self.padded()] = f32::NEG_INFINITY;
        }
        Ok(())
    }

    /// Merges into each query's state the slots of `piece` that `visible` gives for its index.
    ///
    /// Every slot from the first to the last that any of the queries sees has to be stored. A value there that
    /// is not finite may reach all of them.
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
        let [old, new] = merge_totals(totals, [next[self.padded()], next[self.padded() + 1]]);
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
