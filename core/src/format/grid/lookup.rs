//! Looking up a block's indices in a grid.
//!
//! A block's indices are all worked out first, and masked a vector at a time. Loading an entry then needs no check,
//! and its index was stored long enough ago to be quick to read.
#![allow(unsafe_code)]

use crate::isa::{Ints, Isa, bytes};
use crate::unroll::each;

/// Four indices, or their points, in the halves of two words: the first and third, then the second and fourth.
pub(super) type Four<I> = [<I as Isa>::I; 2];

/// A grid's points, and a word for each, for instruction sets that gather. `N` is a power of two.
#[derive(Clone, Copy)]
pub(super) struct Grid<const N: usize>(pub(super) &'static [u16; N], pub(super) &'static [u32; N]);

/// The words that have a nibble of the point in each byte.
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
    /// Starts to look up `K` fours for each 32 values of a block. Bits above an index are ignored.
    #[inline(always)]
    pub(super) fn look_up<I: Isa, const K: usize>(
        self,
        isa: I,
        indices: &mut [[Four<I>; K]; 8],
    ) -> Points<'_, I, N> {
        let mask = isa.splat((N as i32 - 1) * 0x0001_0001);
        *indices = each!(|group| each!(|four| each!(|k| isa.and(indices[group][four][k], mask))));
        if const { !I::GATHERS } {
            isa.look_up_halves(self.0, bytemuck::cast_slice_mut(indices.as_flattened_mut()));
        }
        Points { isa, grid: self, fours: indices.as_flattened() }
    }
}

/// The points of a block.
#[derive(Clone, Copy)]
pub(super) struct Points<'a, I: Isa, const N: usize> {
    isa: I,
    grid: Grid<N>,
    /// Invariant: indices below `N` if the instruction set gathers. Otherwise they are points already.
    fours: &'a [Four<I>],
}

impl<I: Isa, const N: usize> Points<'_, I, N> {
    /// The `W` words of codes that `decode` makes of each point of a four, given its place and a word. That is the
    /// grid's own if it was gathered. If not, it is as [`spread_all`] makes it, but with any bits outside the
    /// nibbles that `mask` does not clear.
    #[inline(always)]
    pub(super) fn spread<const W: usize>(
        self,
        four: usize,
        mask: u8,
        decode: impl Fn(usize, Ints<I>) -> [Ints<I>; W],
    ) -> [[Ints<I>; W]; 4] {
        let (isa, pairs) = (self.isa, &self.fours[four]);
        if const { I::GATHERS } {
            // Points are decoded as soon as they are loaded, so that the CPU has loads and arithmetic at once.
            let codes: [[_; 2]; 2] = each!(|k| {
                // SAFETY: `look_up` masked every index.
                let words = unsafe { isa.gather(self.grid.1, &pairs[k]) };
                each!(|half| {
                    let codes = decode(k + 2 * half, Ints(isa, words[half]));
                    each!(|w| Ints(isa, isa.pin(codes[w].1)))
                })
            });
            return each!(|k| codes[k % 2][k / 2]);
        }
        each!(|k| {
            let pair = Ints(isa, pairs[k % 2]);
            let (low, high) = if k < 2 { (pair, pair << 12) } else { (pair >> 16, pair >> 4) };
            decode(k, ((low & 0xffff) | (high & !0xffff)) & bytes(mask))
        })
    }
}
