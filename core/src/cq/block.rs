//! The block that the kernels read: one group of sixteen rows.
//!
//! It has the rows' f16 norms, then the first word of indices of each row, then the second, and so on. A run of
//! 32 indices takes as many words as an index has bits. Masking and shifting a word yields its indices in
//! *slot* order, and the activations are put in that order to meet them.

use core::ops::{BitAnd, BitOr, Shl, Shr};

/// Rows in a block.
pub(super) const LANES: usize = 16;
pub(super) const NORMS_BYTES: usize = 2 * LANES;
/// The same word of every row.
pub(super) type Line = [u8; 4 * LANES];
pub(super) const LARGEST_BYTES: usize = block_bytes(4, 256);

pub(super) const fn block_bytes(bits: usize, width: usize) -> usize {
    NORMS_BYTES + width * bits / 32 * size_of::<Line>()
}

/// The bits that an index takes once a run is [`unfold`]ed.
pub(super) const fn field_bits(bits: usize) -> usize {
    bits.next_power_of_two()
}

/// Which index of its row is unpacked into `slot`.
pub(super) const fn index_in_slot(bits: usize, slot: usize) -> usize {
    let per_byte = 8 / field_bits(bits);
    let within = slot & (4 * per_byte - 1);
    slot - within + within % 4 * per_byte + within / 4
}

/// An `i32`, or a vector of them.
pub(super) trait Word:
    Copy
    + BitOr<Output = Self>
    + BitAnd<i32, Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
}

impl<W> Word for W where
    W: Copy + BitOr<Output = W> + BitAnd<i32, Output = W> + Shl<usize, Output = W> + Shr<usize, Output = W>
{
}

const LOW_BITS: i32 = 0x1111_1111;

/// Puts four words of three-bit nibbles in three: each takes one bit of the last as its nibbles' top bit.
#[inline(always)]
pub(super) fn fold<W: Word>([a, b, c, d]: [W; 4]) -> [W; 3] {
    [a | (d & LOW_BITS) << 3, b | (d & LOW_BITS << 1) << 2, c | (d & LOW_BITS << 2) << 1]
}

/// Undoes [`fold`], but leaves the top bits where they are.
#[inline(always)]
pub(super) fn unfold<W: Word>([a, b, c]: [W; 3]) -> [W; 4] {
    [a, b, c, (a >> 3 & LOW_BITS) | (b >> 2 & LOW_BITS << 1) | (c >> 1 & LOW_BITS << 2)]
}

/// Writes one row's norm, and its indices, which are in slot order.
pub(super) fn write_row(bits: usize, lane: usize, norm: u16, indices: &[u8], block: &mut [u8]) {
    let (norms, lines) = block.split_at_mut(NORMS_BYTES);
    norms.as_chunks_mut().0[lane] = norm.to_le_bytes();
    let (field, lines): (_, &mut [Line]) = (field_bits(bits), lines.as_chunks_mut().0);
    for (run, lines) in indices.as_chunks::<32>().0.iter().zip(lines.chunks_exact_mut(bits)) {
        let mut words = [0; 4];
        for (quad, &indices) in run.as_chunks().0.iter().enumerate() {
            words[quad * field / 8] |= i32::from_le_bytes(indices) << (quad * field % 8);
        }
        if bits == 3 {
            [words[0], words[1], words[2]] = fold(words);
        }
        lines
            .iter_mut()
            .zip(words)
            .for_each(|(line, word)| line.as_chunks_mut().0[lane] = word.to_le_bytes());
    }
}

/// Undoes [`write_row`], and returns the norm.
pub(super) fn read_row(bits: usize, lane: usize, block: &[u8], indices: &mut [u8]) -> u16 {
    let (norms, lines) = block.split_at(NORMS_BYTES);
    let (field, lines): (_, &[Line]) = (field_bits(bits), lines.as_chunks().0);
    for (run, lines) in indices.as_chunks_mut::<32>().0.iter_mut().zip(lines.chunks_exact(bits)) {
        let mut words = [0; 4];
        lines
            .iter()
            .zip(&mut words)
            .for_each(|(line, word)| *word = i32::from_le_bytes(line.as_chunks().0[lane]));
        if bits == 3 {
            words = unfold([words[0], words[1], words[2]]);
        }
        for (quad, indices) in run.as_chunks_mut().0.iter_mut().enumerate() {
            *indices =
                (words[quad * field / 8] >> (quad * field % 8)).to_le_bytes().map(|x| x & ((1 << bits) - 1));
        }
    }
    u16::from_le_bytes(norms.as_chunks().0[lane])
}
