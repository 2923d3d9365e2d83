//! What the grid formats' kernels share: looking up points, and turning them into codes.
//!
//! A block's indices are all worked out first. Its runs then go through a real loop, to keep the code small.

use crate::format::unpack::Words;
use crate::isa::{Codes, Ints, Isa, Quad, bytes};
use crate::unroll::each;

/// Four indices, or their points, in the halves of two words: the first and third, then the second and fourth.
pub(super) type Four<I> = [<I as Isa>::I; 2];

/// The eight words from `offset`.
#[inline(always)]
pub(super) fn eight_words<I: Isa>(block: impl Words<I>, offset: usize) -> [Ints<I>; 8] {
    let quads = block.quads(offset);
    each!(|k| quads[k / 4].0[k % 4])
}

/// The indices that are the bytes of a word.
#[inline(always)]
pub(super) fn byte_indices<I: Isa>(word: Ints<I>) -> Four<I> {
    each!(|k| ((word >> (8 * k)) & 0x00ff_00ff).1)
}

/// The indices that are the bytes of `low`, each under `width` bits of `high`, which are `stride` apart.
#[inline(always)]
pub(super) fn split_indices<I: Isa>(low: Ints<I>, high: Ints<I>, width: usize, stride: usize) -> Four<I> {
    let high = high.field(0, 2 * stride) << 8 | (high >> (2 * stride)) << 24;
    let (low, mask) = (byte_indices(low), ((1 << width) - 1) * 0x0100_0100);
    each!(|k| (((high >> (stride * k)) & mask) | Ints(high.0, low[k])).1)
}

/// A grid's points, and the same as [`Grid::spread`] gives them.
#[derive(Clone, Copy)]
pub(super) struct Grid<const N: usize>(pub(super) &'static [u16; N], pub(super) &'static [u32; N]);

/// The second part of a [`Grid`].
pub(super) const fn spread_all<const N: usize>(points: &[u16; N]) -> [u32; N] {
    let mut words = [0; N];
    let mut index = 0;
    while index < N {
        let point = points[index] as u32;
        words[index] = (point | point << 12 & !0xffff) & 0x0f0f_0f0f;
        index += 1;
    }
    words
}

impl<const N: usize> Grid<N> {
    /// Prepares a block's indices for [`Self::spread`], by replacing them with their points unless that gathers.
    #[inline(always)]
    pub(super) fn look_up<I: Isa>(self, isa: I, indices: &mut [Four<I>]) {
        if const { !I::GATHERS } {
            isa.look_up_halves(self.0, bytemuck::cast_slice_mut(indices));
        }
    }

    /// A word for each point, with the bits of `mask` from one of its nibbles in each byte. The others are
    /// arbitrary if the mask is 255.
    #[inline(always)]
    pub(super) fn spread<I: Isa>(self, isa: I, points: &Four<I>, mask: u8) -> Quad<I> {
        if const { I::GATHERS } {
            let words: [_; 2] = each!(|k| isa.gather(self.1, &points[k]));
            return Quad(each!(|k| Ints(isa, words[k % 2][k / 2])));
        }
        Quad(each!(|k| {
            let pair = Ints(isa, points[k % 2]);
            let (low, high) = if k < 2 { (pair, pair << 12) } else { (pair >> 16, pair >> 4) };
            (low & 0xffff) | (high & !0xffff)
        })) & bytes(mask)
    }
}

/// Completes the seven signs in each byte, as [`super::even_signs`] does.
#[inline(always)]
pub(super) fn with_eighth_signs<I: Isa>(sevens: Ints<I>) -> Ints<I> {
    const PARITY: [u8; 16] = [0, 128, 128, 0, 128, 0, 0, 128, 128, 0, 0, 128, 0, 128, 128, 0];
    sevens | ((sevens ^ sevens >> 4) & bytes(15)).lookup(PARITY)
}

/// The 32 signs and the scale in a [`super::SignsAndScale`].
#[inline(always)]
pub(super) fn signs_and_scale<I: Isa>(word: Ints<I>) -> (Ints<I>, Ints<I>) {
    let [a, b, c, d] = each!(|k| (word << k) & (127 << (8 * k)));
    (with_eighth_signs(a | b | c | d), odd_scale(word, 28, 4))
}

/// The number that the group scale in the `width` bits at bit `from` stands for.
#[inline(always)]
pub(super) fn odd_scale<I: Isa>(word: Ints<I>, from: usize, width: usize) -> Ints<I> {
    word.field(from, width) << 1 | 1
}

/// The codes that hold `levels`, which ascend, with either sign.
pub(super) const fn signed_codes(levels: &[i8]) -> Codes {
    let zero = levels[levels.len() - 1] as u8;
    Codes::Unsigned { max: 2 * zero, zero }
}

/// The [`signed_codes`] for nibbles that have a level's index from bit `from` up, and a flag if it is negative.
pub(super) const fn signed_table(levels: &[i8], from: usize, negative: usize) -> [u8; 16] {
    let zero = levels[levels.len() - 1];
    let mut table = [0; 16];
    let mut index = 0;
    while index < levels.len() {
        table[index << from] = (zero + levels[index]) as u8;
        table[index << from | negative] = (zero - levels[index]) as u8;
        index += 1;
    }
    table
}
