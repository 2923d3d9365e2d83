//! Plain floats, as blocks of one value.

use super::Block;
use super::fields::{Half, U16, U32};
use crate::{TensorType, bf16_to_f32};

block! {
    /// An IEEE single-precision float.
    struct F32 {
        /// Its bits.
        bits: U32,
    }
}

impl Block for F32 {
    const TYPE: TensorType = TensorType::F32;

    fn decode(&self, out: &mut [f32]) {
        out[0] = f32::from_bits(self.bits.get());
    }
}

block! {
    /// An IEEE half-precision float.
    struct F16 {
        /// Its value.
        value: Half,
    }
}

impl Block for F16 {
    const TYPE: TensorType = TensorType::F16;

    fn decode(&self, out: &mut [f32]) {
        out[0] = self.value.get();
    }
}

block! {
    /// The upper half of an IEEE single-precision float.
    struct BF16 {
        /// Its bits.
        bits: U16,
    }
}

impl Block for BF16 {
    const TYPE: TensorType = TensorType::BF16;

    fn decode(&self, out: &mut [f32]) {
        out[0] = bf16_to_f32(self.bits.get());
    }
}
