//! Plain floats, as blocks of one value.

use super::Block;
use super::fields::{Half, U16, U32};
use crate::isa::{Floats, Ints, Isa, read};
use crate::{Rounding, TensorType, bf16_to_f32};

/// A float format with vector kernels.
pub(crate) trait Widen: Block {
    /// What its weights are multiplied with.
    const ROUNDING: Rounding = Rounding::Float;

    /// The first values of `from`, one to a lane.
    fn load<I: Isa>(isa: I, from: &[u8]) -> Floats<I>;
}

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

impl Widen for F32 {
    #[inline(always)]
    fn load<I: Isa>(isa: I, from: &[u8]) -> Floats<I> {
        Floats(isa, read(from))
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

impl Widen for F16 {
    const ROUNDING: Rounding = Rounding::Float13;

    #[inline(always)]
    fn load<I: Isa>(isa: I, from: &[u8]) -> Floats<I> {
        Floats(isa, isa.load_f16(from))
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

impl Widen for BF16 {
    #[inline(always)]
    fn load<I: Isa>(isa: I, from: &[u8]) -> Floats<I> {
        (Ints(isa, isa.load_halves(from)) << 16).as_floats()
    }
}
