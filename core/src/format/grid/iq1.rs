//! Eight values of -1, 0 or 1 for an index of eleven bits, all shifted up or down by an eighth.

use super::tables::{IQ1_GRID, IQ1_LEVELS};
use super::{levels_of, odd};
use crate::format::Block;
use crate::format::fields::{Half, Packed, U16};
use crate::{TensorType, f16_to_f32};

/// Writes the eight values of the point whose index has these low eight and high three bits.
fn decode_octet(scale: f32, low: u8, high: u16, shift_down: bool, out: &mut [f32]) {
    let point = IQ1_GRID[usize::from(high & 7) << 8 | usize::from(low)];
    let shift = if shift_down { -0.125 } else { 0.125 };
    for (out, level) in out.iter_mut().zip(levels_of::<8>(point, &IQ1_LEVELS)) {
        *out = scale * (level + shift);
    }
}

block! {
    /// Groups of 32: `scale * group scale * (level + shift)`.
    struct IQ1_S {
        /// The unit of the groups' scales.
        scale: Half,
        /// The low eight bits of each index.
        low: [u8; 32],
        /// For each group, from the lowest bit up: the high three bits of its four indices, three bits
        /// of scale, and a bit that is set if the shift is down.
        groups: [U16; 8],
    }
}

impl Block for IQ1_S {
    const TYPE: TensorType = TensorType::IQ1_S;

    fn decode(&self, out: &mut [f32]) {
        for (octet, out) in out.chunks_exact_mut(8).enumerate() {
            let group = self.groups[octet / 4].get();
            let scale = self.scale.get() * odd(group >> 12 & 7);
            decode_octet(scale, self.low[octet], group >> (octet % 4 * 3), group >> 15 == 1, out);
        }
    }
}

block! {
    /// Groups of 16, with a shift for every eight values: `scale * group scale * (level + shift)`.
    struct IQ1_M {
        /// The low eight bits of each index.
        low: [u8; 32],
        /// The high three bits of each index, under a bit that is set if the shift is down.
        high: Packed<16, 4, 1>,
        /// Each holds four group scales of three bits, under four bits of the block's f16 scale. The
        /// first has the lowest four.
        scales: [U16; 4],
    }
}

impl Block for IQ1_M {
    const TYPE: TensorType = TensorType::IQ1_M;

    fn decode(&self, out: &mut [f32]) {
        let scale = f16_to_f32(self.scales.iter().rev().fold(0, |bits, word| bits << 4 | word.get() >> 12));
        let high = self.high.unpack::<32>();
        for (octet, out) in out.chunks_exact_mut(8).enumerate() {
            let group = octet / 2;
            let scale = scale * odd(self.scales[group / 4].get() >> (group % 4 * 3) & 7);
            decode_octet(scale, self.low[octet], high[octet].into(), high[octet] >> 3 == 1, out);
        }
    }
}
