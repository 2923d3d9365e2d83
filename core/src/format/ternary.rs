//! Blocks of 256 values that are each -1, 0 or 1 times one scale.

use super::Block;
use super::fields::{Half, Packed, centred};
use crate::TensorType;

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
