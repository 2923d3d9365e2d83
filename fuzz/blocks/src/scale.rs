//! The ways in which blocks store their float scales, and the numbers at the edges of each.

/// How a scale is stored. In a float format, each value counts as one.
#[derive(Clone, Copy)]
pub(crate) enum Scale {
    F32,
    F16,
    Bf16,
    /// An f16 in the top four bits of four `u16`s, the lowest bits first.
    ScatteredF16,
    /// A power of two.
    E8M0,
    /// No sign, four bits of exponent and three of fraction.
    Ue4M3,
}

impl Scale {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::E8M0 | Self::Ue4M3 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::ScatteredF16 => 8,
        }
    }

    /// The bit that an IEEE float has its sign in. An E4M3 has it too, though a scale should leave it clear.
    pub(crate) fn sign(self) -> u32 {
        match self {
            Self::E8M0 => 0,
            Self::Ue4M3 => 0x80,
            Self::F16 | Self::ScatteredF16 | Self::Bf16 => 0x8000,
            Self::F32 => 0x8000_0000,
        }
    }

    /// The bits of the numbers that decoders get wrong, without a sign.
    pub(crate) fn edges(self) -> Vec<u32> {
        match self {
            Self::F32 => float_edges(8, 23),
            Self::F16 | Self::ScatteredF16 => float_edges(5, 10),
            Self::Bf16 => float_edges(8, 7),
            // The first give subnormal values, and the last overflow with some codes.
            Self::E8M0 => vec![0, 1, 2, 126, 127, 128, 252, 253, 254, 255],
            // As for a float, except that the top exponent has numbers and only 0x7f is NaN.
            Self::Ue4M3 => vec![0, 1, 7, 8, 0x38, 0x77, 0x78, 0x7e, 0x7f],
        }
    }

    /// Whether these bytes are a finite number by the standard of their type.
    pub(crate) fn is_valid(self, field: &[u8]) -> bool {
        let bits = self.read(field);
        let magnitude = bits & !self.sign();
        match self {
            Self::F32 => magnitude < 0x7f80_0000,
            Self::F16 | Self::ScatteredF16 => magnitude < 0x7c00,
            Self::Bf16 => magnitude < 0x7f80,
            Self::E8M0 => bits < 0xff,
            Self::Ue4M3 => bits < 0x7f,
        }
    }

    fn read(self, field: &[u8]) -> u32 {
        match self {
            Self::ScatteredF16 => field.chunks(2).rfold(0, |bits, word| bits << 4 | u32::from(word[1] >> 4)),
            _ => field.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte)),
        }
    }

    /// Stores `bits`, and keeps what else is in the field.
    pub(crate) fn write(self, bits: u32, field: &mut [u8]) {
        if let Self::ScatteredF16 = self {
            for (index, word) in field.chunks_mut(2).enumerate() {
                word[1] = word[1] & 15 | ((bits >> (4 * index)) as u8) << 4;
            }
        } else {
            field.copy_from_slice(&bits.to_le_bytes()[..field.len()]);
        }
    }
}

/// Zero, both ends of the subnormal and of the normal numbers, one, infinity, and three NaNs.
fn float_edges(exponent_bits: u32, fraction_bits: u32) -> Vec<u32> {
    let normal = 1 << fraction_bits;
    let infinity = ((1 << exponent_bits) - 1) * normal;
    let one = ((1 << (exponent_bits - 1)) - 1) * normal;
    let [signalling, quiet, last] = [1, normal / 2, normal - 1].map(|payload| infinity | payload);
    vec![0, 1, normal - 1, normal, one, infinity - 1, infinity, signalling, quiet, last]
}
