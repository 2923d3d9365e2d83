//! Encoders for the blocks of 32 values.

use super::search::{Codes, Group, Levels};
use super::{Encode, covering_half, largest_magnitude, nearest_half};
use crate::format::fields::{Half, Packed};
use crate::format::legacy::{Q4_0, Q4_1, Q5_0, Q5_1, Q8_0};

/// The scale and the codes of a block whose levels pass through zero.
fn centred(values: &[f32; 32], bits: u32) -> (Half, [u8; 32]) {
    let group = Group::new(values, Codes::signed(bits));
    let scale = covering_half(group.fit_scale());
    (scale, group.assign(Levels::through_zero(scale.get())))
}

/// The scale, the offset and the codes of a block whose levels start anywhere.
fn affine(values: &[f32; 32], bits: u32) -> (Half, Half, [u8; 32]) {
    let group = Group::new(values, Codes::unsigned(bits));
    let levels = group.fit_levels(f32::MAX);
    let (scale, offset) = (covering_half(levels.scale), nearest_half(levels.offset));
    (scale, offset, group.assign(Levels { scale: scale.get(), offset: offset.get() }))
}

impl Encode<32> for Q4_0 {
    fn encode(values: &[f32; 32]) -> Self {
        let (scale, codes) = centred(values, 4);
        Self { scale, codes: Packed::pack(&codes) }
    }
}

impl Encode<32> for Q4_1 {
    fn encode(values: &[f32; 32]) -> Self {
        let (scale, offset, codes) = affine(values, 4);
        Self { scale, offset, codes: Packed::pack(&codes) }
    }
}

impl Encode<32> for Q5_0 {
    fn encode(values: &[f32; 32]) -> Self {
        let (scale, codes) = centred(values, 5);
        Self { scale, high: Packed::pack(&codes.map(|code| code >> 4)), low: Packed::pack(&codes) }
    }
}

impl Encode<32> for Q5_1 {
    fn encode(values: &[f32; 32]) -> Self {
        let (scale, offset, codes) = affine(values, 5);
        Self { scale, offset, high: Packed::pack(&codes.map(|code| code >> 4)), low: Packed::pack(&codes) }
    }
}

/// At eight bits there is little to gain from a search, and a first download waits for this one.
/// The code -128 is never used: some engines' kernels negate codes.
impl Encode<32> for Q8_0 {
    fn encode(values: &[f32; 32]) -> Self {
        let scale = covering_half(largest_magnitude(values) / 127.0);
        let codes = Codes::signed(8).assign(values, Levels::through_zero(scale.get()));
        Self { scale, codes: codes.map(|code| code.wrapping_sub(128).cast_signed()) }
    }
}
