//! Blocks of 256 values that are each -1, 0 or 1 times one scale.

use core::mem::offset_of;

use super::Block;
use super::fields::{Half, Packed, centred};
use super::unpack::{Scheme, Sink, Unpack, Words};
use crate::TensorType;
use crate::isa::{Codes, Ints, Isa, Quad};
use crate::unroll::{each, unroll};

block! {
    /// Up to five base-3 digits a byte: `scale * (digit - 1)`.
    ///
    /// A byte is a fraction of 256, and its digits are those after the point. The first digits of a
    /// run's bytes come first, then their second digits, and so on.
    struct TQ1_0 {
        /// A run of five digits a byte: values 0 to 159.
        first: [u8; 32],
        /// A run of five digits a byte: values 160 to 239.
        second: [u8; 16],
        /// A run of four digits a byte: values 240 to 255.
        third: [u8; 4],
        /// The block's scale.
        scale: Half,
    }
}

/// Tripling a fraction moves its next digit in front of the point.
fn read_digits<const RUN: usize>(mut fractions: [u8; RUN], digits: &mut [u8]) {
    for digits in digits.chunks_exact_mut(RUN) {
        for (digit, fraction) in digits.iter_mut().zip(&mut fractions) {
            [*digit, *fraction] = (u16::from(*fraction) * 3).to_be_bytes();
        }
    }
}

/// A word's even and odd fractions, each with room above it for a digit.
#[derive(Clone, Copy)]
struct Fractions<I: Isa>([Ints<I>; 2]);

impl<I: Isa> Fractions<I> {
    #[inline(always)]
    fn new(word: Ints<I>) -> Self {
        Self([word, word >> 8])
    }

    #[inline(always)]
    fn of_quad(quad: Quad<I>) -> [Self; 4] {
        each!(|k| Self::new(quad.0[k]))
    }

    #[inline(always)]
    fn next_digits(&mut self) -> Ints<I> {
        let [even, odd] = each!(|k| self.0[k] & 0x00ff_00ff);
        self.0 = [even + even + even, odd + odd + odd];
        ((self.0[0] >> 8) & 0x0003_0003) | (self.0[1] & 0x0300_0300)
    }
}

#[inline(always)]
fn next_digits<I: Isa>(fractions: &mut [Fractions<I>; 4]) -> Quad<I> {
    Quad(each!(|k| fractions[k].next_digits()))
}

impl Block for TQ1_0 {
    const TYPE: TensorType = TensorType::TQ1_0;

    fn decode(&self, out: &mut [f32]) {
        let mut digits = [0; 256];
        read_digits(self.first, &mut digits[..160]);
        read_digits(self.second, &mut digits[160..240]);
        read_digits(self.third, &mut digits[240..]);
        centred(self.scale.get(), &digits, 1, out);
    }
}

impl Unpack for TQ1_0 {
    const SCHEME: Scheme = Scheme::plain(256, Codes::Unsigned { max: 2, zero: 1 });

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let [first, more] = block.quads(offset_of!(Self, first));
        let (mut first, mut more) = (Fractions::of_quad(first), Fractions::of_quad(more));
        unroll!(5, |run| to.plain_run(run, [next_digits(&mut first), next_digits(&mut more)]));
        let mut second = Fractions::of_quad(block.quad(offset_of!(Self, second)));
        unroll!(2, |run| to.plain_run(5 + run, [next_digits(&mut second), next_digits(&mut second)]));
        let mut third = Fractions::new(block.word(offset_of!(Self, third)));
        to.plain_run(7, [next_digits(&mut second), Quad(each!(|_| third.next_digits()))]);
        to.finish(block.edge().f16());
    }
}

block! {
    /// Two bits a value: `scale * (code - 1)`.
    struct TQ2_0 {
        /// A code for each value.
        codes: Packed<64, 2, 32>,
        /// The block's scale.
        scale: Half,
    }
}

impl Block for TQ2_0 {
    const TYPE: TensorType = TensorType::TQ2_0;

    fn decode(&self, out: &mut [f32]) {
        centred(self.scale.get(), &self.codes.unpack::<256>(), 1, out);
    }
}

impl Unpack for TQ2_0 {
    const SCHEME: Scheme = Scheme::plain(256, Codes::Unsigned { max: 3, zero: 1 });

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        for half in 0..2 {
            let codes = block.quads(offset_of!(Self, codes) + 32 * half);
            unroll!(4, |field| to.plain_run(4 * half + field, each!(|k| codes[k].bits(2 * field, 2, 0))));
        }
        to.finish(block.edge().f16());
    }
}
