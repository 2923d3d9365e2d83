//! Four-bit codes that choose among sixteen unevenly spaced levels.

use core::mem::offset_of;

use super::Block;
use super::fields::{Half, Packed, groups, join};
use super::unpack::{Scheme, Sink, Unpack, Words, biased};
use crate::TensorType;
use crate::isa::{Codes, Isa, Vectors, bytes};
use crate::unroll::{each, unroll};

/// The levels of the IQ4 formats, as ggml defines them (see `LICENSE-GGML`): closer together near zero.
pub(crate) const IQ4_LEVELS: [i8; 16] =
    [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

/// The values of a four-bit float (a sign, two bits of exponent, one of fraction), doubled to be whole.
pub(crate) const FP4_LEVELS: [i8; 16] = [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12];

fn look_up(scale: f32, levels: &[i8; 16], codes: &[u8], out: &mut [f32]) {
    for (out, &code) in out.iter_mut().zip(codes) {
        *out = scale * f32::from(levels[usize::from(code)]);
    }
}

block! {
    /// 32 values: `scale * level`.
    struct IQ4_NL {
        /// The block's scale.
        scale: Half,
        /// Indices into [`IQ4_LEVELS`].
        codes: Packed<16, 4, 16>,
    }
}

impl Block for IQ4_NL {
    const TYPE: TensorType = TensorType::IQ4_NL;

    fn decode(&self, out: &mut [f32]) {
        look_up(self.scale.get(), &IQ4_LEVELS, &self.codes.unpack::<32>(), out);
    }
}

impl Unpack for IQ4_NL {
    const SCHEME: Scheme = Scheme::plain(32, Codes::Signed);
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let levels = const { biased(IQ4_LEVELS, I::BIAS) };
        to.plain_run(0, block.quad(offset_of!(Self, codes)).look_up_nibbles(levels));
        to.finish(block.edge().f16());
    }
}

block! {
    /// 256 values in groups of 32: `scale * (group scale - 32) * level`.
    struct IQ4_XS {
        /// The unit of the groups' scales.
        scale: Half,
        /// The high two bits of each group's scale.
        scales_high: Packed<2, 2, 1>,
        /// The low four bits of each group's scale.
        scales_low: Packed<4, 4, 1>,
        /// Indices into [`IQ4_LEVELS`].
        codes: Packed<128, 4, 16>,
    }
}

impl Block for IQ4_XS {
    const TYPE: TensorType = TensorType::IQ4_XS;

    fn decode(&self, out: &mut [f32]) {
        let scales = join::<8>(self.scales_low.unpack(), 4, self.scales_high.unpack());
        for (group, (codes, out)) in groups(32, &self.codes.unpack::<256>(), out) {
            look_up(self.scale.get() * (f32::from(scales[group]) - 32.0), &IQ4_LEVELS, codes, out);
        }
    }
}

impl Unpack for IQ4_XS {
    const SCHEME: Scheme = Scheme::scaled(32, Codes::Signed);

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let levels = const { biased(IQ4_LEVELS, I::BIAS) };
        let (head, scales_low) = (block.word(0), block.word(offset_of!(Self, scales_low)));
        for run in 0..8 {
            let scale = scales_low.field(4 * run, 4) | head.field(16 + 2 * run, 2) << 4;
            to.run_of_32(
                run,
                block.quad(offset_of!(Self, codes) + 16 * run).look_up_nibbles(levels),
                scale - 32,
            );
        }
        to.finish(head.f16());
    }
}

block! {
    /// 32 four-bit floats that share a power of two: `2^(exponent - 128) * level`.
    struct MXFP4 {
        /// The shared exponent. As in ggml, 255 is a number like the rest.
        exponent: u8,
        /// Indices into [`FP4_LEVELS`].
        codes: Packed<16, 4, 16>,
    }
}

impl Block for MXFP4 {
    const TYPE: TensorType = TensorType::MXFP4;

    fn decode(&self, out: &mut [f32]) {
        let bits = match u32::from(self.exponent) {
            subnormal @ ..2 => 1 << (21 + subnormal),
            normal => (normal - 1) << 23,
        };
        look_up(f32::from_bits(bits), &FP4_LEVELS, &self.codes.unpack::<32>(), out);
    }
}

impl Unpack for MXFP4 {
    const SCHEME: Scheme = Scheme::plain(32, Codes::Unsigned { max: 24, zero: 12 });
    const LEAD: usize = 1;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let levels = const { biased(FP4_LEVELS, 12) };
        to.plain_run(0, block.quad(offset_of!(Self, codes)).look_up_nibbles(levels));
        // The second is the larger only for the two exponents whose powers are subnormal.
        let exponent = block.edge();
        to.finish(((exponent - 1) << 23).max((exponent + 1) << 21).as_floats());
    }
}

block! {
    /// 64 four-bit floats in groups of 16: `group scale / 2 * level`.
    struct NVFP4 {
        /// Floats with four bits of exponent and three of fraction. As in ggml, 0x7f is zero, and otherwise the top
        /// bit is ignored.
        scales: [u8; 4],
        /// Indices into [`FP4_LEVELS`].
        codes: Packed<32, 4, 8>,
    }
}

impl Block for NVFP4 {
    const TYPE: TensorType = TensorType::NVFP4;

    fn decode(&self, out: &mut [f32]) {
        for (group, (codes, out)) in groups(16, &self.codes.unpack::<64>(), out) {
            let byte = u32::from(self.scales[group]);
            let units = match (byte >> 3 & 15, byte & 7) {
                _ if byte == 0x7f => 0,
                (0, fraction) => fraction,
                (exponent, fraction) => (8 + fraction) << (exponent - 1),
            };
            look_up(units as f32 / 1024.0, &FP4_LEVELS, codes, out);
        }
    }
}

impl Unpack for NVFP4 {
    const SCHEME: Scheme = Scheme::float_scaled(64, Codes::Unsigned { max: 24, zero: 12 });

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let levels = const { biased(FP4_LEVELS, 12) };
        let stored = block.word(offset_of!(Self, scales));
        // Only in a byte of 0x7f does adding one set a top bit that was clear.
        let magnitudes = stored & bytes(0x7f);
        let void = (magnitudes + bytes(1)) & (stored ^ -1) & bytes(0x80);
        let scales = magnitudes ^ (void - (void >> 7));
        unroll!(2, |half| {
            let codes = block.quad(offset_of!(Self, codes) + 16 * half).0;
            unroll!(2, |pair| {
                let run = 2 * half + pair;
                // As bits 7 to 13 of an f16, a scale is 256 times too small, subnormal or not.
                let scale = (if run == 0 { scales << 7 } else { scales >> (8 * run - 7) }) & 0x3f80;
                let codes = each!(|k| codes[2 * pair + k % 2].nibbles(k / 2).lookup(levels));
                to.run::<4>(run, codes, scale.f16().bits());
            });
        });
        to.finish(stored.0.floats(256.0 / 2.0));
    }
}
