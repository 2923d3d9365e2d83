//! Blocks of 32 values on evenly spaced levels, with one scale.

use super::Block;
use super::fields::{Half, Packed, affine, centred, join};
use crate::TensorType;

block! {
    /// Four bits a value: `scale * (code - 8)`.
    struct Q4_0 {
        /// The block's scale.
        scale: Half,
        /// A code for each value.
        codes: Packed<16, 4, 16>,
    }
}

impl Block for Q4_0 {
    const TYPE: TensorType = TensorType::Q4_0;

    fn decode(&self, out: &mut [f32]) {
        centred(self.scale.get(), &self.codes.unpack::<32>(), 8, out);
    }
}

block! {
    /// Four bits a value: `scale * code + offset`.
    struct Q4_1 {
        /// The block's scale.
        scale: Half,
        /// The value of code 0.
        offset: Half,
        /// A code for each value.
        codes: Packed<16, 4, 16>,
    }
}

impl Block for Q4_1 {
    const TYPE: TensorType = TensorType::Q4_1;

    fn decode(&self, out: &mut [f32]) {
        affine(self.scale.get(), &self.codes.unpack::<32>(), self.offset.get(), out);
    }
}

block! {
    /// Five bits a value: `scale * (code - 16)`.
    struct Q5_0 {
        /// The block's scale.
        scale: Half,
        /// The fifth bit of each code.
        high: Packed<4, 1, 1>,
        /// The low four bits of each code.
        low: Packed<16, 4, 16>,
    }
}

impl Block for Q5_0 {
    const TYPE: TensorType = TensorType::Q5_0;

    fn decode(&self, out: &mut [f32]) {
        let codes = join::<32>(self.low.unpack(), 4, self.high.unpack());
        centred(self.scale.get(), &codes, 16, out);
    }
}

block! {
    /// Five bits a value: `scale * code + offset`.
    struct Q5_1 {
        /// The block's scale.
        scale: Half,
        /// The value of code 0.
        offset: Half,
        /// The fifth bit of each code.
        high: Packed<4, 1, 1>,
        /// The low four bits of each code.
        low: Packed<16, 4, 16>,
    }
}

impl Block for Q5_1 {
    const TYPE: TensorType = TensorType::Q5_1;

    fn decode(&self, out: &mut [f32]) {
        let codes = join::<32>(self.low.unpack(), 4, self.high.unpack());
        affine(self.scale.get(), &codes, self.offset.get(), out);
    }
}

block! {
    /// Eight bits a value: `scale * code`.
    struct Q8_0 {
        /// The block's scale.
        scale: Half,
        /// A code for each value.
        codes: [i8; 32],
    }
}

impl Block for Q8_0 {
    const TYPE: TensorType = TensorType::Q8_0;

    fn decode(&self, out: &mut [f32]) {
        let scale = self.scale.get();
        for (out, code) in out.iter_mut().zip(self.codes) {
            *out = scale * f32::from(code);
        }
    }
}
