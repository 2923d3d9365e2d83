//! Eight magnitudes for an index, with their signs apart: `scale * group scale / 8 * level`.

use super::tables::{IQ2_LEVELS, IQ2_S_GRID, IQ2_XS_GRID, IQ2_XXS_GRID};
use super::{SignsAndScale, even_signs, levels_of, odd, signed};
use crate::TensorType;
use crate::format::Block;
use crate::format::fields::{Half, Packed, U16};

fn decode_octet(scale: f32, point: u16, signs: u8, out: &mut [f32]) {
    signed(scale / 8.0, &levels_of::<8>(point, &IQ2_LEVELS), signs, out);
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
