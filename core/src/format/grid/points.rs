//! What the grid formats' kernels share: finding the indices of points, and turning points into codes.
//!
//! A block's runs go through a real loop, to keep the code small.

use super::lookup::Four;
use crate::format::unpack::Words;
use crate::isa::{Codes, Ints, Isa, bytes};
use crate::unroll::each;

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

/// Completes the seven signs in each byte, as [`super::even_signs`] does.
#[inline(always)]
pub(super) fn with_eighth_signs<I: Isa>(sevens: Ints<I>) -> Ints<I> {
    const PARITY: [u8; 16] = [0, 128, 128, 0, 128, 0, 0, 128, 128, 0, 0, 128, 0, 128, 128, 0];
    sevens | ((sevens ^ sevens >> 4) & bytes(15)).lookup(PARITY)
}

/// The 32 signs and the scale in a [`super::SignsAndScale`].
#[inline(always)]
pub(super) fn signs_and_scale<I: Isa>(word: Ints<I>) -> (Ints<I>, Ints<I>) {
    let halves = (word & 0xffff) | ((word << 2) & !0xffff);
    (with_eighth_signs((halves & 0x007f_007f) | ((halves << 1) & 0x7f00_7f00)), word >> 27 | 1)
}

/// The number that the group scale in the `width` bits at bit `from` stands for.
#[inline(always)]
pub(super) fn odd_scale<I: Isa>(word: Ints<I>, from: usize, width: usize) -> Ints<I> {
    word.field(from, width) << 1 | 1
}

/// The numbers that the group scales in the low nibbles stand for, and those of the high ones, a byte each.
#[inline(always)]
pub(super) fn odd_scales<I: Isa>(word: Ints<I>) -> [Ints<I>; 2] {
    [((word << 1) & bytes(30)) | bytes(1), ((word >> 3) & bytes(30)) | bytes(1)]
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
