//! Four magnitudes for an index, with their signs apart, in groups of 32 values.

use core::mem::offset_of;

use super::lookup::{Grid, Points, spread_all};
use super::points::{
    byte_indices, eight_words, odd_scales, signed_codes, signed_table, signs_and_scale, split_indices,
};
use super::tables::{IQ3_S_GRID, IQ3_S_LEVELS, IQ3_XXS_GRID, IQ3_XXS_LEVELS};
use super::{SignsAndScale, levels_of, odd, signed};
use crate::TensorType;
use crate::format::Block;
use crate::format::fields::{Half, Packed};
use crate::format::unpack::{Scheme, Sink, Unpack, Words};
use crate::isa::{Ints, Isa, Quad};
use crate::unroll::each;

const IQ3_S_POINTS: Grid<512> = Grid(&IQ3_S_GRID, &spread_all(&IQ3_S_GRID));
const IQ3_XXS_POINTS: Grid<256> = Grid(&IQ3_XXS_GRID, &spread_all(&IQ3_XXS_GRID));

/// The flag for a negative level, above its index.
const NEGATIVE: u8 = 8;

/// The codes of eight points, each with a nibble of `signs`.
#[inline(always)]
fn codes<I: Isa, const N: usize>(
    points: Points<'_, I, N>,
    run: usize,
    signs: Ints<I>,
    table: [u8; 16],
) -> [Quad<I>; 2] {
    each!(|half| {
        let codes = points.spread(
            2 * run + half,
            7,
            #[inline(always)]
            |k, levels| [levels.flag_bytes(NEGATIVE, signs, 4 * half + k).lookup(table)],
        );
        Quad(each!(|k| codes[k][0]))
    })
}

block! {
    /// Indices of eight bits: `scale * group scale / 4 * level`.
    struct IQ3_XXS {
        /// The unit of the groups' scales.
        scale: Half,
        /// An index for every four values.
        indices: [u8; 64],
        /// Each group's signs and scale.
        groups: [SignsAndScale; 8],
    }
}

impl Block for IQ3_XXS {
    const TYPE: TensorType = TensorType::IQ3_XXS;

    fn decode(&self, out: &mut [f32]) {
        for (quad, out) in out.chunks_exact_mut(4).enumerate() {
            let group = self.groups[quad / 8];
            let levels = levels_of::<4>(IQ3_XXS_GRID[usize::from(self.indices[quad])], &IQ3_XXS_LEVELS);
            let signs = group.signs(quad / 2 % 4) >> (quad % 2 * 4);
            signed(self.scale.get() * group.scale() / 4.0, &levels, signs, out);
        }
    }
}

impl Unpack for IQ3_XXS {
    const SCHEME: Scheme = Scheme::scaled(32, signed_codes(&IQ3_XXS_LEVELS));
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let table = const { signed_table(&IQ3_XXS_LEVELS, 0, NEGATIVE as usize) };
        let quads: [_; 4] = each!(|k| block.quad(offset_of!(Self, indices) + 16 * k).0);
        let mut indices: [[_; 2]; 8] = each!(|k| each!(|half| byte_indices(quads[k / 2][k % 2 * 2 + half])));
        let points = IQ3_XXS_POINTS.look_up(quads[0][0].0, &mut indices);
        for (run, &group) in eight_words(block, offset_of!(Self, groups)).iter().enumerate() {
            let (signs, scale) = signs_and_scale(group);
            to.run_of_32(run, codes(points, run, signs, table), scale);
        }
        to.finish(block.edge().f16() * 0.25);
    }
}

block! {
    /// Indices of nine bits: `scale * group scale * level`.
    struct IQ3_S {
        /// The unit of the groups' scales.
        scale: Half,
        /// The low eight bits of each index.
        low: [u8; 64],
        /// The ninth bit of each index.
        high: Packed<8, 1, 1>,
        /// A bit for each value, set if it is negative.
        signs: [u8; 32],
        /// Each group's scale.
        scales: Packed<4, 4, 1>,
    }
}

impl Block for IQ3_S {
    const TYPE: TensorType = TensorType::IQ3_S;

    fn decode(&self, out: &mut [f32]) {
        let (high, scales) = (self.high.unpack::<64>(), self.scales.unpack::<8>());
        for (quad, out) in out.chunks_exact_mut(4).enumerate() {
            let point = IQ3_S_GRID[usize::from(high[quad]) << 8 | usize::from(self.low[quad])];
            let signs = self.signs[quad / 2] >> (quad % 2 * 4);
            signed(
                self.scale.get() * odd(scales[quad / 8]),
                &levels_of::<4>(point, &IQ3_S_LEVELS),
                signs,
                out,
            );
        }
    }
}

impl Unpack for IQ3_S {
    const SCHEME: Scheme = Scheme::scaled(32, signed_codes(&IQ3_S_LEVELS));
    const LEAD: usize = 2;

    #[inline(always)]
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>) {
        let table = const { signed_table(&IQ3_S_LEVELS, 0, NEGATIVE as usize) };
        let low: [_; 4] = each!(|k| block.quad(offset_of!(Self, low) + 16 * k).0);
        let Quad(high) = block.quad(offset_of!(Self, high));
        let mut indices: [[_; 2]; 8] = each!(|k| each!(|half| {
            split_indices(low[k / 2][k % 2 * 2 + half], high[k / 4] >> (k % 4 * 8 + 4 * half), 1, 1)
        }));
        let points = IQ3_S_POINTS.look_up(high[0].0, &mut indices);
        let scales = odd_scales(block.word(offset_of!(Self, scales)));
        for (run, &signs) in eight_words(block, offset_of!(Self, signs)).iter().enumerate() {
            to.run_of_32(run, codes(points, run, signs, table), scales[run % 2].byte(run / 2));
        }
        to.finish(block.edge().f16());
    }
}
