//! Four magnitudes for an index, with their signs apart, in groups of 32 values.

use super::tables::{IQ3_S_GRID, IQ3_S_LEVELS, IQ3_XXS_GRID, IQ3_XXS_LEVELS};
use super::{SignsAndScale, levels_of, odd, signed};
use crate::TensorType;
use crate::format::Block;
use crate::format::fields::{Half, Packed};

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
