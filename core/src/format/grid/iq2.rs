//! Eight magnitudes for an index, with their signs apart: `scale * group scale / 8 * level`.

use core::mem::offset_of;

use super::iq2_codes::{codes, flippable};
use super::lookup::Grid;
use super::points::{
    byte_indices, eight_words, odd_scales, signed_codes, signs_and_scale, split_indices, with_eighth_signs,
};
use super::tables::{IQ2_LEVELS, IQ2_S_GRID, IQ2_XS_GRID, IQ2_XXS_GRID};
use super::{SignsAndScale, even_signs, levels_of, odd, signed};
use crate::TensorType;
use crate::format::Block;
use crate::format::fields::{Half, Packed, U16};
use crate::format::unpack::{Scheme, Sink, Unpack, Words};
use crate::isa::{Ints, Isa, Quad};
use crate::unroll::{each, unroll};

const IQ2_S_POINTS: Grid<1024> = Grid(&IQ2_S_GRID, &flippable(&IQ2_S_GRID));
const IQ2_XS_POINTS: Grid<512> = Grid(&IQ2_XS_GRID, &flippable(&IQ2_XS_GRID));
const IQ2_XXS_POINTS: Grid<256> = Grid(&IQ2_XXS_GRID, &flippable(&IQ2_XXS_GRID));

fn decode_octet(scale: f32, point: u16, signs: u8, out: &mut [f32]) {
    signed(scale / 8.0, &levels_of::<8>(point, &IQ2_LEVELS), signs, out);
}

/// Gives `to` two runs of 16. `scales` are the [`odd_scales`] of the block.
#[inline(always)]
fn two_runs<I: Isa>(to: &mut impl Sink<I>, pair: usize, codes: [Quad<I>; 2], scales: &[[Ints<I>; 2]; 2]) {
    unroll!(2, |k| to.run_of_16(2 * pair + k, codes[k], scales[pair / 4][k].byte(pair % 4)));
}

/// 32 values of an [`IQ2_XXS`] block.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Group {
    /// An index for every eight values.
    pub(crate) indices: [u8; 4],
    /// Their signs and their scale.
    pub(crate) rest: SignsAndScale,
}

block! {
    /// Indices of eight bits, in groups of 32 values.
    struct IQ2_XXS {
        /// The unit of the groups' scales.
        scale: Half,
        /// The groups, in order.
        groups: [Group; 8],
    }
}

impl Block for IQ2_XXS {
    const TYPE: TensorType = TensorType::IQ2_XXS;

    fn decode(&self, out: &mut [f32]) {
        for (group, out) in self.groups.iter().zip(out.chunks_exact_mut(32)) {
            let scale = self.scale.get() * group.rest.scale();
            for (octet, out) in out.chunks_exact_mut(8).enumerate() {
                decode_octet(
                    scale,
                    IQ2_XXS_GRID[usize::from(group.indices[octet])],
                    group.rest.signs(octet),
                    out,
                );
            }
        }
    }
}

impl Unpack for IQ2_XXS {
    const SCHEME: Scheme = Scheme::scaled(32, signed_codes(&IQ2_LEVELS));
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let quads: [_; 4] = each!(|k| block.quad(offset_of!(Self, groups) + 16 * k).0);
        let mut indices: [_; 8] = each!(|k| [byte_indices(quads[k / 2][k % 2 * 2])]);
        let rest: [_; 8] = each!(|k| quads[k / 2][k % 2 * 2 + 1]);
        let points = IQ2_XXS_POINTS.look_up(rest[0].0, &mut indices);
        for (run, &rest) in rest.iter().enumerate() {
            let (signs, scale) = signs_and_scale(rest);
            to.run_of_32(run, codes(points, run, signs, [0, 1, 2, 3]), scale);
        }
        to.finish(block.edge().f16() * 0.125);
    }
}

block! {
    /// Indices of nine bits, in groups of 16 values.
    struct IQ2_XS {
        /// The unit of the groups' scales.
        scale: Half,
        /// For every eight values, an index under seven signs.
        octets: [U16; 32],
        /// Each group's scale.
        scales: Packed<8, 4, 1>,
    }
}

impl Block for IQ2_XS {
    const TYPE: TensorType = TensorType::IQ2_XS;

    fn decode(&self, out: &mut [f32]) {
        let scales = self.scales.unpack::<16>();
        for (octet, out) in out.chunks_exact_mut(8).enumerate() {
            let word = self.octets[octet].get();
            let scale = self.scale.get() * odd(scales[octet / 2]);
            decode_octet(scale, IQ2_XS_GRID[usize::from(word & 511)], even_signs((word >> 9) as u8), out);
        }
    }
}

impl Unpack for IQ2_XS {
    const SCHEME: Scheme = Scheme::scaled(16, signed_codes(&IQ2_LEVELS));
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let quads: [_; 4] = each!(|k| block.quad(offset_of!(Self, octets) + 16 * k).0);
        let scales = each!(|k| odd_scales(block.word(offset_of!(Self, scales) + 4 * k)));
        // A word holds neighbours, so the second and third of every four change places, as do their signs.
        let mut indices: [_; 8] = each!(|k| [each!(|word| quads[k / 2][k % 2 * 2 + word].1)]);
        let sevens: [_; 8] = each!(|k| {
            let [first, second] = each!(|word| quads[k / 2][k % 2 * 2 + word]);
            ((first >> 9) & 0x007f_007f) | ((second >> 1) & 0x7f00_7f00)
        });
        let points = IQ2_XS_POINTS.look_up(sevens[0].0, &mut indices);
        for (pair, &sevens) in sevens.iter().enumerate() {
            two_runs(to, pair, codes(points, pair, with_eighth_signs(sevens), [0, 2, 1, 3]), &scales);
        }
        to.finish(block.edge().f16() * 0.125);
    }
}

block! {
    /// Indices of ten bits, in groups of 16 values.
    struct IQ2_S {
        /// The unit of the groups' scales.
        scale: Half,
        /// The low eight bits of each index.
        low: [u8; 32],
        /// A bit for each value, set if it is negative.
        signs: [u8; 32],
        /// The high two bits of each index.
        high: Packed<8, 2, 1>,
        /// Each group's scale.
        scales: Packed<8, 4, 1>,
    }
}

impl Block for IQ2_S {
    const TYPE: TensorType = TensorType::IQ2_S;

    fn decode(&self, out: &mut [f32]) {
        let (high, scales) = (self.high.unpack::<32>(), self.scales.unpack::<16>());
        for (octet, out) in out.chunks_exact_mut(8).enumerate() {
            let point = IQ2_S_GRID[usize::from(high[octet]) << 8 | usize::from(self.low[octet])];
            decode_octet(self.scale.get() * odd(scales[octet / 2]), point, self.signs[octet], out);
        }
    }
}

impl Unpack for IQ2_S {
    const SCHEME: Scheme = Scheme::scaled(16, signed_codes(&IQ2_LEVELS));
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let low = eight_words(block, offset_of!(Self, low));
        let Quad([first, second, scales @ ..]) = block.quad(offset_of!(Self, high));
        let scales = each!(|k| odd_scales(scales[k]));
        let mut indices: [_; 8] =
            each!(|k| [split_indices(low[k], [first, second][k / 4] >> (k % 4 * 8), 2, 2)]);
        let points = IQ2_S_POINTS.look_up(first.0, &mut indices);
        for (pair, &signs) in eight_words(block, offset_of!(Self, signs)).iter().enumerate() {
            two_runs(to, pair, codes(points, pair, signs, [0, 1, 2, 3]), &scales);
        }
        to.finish(block.edge().f16() * 0.125);
    }
}
