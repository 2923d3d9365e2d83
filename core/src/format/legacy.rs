//! Blocks of 32 values on evenly spaced levels, with one scale.

use core::mem::offset_of;

use super::Block;
use super::fields::{Half, Packed, affine, centred, join};
use super::unpack::{Scheme, Sink, Unpack, Words};
use crate::TensorType;
use crate::isa::{Codes, Ints, Isa, Quad, bytes};
use crate::unroll::each;

/// Ends a block whose first word is its scale and its offset, which is a minimum with the other sign.
#[inline(always)]
fn finish_with_offset<I: Isa>(halves: Ints<I>, to: &mut impl Sink<I>) {
    to.finish_with_mins(halves.f16(), ((halves >> 16) ^ 0x8000).f16());
}

#[inline(always)]
fn five_bits<I: Isa>(low: Quad<I>, high: Ints<I>) -> [Quad<I>; 2] {
    let low = low.nibbles();
    each!(|half| Quad(each!(|k| low[half].0[k].flag_bytes(16, high, 4 * half + k))))
}

block! {
    /// Four bits a value: `scale * (code - 8)`.
    struct Q4_0 {
        /// The block's scale.
        scale: Half,
        /// A code for each value.
        codes: Packed<16, 4, 16>,
    }
}

impl Block for Q4_0 {
    const TYPE: TensorType = TensorType::Q4_0;

    fn decode(&self, out: &mut [f32]) {
        centred(self.scale.get(), &self.codes.unpack::<32>(), 8, out);
    }
}

impl Unpack for Q4_0 {
    const SCHEME: Scheme = Scheme::plain(32, Codes::Unsigned { max: 15, zero: 8 });
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        to.plain_run(0, block.quad(offset_of!(Self, codes)).nibbles());
        to.finish(block.edge().f16());
    }
}

block! {
    /// Four bits a value: `scale * code + offset`.
    struct Q4_1 {
        /// The block's scale.
        scale: Half,
        /// The value of code 0.
        offset: Half,
        /// A code for each value.
        codes: Packed<16, 4, 16>,
    }
}

impl Block for Q4_1 {
    const TYPE: TensorType = TensorType::Q4_1;

    fn decode(&self, out: &mut [f32]) {
        affine(self.scale.get(), &self.codes.unpack::<32>(), self.offset.get(), out);
    }
}

impl Unpack for Q4_1 {
    const SCHEME: Scheme = Scheme::plain(32, Codes::Unsigned { max: 15, zero: 0 }).with_mins();

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        to.plain_run(0, block.quad(offset_of!(Self, codes)).nibbles());
        finish_with_offset(block.word(0), to);
    }
}

block! {
    /// Five bits a value: `scale * (code - 16)`.
    struct Q5_0 {
        /// The block's scale.
        scale: Half,
        /// The fifth bit of each code.
        high: Packed<4, 1, 1>,
        /// The low four bits of each code.
        low: Packed<16, 4, 16>,
    }
}

impl Block for Q5_0 {
    const TYPE: TensorType = TensorType::Q5_0;

    fn decode(&self, out: &mut [f32]) {
        let codes = join::<32>(self.low.unpack(), 4, self.high.unpack());
        centred(self.scale.get(), &codes, 16, out);
    }
}

impl Unpack for Q5_0 {
    const SCHEME: Scheme = Scheme::plain(32, Codes::Unsigned { max: 31, zero: 16 });
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        to.plain_run(0, five_bits(block.quad(offset_of!(Self, low)), block.word(offset_of!(Self, high))));
        to.finish(block.edge().f16());
    }
}

block! {
    /// Five bits a value: `scale * code + offset`.
    struct Q5_1 {
        /// The block's scale.
        scale: Half,
        /// The value of code 0.
        offset: Half,
        /// The fifth bit of each code.
        high: Packed<4, 1, 1>,
        /// The low four bits of each code.
        low: Packed<16, 4, 16>,
    }
}

impl Block for Q5_1 {
    const TYPE: TensorType = TensorType::Q5_1;

    fn decode(&self, out: &mut [f32]) {
        let codes = join::<32>(self.low.unpack(), 4, self.high.unpack());
        affine(self.scale.get(), &codes, self.offset.get(), out);
    }
}

impl Unpack for Q5_1 {
    const SCHEME: Scheme = Scheme::plain(32, Codes::Unsigned { max: 31, zero: 0 }).with_mins();

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        to.plain_run(0, five_bits(block.quad(offset_of!(Self, low)), block.word(offset_of!(Self, high))));
        finish_with_offset(block.word(0), to);
    }
}

block! {
    /// Eight bits a value: `scale * code`.
    struct Q8_0 {
        /// The block's scale.
        scale: Half,
        /// A code for each value.
        codes: [i8; 32],
    }
}

impl Block for Q8_0 {
    const TYPE: TensorType = TensorType::Q8_0;

    fn decode(&self, out: &mut [f32]) {
        let scale = self.scale.get();
        for (out, code) in out.iter_mut().zip(self.codes) {
            *out = scale * f32::from(code);
        }
    }
}

impl Unpack for Q8_0 {
    const SCHEME: Scheme = Scheme::plain(32, Codes::Signed);
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let [first, second] = block.quads(offset_of!(Self, codes));
        to.plain_run(0, [first ^ bytes(I::BIAS), second ^ bytes(I::BIAS)]);
        to.finish(block.edge().f16());
    }
}
