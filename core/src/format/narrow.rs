//! Codes of one or two bits, in plain order, with one scale.
//!
//! A shift and a mask take one code from each byte of a word, and those are not neighbours. The activations are put
//! in that order instead, once for all rows: see [`Scheme::stride`].

use core::mem::offset_of;

use super::Block;
use super::fields::{Half, Packed, centred};
use super::unpack::{Scheme, Sink, Unpack, Words};
use crate::TensorType;
use crate::isa::{Codes, Isa, bytes};
use crate::unroll::{each, unroll};

block! {
    /// One bit a value: `scale` if it is set, or else `-scale`.
    struct Q1_0 {
        /// The block's scale.
        scale: Half,
        /// A bit for each value.
        signs: Packed<16, 1, 1>,
    }
}

impl Block for Q1_0 {
    const TYPE: TensorType = TensorType::Q1_0;

    fn decode(&self, out: &mut [f32]) {
        centred(self.scale.get(), &self.signs.unpack::<128>().map(|bit| 2 * bit), 1, out);
    }
}

impl Unpack for Q1_0 {
    const SCHEME: Scheme = Scheme::plain(128, Codes::Unsigned { max: 2, zero: 1 }).with_stride(8);
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let words = block.quad(offset_of!(Self, signs)).0;
        unroll!(4, |run| {
            let word = words[run];
            let codes = each!(|bit| (if bit == 0 { word << 1 } else { word >> (bit - 1) }) & bytes(2));
            to.run::<8>(run, codes, word);
        });
        to.finish(block.edge().f16());
    }
}

block! {
    /// Two bits a value: `scale * (code - 1)`.
    struct Q2_0 {
        /// The block's scale.
        scale: Half,
        /// A code for each value.
        codes: Packed<16, 2, 1>,
    }
}

impl Block for Q2_0 {
    const TYPE: TensorType = TensorType::Q2_0;

    fn decode(&self, out: &mut [f32]) {
        centred(self.scale.get(), &self.codes.unpack::<64>(), 1, out);
    }
}

impl Unpack for Q2_0 {
    const SCHEME: Scheme = Scheme::plain(64, Codes::Unsigned { max: 3, zero: 1 }).with_stride(4);
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let words = block.quad(offset_of!(Self, codes)).0;
        unroll!(2, |run| {
            let codes = each!(|k| (words[2 * run + k / 4] >> (2 * (k % 4))) & bytes(3));
            to.run::<8>(run, codes, codes[0]);
        });
        to.finish(block.edge().f16());
    }
}
