//! Blocks of 256 values in groups of 16 or 32, whose scales are themselves quantized.

use super::Block;
use super::fields::{Half, Packed, affine, centred, groups, join};
use crate::TensorType;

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
