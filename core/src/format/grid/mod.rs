//! Blocks of 256 values in which an index chooses four or eight of them at once, from a fixed grid.
//!
//! A point of a grid is a `u16` that holds a level's index for each value: see [`position`].
//! Every group scale here is stored as `n` and stands for the odd number `2n + 1`.

mod iq1;
mod iq2;
mod iq2_codes;
mod iq3;
mod lookup;
mod points;
pub(crate) mod tables;

pub(crate) use iq1::{IQ1_M, IQ1_S};
pub(crate) use iq2::{IQ2_S, IQ2_XS, IQ2_XXS};
pub(crate) use iq3::{IQ3_S, IQ3_XXS};

use super::fields::U32;

/// The signs and the scale of a group of 32 values, in the XXS formats: four times seven bits of
/// signs, under four bits of scale.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct SignsAndScale(pub(crate) U32);

impl SignsAndScale {
    /// The signs of the eight values from `8 * octet` on.
    fn signs(self, octet: usize) -> u8 {
        even_signs((self.0.get() >> (7 * octet) & 127) as u8)
    }

    fn scale(self) -> f32 {
        odd((self.0.get() >> 28) as u8)
    }
}

/// Adds the eighth sign to seven: it makes the number of negative values even.
fn even_signs(seven: u8) -> u8 {
    seven | ((seven.count_ones() & 1) as u8) << 7
}

/// The number that a stored group scale stands for.
fn odd(stored: impl Into<f32>) -> f32 {
    2.0 * stored.into() + 1.0
}

/// The lowest bit of a value in its point.
///
/// The nibbles are in the order that is cheapest to spread over the bytes of a word. In a point of eight,
/// each of the last four values shares a nibble with one of the first four.
const fn position(value: usize) -> usize {
    value % 2 * 8 + value / 2 % 2 * 4 + value / 4 * 2
}

/// The `N` levels of a grid point.
fn levels_of<const N: usize>(point: u16, levels: &[i8]) -> [f32; N] {
    let bits = 16 / N;
    core::array::from_fn(|i| f32::from(levels[usize::from(point) >> position(i) & ((1 << bits) - 1)]))
}

/// Writes `scale * level` for each level, negated where its bit of `signs` is set.
fn signed(scale: f32, levels: &[f32], signs: u8, out: &mut [f32]) {
    for (i, (out, &level)) in out.iter_mut().zip(levels).enumerate() {
        *out = scale * if signs >> i & 1 == 1 { -level } else { level };
    }
}
