//! Attention over a cache that is cut into pieces at fixed positions.
//!
//! Each piece gives a query a partial result of its own, and those are merged in order. So it does not
//! matter which queries are computed together, nor whether threads split a query's pieces among them.

mod cache_type;
mod f16;
mod piece;
mod product;
mod q8;
mod softmax;

use core::ops::Range;

pub use self::cache_type::CacheType;
use self::piece::Job;
use self::softmax::merge_totals;
use crate::isa::{Scalar, dispatch, with_isa};
use crate::math::{SUM_LANES, round_to_13_bits};
use crate::ops::map;
use crate::{Cpu, Error};

/// Positions in a piece of the cache. Piece `n` holds those from `n` times this.
pub const PIECE: usize = 128;

/// The attention of one key-value head.
///
/// For each query, [`Self::prepare`] it and [`Self::start`] its state, [`Self::attend`] to the pieces that it
/// can see in ascending order, and [`Self::finish`].
#[derive(Clone, Copy, Debug)]
pub struct Attention {
    cpu: Cpu,
    head_size: usize,
    cache_type: CacheType,
}

impl Attention {
    /// Attention for queries, keys and values of `head_size` values, over an f16 cache.
    ///
    /// # Errors
    ///
    /// If that is zero or above 65536.
    pub const fn new(cpu: Cpu, head_size: usize) -> Result<Self, Error> {
        match head_size {
            1..=65536 => Ok(Self { cpu, head_size, cache_type: CacheType::F16 }),
            _ => Err(Error::Invalid("a head holds from 1 to 65536 values")),
        }
    }

    /// The same attention over a cache of another type. Pieces and prepared queries suit only their own type.
    #[must_use]
    pub const fn with_cache_type(self, cache_type: CacheType) -> Self {
        Self { cache_type, ..self }
    }

    /// A value's length in the cache and in a state: whole vectors on any instruction set.
    const fn padded(self) -> usize {
        self.head_size.next_multiple_of(SUM_LANES)
    }

    /// The bytes of a piece's keys, of its scales and of its values, which lie in that order.
    const fn part_bytes(self) -> [usize; 3] {
        match self.cache_type {
            CacheType::F16 => [2 * PIECE * self.head_size, 0, 2 * PIECE * self.padded()],
            CacheType::Q8 => {
                [PIECE * self.head_size.next_multiple_of(2), q8::SCALE_BYTES, PIECE * self.padded()]
            }
        }
    }

    /// The bytes of one piece of the cache, which may be at any address.
    pub const fn piece_bytes(self) -> usize {
        let [keys, scales, values] = self.part_bytes();
        keys + scales + values
    }

    /// The bytes of a piece that hold `slots`, to save or load a KV cache, in the order of `docs/files.md`.
    /// Slots from [`PIECE`] on are ignored.
    #[doc(hidden)]
    pub fn slot_bytes(self, slots: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let end = slots.end.min(PIECE);
        let start = slots.start.min(end);
        let rows = self.part_bytes()[0] / (2 * PIECE);
        let keys = (0..rows).map(move |row| 2 * (row * PIECE + start)..2 * (row * PIECE + end));
        let (halves, codes) = match self.cache_type {
            CacheType::F16 => (Some(f16::value_bytes(self, start..end)), None),
            CacheType::Q8 => (None, Some(q8::scale_and_value_bytes(self, start..end))),
        };
        keys.chain(halves.into_iter().flatten()).chain(codes.into_iter().flatten())
    }

    /// The floats of one query's state: the weighted sum of values, the best score, and the sum of weights.
    pub const fn state_len(self) -> usize {
        self.padded() + 2
    }

    /// Stores a key and a value at `slot` of a piece. As f16, finite values saturate.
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
        match self.cache_type {
            CacheType::F16 => dispatch!(self.cpu, |isa| f16::store(isa, self, piece, slot, key, value)),
            CacheType::Q8 => dispatch!(self.cpu, |isa| q8::store(isa, self, piece, slot, key, value)),
        }
        Ok(())
    }

    /// Multiplies queries by the scale of their scores, and rounds them as [`Self::attend`] requires.
    /// For [`CacheType::Q8`] the slice then holds codes, which mean nothing as floats.
    pub fn prepare(self, queries: &mut [f32], scale: f32) {
        match self.cache_type {
            CacheType::F16 => dispatch!(self.cpu, |isa| map!(isa, queries, |x| round_to_13_bits(x * scale))),
            CacheType::Q8 => dispatch!(self.cpu, |isa| q8::prepare(isa, self, queries, scale)),
        }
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
    // Most of a build that has no formats would be this. Being inline, it is compiled only if it is called.
    #[cfg_attr(no_formats, inline)]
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
            let left = count - job.first;
            match self.cache_type {
                CacheType::F16 => with_isa!(self.cpu, |isa| job.next_tiles::<_, false>(isa, left)),
                CacheType::Q8 => with_isa!(self.cpu, |isa| job.next_tiles::<_, true>(isa, left)),
            }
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
        let [[old, new]] = merge_totals(Scalar, state, [[next[self.padded()], next[self.padded() + 1]]]);
        let sums = &mut state[..self.padded()];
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
        if self.cache_type == CacheType::Q8 {
            dispatch!(self.cpu, |isa| q8::rotate_back(isa, out));
        }
        Ok(())
    }
}
