//! Blocks of 256 values in groups of 16 or 32, whose scales are themselves quantized.

use core::mem::offset_of;

use super::Block;
use super::fields::{Half, Packed, affine, centred, groups, join};
use super::unpack::{Scheme, Sink, Unpack, Words};
use crate::TensorType;
use crate::isa::{Codes, Ints, Isa, Quad, bytes};
use crate::unroll::{each, unroll};

/// The run of 16 that a two-bit `field` of the 16 bytes at `16 * part` belongs to.
#[inline(always)]
const fn two_bit_run(part: usize, field: usize) -> usize {
    part / 2 * 8 + 2 * field + part % 2
}

block! {
    /// Two bits a value, in groups of 16: `scale * group scale * code - min_scale * group minimum`.
    struct Q2_K {
        /// Each group's scale in the low four bits, and its minimum in the high four.
        groups: [u8; 16],
        /// A code for each value.
        codes: Packed<64, 2, 32>,
        /// The unit of the groups' scales.
        scale: Half,
        /// The unit of the groups' minimums.
        min_scale: Half,
    }
}

impl Block for Q2_K {
    const TYPE: TensorType = TensorType::Q2_K;

    fn decode(&self, out: &mut [f32]) {
        for (group, (codes, out)) in groups(16, &self.codes.unpack::<256>(), out) {
            let scale = self.scale.get() * f32::from(self.groups[group] & 15);
            let min = self.min_scale.get() * f32::from(self.groups[group] >> 4);
            affine(scale, codes, -min, out);
        }
    }
}

impl Unpack for Q2_K {
    const SCHEME: Scheme = Scheme::scaled(16, Codes::Unsigned { max: 3, zero: 0 }).with_mins();

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let [scales, mins] = block.quad(offset_of!(Self, groups)).nibbles();
        for part in 0..4 {
            let codes = block.quad(offset_of!(Self, codes) + 16 * part);
            unroll!(4, |field| {
                let run = two_bit_run(part, field);
                to.run_of_16(run, codes.bits(2 * field, 2, 0), scales.byte(run));
            });
        }
        unroll!(8, |pair| to.mins(pair, mins.byte(2 * pair), mins.byte(2 * pair + 1)));
        let halves = block.word(offset_of!(Self, scale));
        to.finish_with_mins(halves.f16(), (halves >> 16).f16());
    }
}

block! {
    /// Three bits a value, in groups of 16: `scale * (group scale - 32) * (code - 4)`.
    struct Q3_K {
        /// The third bit of each code.
        high: Packed<32, 1, 32>,
        /// The low two bits of each code.
        low: Packed<64, 2, 32>,
        /// The low four bits of each group's scale.
        scales_low: Packed<8, 4, 8>,
        /// The high two bits of each group's scale.
        scales_high: Packed<4, 2, 4>,
        /// The unit of the groups' scales.
        scale: Half,
    }
}

impl Block for Q3_K {
    const TYPE: TensorType = TensorType::Q3_K;

    fn decode(&self, out: &mut [f32]) {
        let codes = join::<256>(self.low.unpack(), 2, self.high.unpack());
        let scales = join::<16>(self.scales_low.unpack(), 4, self.scales_high.unpack());
        for (group, (codes, out)) in groups(16, &codes, out) {
            centred(self.scale.get() * (f32::from(scales[group]) - 32.0), codes, 4, out);
        }
    }
}

impl Unpack for Q3_K {
    const SCHEME: Scheme = Scheme::scaled(16, Codes::Unsigned { max: 7, zero: 4 });

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let top = block.word(offset_of!(Self, scales_high));
        let scales = Quad(each!(|k| {
            let low = block.word(offset_of!(Self, scales_low) + 4 * (k % 2));
            ((low >> (k / 2 * 4)) & bytes(15)) | ((top >> (2 * k)) & bytes(3)) << 4
        }));
        // Each pass takes the even runs or the odd ones, so that only half of the third bits need registers.
        for odd in 0..2 {
            let (high, scales) = (block.quad(offset_of!(Self, high) + 16 * odd), scales >> (8 * odd));
            unroll!(2, |half| {
                let low = block.quad(offset_of!(Self, low) + 32 * half + 16 * odd);
                unroll!(4, |field| {
                    let even_run = two_bit_run(2 * half, field);
                    let codes = low.bits(2 * field, 2, 0) | high.bits(even_run / 2, 1, 2);
                    to.run_of_16(even_run + odd, codes, scales.byte(even_run) - 32);
                });
            });
        }
        to.finish(block.edge().f16());
    }
}

/// A six-bit scale and a six-bit minimum for each of eight groups.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct ScalesAndMins {
    /// The scales of groups 0 to 3, under the high two bits of those of groups 4 to 7.
    pub(crate) scales: [u8; 4],
    /// The minimums, in the same way.
    pub(crate) mins: [u8; 4],
    /// For groups 4 to 7, the low four bits of the scale, under those of the minimum.
    pub(crate) rest: [u8; 4],
}

impl ScalesAndMins {
    /// The scale and the minimum of one group.
    fn get(&self, group: usize) -> (u8, u8) {
        let (scale, min, rest) = (self.scales[group % 4], self.mins[group % 4], self.rest[group % 4]);
        if group < 4 {
            (scale & 63, min & 63)
        } else {
            (scale >> 6 << 4 | rest & 15, min >> 6 << 4 | rest >> 4)
        }
    }

    fn decode(&self, scale: Half, min_scale: Half, codes: &[u8; 256], out: &mut [f32]) {
        for (group, (codes, out)) in groups(32, codes, out) {
            let (group_scale, min) = self.get(group);
            affine(scale.get() * f32::from(group_scale), codes, -(min_scale.get() * f32::from(min)), out);
        }
    }
}

/// The first 16 bytes of [`Q4_K`] or [`Q5_K`] blocks, with each six-bit number moved to a byte of its own.
struct Head<I: Isa> {
    halves: Ints<I>,
    scales: [Ints<I>; 2],
    mins: [Ints<I>; 2],
}

impl<I: Isa> Head<I> {
    #[inline(always)]
    fn new(Quad([halves, scales, mins, rest]): Quad<I>) -> Self {
        Self {
            halves,
            scales: [scales & bytes(63), ((scales >> 2) & bytes(48)) | (rest & bytes(15))],
            mins: [mins & bytes(63), ((mins >> 2) & bytes(48)) | ((rest >> 4) & bytes(15))],
        }
    }

    #[inline(always)]
    fn scale(&self, run: usize) -> Ints<I> {
        self.scales[run / 4].byte(run % 4)
    }

    #[inline(always)]
    fn finish(&self, to: &mut impl Sink<I>) {
        unroll!(4, |pair| {
            let mins = self.mins[pair / 2];
            to.mins(pair, mins.byte(pair % 2 * 2), mins.byte(pair % 2 * 2 + 1));
        });
        to.finish_with_mins(self.halves.f16(), (self.halves >> 16).f16());
    }
}

block! {
    /// Four bits a value, in groups of 32: `scale * group scale * code - min_scale * group minimum`.
    struct Q4_K {
        /// The unit of the groups' scales.
        scale: Half,
        /// The unit of the groups' minimums.
        min_scale: Half,
        /// Each group's scale and minimum.
        groups: ScalesAndMins,
        /// A code for each value.
        codes: Packed<128, 4, 32>,
    }
}

impl Block for Q4_K {
    const TYPE: TensorType = TensorType::Q4_K;

    fn decode(&self, out: &mut [f32]) {
        self.groups.decode(self.scale, self.min_scale, &self.codes.unpack(), out);
    }
}

impl Unpack for Q4_K {
    const SCHEME: Scheme = Scheme::scaled(32, Codes::Unsigned { max: 15, zero: 0 }).with_mins();

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let head = Head::new(block.quad(0));
        for pair in 0..4 {
            let codes = block.quads(offset_of!(Self, codes) + 32 * pair);
            unroll!(2, |nibble| {
                let run = 2 * pair + nibble;
                to.run_of_32(run, each!(|k| codes[k].bits(4 * nibble, 4, 0)), head.scale(run));
            });
        }
        head.finish(to);
    }
}

block! {
    /// Five bits a value, and otherwise as [`Q4_K`].
    struct Q5_K {
        /// The unit of the groups' scales.
        scale: Half,
        /// The unit of the groups' minimums.
        min_scale: Half,
        /// Each group's scale and minimum.
        groups: ScalesAndMins,
        /// The fifth bit of each code.
        high: Packed<32, 1, 32>,
        /// The low four bits of each code.
        low: Packed<128, 4, 32>,
    }
}

impl Block for Q5_K {
    const TYPE: TensorType = TensorType::Q5_K;

    fn decode(&self, out: &mut [f32]) {
        let codes = join(self.low.unpack(), 4, self.high.unpack());
        self.groups.decode(self.scale, self.min_scale, &codes, out);
    }
}

impl Unpack for Q5_K {
    const SCHEME: Scheme = Scheme::scaled(32, Codes::Unsigned { max: 31, zero: 0 }).with_mins();

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let head = Head::new(block.quad(0));
        let high = block.quads(offset_of!(Self, high));
        for pair in 0..4 {
            let low = block.quads(offset_of!(Self, low) + 32 * pair);
            unroll!(2, |nibble| {
                let run = 2 * pair + nibble;
                let codes = each!(|k| low[k].bits(4 * nibble, 4, 0) | high[k].bits(run, 1, 4));
                to.run_of_32(run, codes, head.scale(run));
            });
        }
        head.finish(to);
    }
}

block! {
    /// Six bits a value, in groups of 16: `scale * group scale * (code - 32)`.
    struct Q6_K {
        /// The low four bits of each code.
        low: Packed<128, 4, 64>,
        /// The high two bits of each code.
        high: Packed<64, 2, 32>,
        /// Each group's scale.
        scales: [i8; 16],
        /// The unit of the groups' scales.
        scale: Half,
    }
}

impl Block for Q6_K {
    const TYPE: TensorType = TensorType::Q6_K;

    fn decode(&self, out: &mut [f32]) {
        let codes = join::<256>(self.low.unpack(), 4, self.high.unpack());
        for (group, (codes, out)) in groups(16, &codes, out) {
            centred(self.scale.get() * f32::from(self.scales[group]), codes, 32, out);
        }
    }
}

impl Unpack for Q6_K {
    const SCHEME: Scheme = Scheme::scaled(16, Codes::Unsigned { max: 63, zero: 32 });

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let scales = block.quad(offset_of!(Self, scales));
        for half in 0..2 {
            let high = block.quads(offset_of!(Self, high) + 32 * half);
            unroll!(2, |part| {
                let low = block.quads(offset_of!(Self, low) + 64 * half + 32 * part);
                unroll!(2, |nibble| unroll!(2, |k| {
                    let codes = low[k].bits(4 * nibble, 4, 0) | high[k].bits(4 * nibble + 2 * part, 2, 4);
                    let (word, byte) = (2 * half + nibble, 2 * part + k);
                    to.run_of_16(4 * word + byte, codes, scales.0[word].signed_byte(byte));
                }));
            });
        }
        to.finish(block.edge().f16());
    }
}
