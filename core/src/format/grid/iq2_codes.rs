//! From a point of an IQ2 grid and its byte of signs to eight codes.
//!
//! ```text
//! for each of the eight values: code = zero + (its sign is set ? -level : level)
//! ```
//!
//! A nibble that holds a level and a sign is turned into the code by one table lookup. The cost is in moving each
//! sign to its nibble, so where points are gathered whole the signs stay where they are: byte `k` of a word takes
//! bits `k` and `4 + k` of the signs, and its nibbles are chosen so that flipping their bit `k` negates them.

use super::lookup::Points;
use super::points::signed_table;
use super::position;
use super::tables::IQ2_LEVELS;
use crate::isa::{Ints, Isa, Quad, bytes};
use crate::unroll::each;

/// The nibble of each positive level, in each byte of a word.
const POSITIVE: [[u8; 4]; 3] = [[0, 0, 0, 0], [10, 5, 3, 3], [12, 12, 9, 6]];

/// The code of each nibble, whichever byte it is in.
const FLIPPED: [u8; 16] = {
    let (zero, mut table, mut index) = (IQ2_LEVELS[2], [u8::MAX; 16], 0);
    while index < 3 * 4 * 2 {
        let (level, byte, sign) = (index / 8, index / 2 % 4, index % 2);
        let nibble = POSITIVE[level][byte] as usize ^ sign << byte;
        let code = (zero + (1 - 2 * sign as i8) * IQ2_LEVELS[level]) as u8;
        assert!(table[nibble] == u8::MAX || table[nibble] == code, "a nibble has two meanings");
        table[nibble] = code;
        index += 1;
    }
    table
};

/// The words to gather: the first four values in the low nibbles, and the last four in the high ones.
pub(super) const fn flippable<const N: usize>(points: &[u16; N]) -> [u32; N] {
    let (mut words, mut index) = ([0; N], 0);
    while index < 8 * N {
        let (point, value) = (index / 8, index % 8);
        let level = (points[point] >> position(value) & 3) as usize;
        words[point] |= (POSITIVE[level][value % 4] as u32) << (value % 4 * 8 + value / 4 * 4);
        index += 1;
    }
    words
}

/// The codes of four points, each with a byte of `signs`. `order` says which of them comes at each place.
#[inline(always)]
pub(super) fn codes<I: Isa, const N: usize>(
    points: Points<'_, I, N>,
    four: usize,
    signs: Ints<I>,
    order: [usize; 4],
) -> [Quad<I>; 2] {
    let codes: [[_; 2]; 4] = points.spread(
        four,
        255,
        #[inline(always)]
        |point, word| {
            if const { I::GATHERS } {
                let word = word ^ (signs.repeat_byte(point) & 0x8844_2211_u32.cast_signed());
                return each!(|half| word.nibbles(half).lookup(FLIPPED));
            }
            // Two levels share a nibble, and the sign of one takes the place of the other.
            let (low, high) = const { (signed_table(&IQ2_LEVELS, 0, 4), signed_table(&IQ2_LEVELS, 2, 1)) };
            [
                (word & bytes(3)).flag_bytes(4, signs, 2 * point).lookup(low),
                (word & bytes(12)).flag_bytes(1, signs, 2 * point + 1).lookup(high),
            ]
        },
    );
    each!(|half| Quad(each!(|k| codes[order[2 * half + k / 2]][k % 2])))
}
