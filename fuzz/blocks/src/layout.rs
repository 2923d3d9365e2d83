//! The fields of each format's block, as far as making and showing blocks needs them.

use std::ops::Range;

use quernel_core::TensorType;

use crate::scale::Scale;

/// What a field holds.
#[derive(Clone, Copy)]
pub(crate) enum Content {
    Float(Scale),
    /// So many bytes of codes, indices, signs or integer scales.
    Integers(usize),
}

/// A part of a block.
pub(crate) struct Field {
    pub(crate) name: &'static str,
    pub(crate) content: Content,
    pub(crate) bytes: Range<usize>,
}

/// The fields of a block in their order, or none if the type has no decoder.
pub(crate) fn fields(ty: TensorType) -> impl Iterator<Item = Field> {
    contents(ty).iter().scan(0, |end, &(name, content)| {
        let start = *end;
        *end += match content {
            Content::Float(scale) => scale.bytes(),
            Content::Integers(bytes) => bytes,
        };
        Some(Field { name, content, bytes: start..*end })
    })
}

#[rustfmt::skip]
fn contents(ty: TensorType) -> &'static [(&'static str, Content)] {
    use Content::{Float, Integers as Ints};
    use TensorType as T;
    const SCALE: (&str, Content) = ("scale", Float(Scale::F16));
    const OFFSET: (&str, Content) = ("offset", Float(Scale::F16));
    const MIN_SCALE: (&str, Content) = ("scale of minimums", Float(Scale::F16));
    const GROUP_SCALE: (&str, Content) = ("group scale", Float(Scale::Ue4M3));
    match ty {
        T::F32 => &[("value", Float(Scale::F32))],
        T::F16 => &[("value", Float(Scale::F16))],
        T::BF16 => &[("value", Float(Scale::Bf16))],
        T::Q4_0 | T::IQ4_NL | T::Q1_0 | T::Q2_0 => &[SCALE, ("codes", Ints(16))],
        T::Q4_1 => &[SCALE, OFFSET, ("codes", Ints(16))],
        T::Q5_0 => &[SCALE, ("high bits", Ints(4)), ("low bits", Ints(16))],
        T::Q5_1 => &[SCALE, OFFSET, ("high bits", Ints(4)), ("low bits", Ints(16))],
        T::Q8_0 => &[SCALE, ("codes", Ints(32))],
        T::Q2_K => &[("groups", Ints(16)), ("codes", Ints(64)), SCALE, MIN_SCALE],
        T::Q3_K => &[("high bits", Ints(32)), ("low bits", Ints(64)), ("group scales", Ints(12)), SCALE],
        T::Q4_K => &[SCALE, MIN_SCALE, ("groups", Ints(12)), ("codes", Ints(128))],
        T::Q5_K => &[SCALE, MIN_SCALE, ("groups", Ints(12)), ("high bits", Ints(32)), ("low bits", Ints(128))],
        T::Q6_K => &[("low bits", Ints(128)), ("high bits", Ints(64)), ("group scales", Ints(16)), SCALE],
        T::IQ4_XS => &[SCALE, ("group scales, high", Ints(2)), ("group scales, low", Ints(4)), ("codes", Ints(128))],
        T::MXFP4 => &[("exponent", Float(Scale::E8M0)), ("codes", Ints(16))],
        T::NVFP4 => &[GROUP_SCALE, GROUP_SCALE, GROUP_SCALE, GROUP_SCALE, ("codes", Ints(32))],
        T::TQ1_0 => &[("five digits each", Ints(48)), ("four digits each", Ints(4)), SCALE],
        T::TQ2_0 => &[("codes", Ints(64)), SCALE],
        T::IQ1_S => &[SCALE, ("indices", Ints(32)), ("groups", Ints(16))],
        T::IQ1_M => &[("indices", Ints(32)), ("high bits, shifts", Ints(16)), ("scales", Float(Scale::ScatteredF16))],
        T::IQ2_XXS => &[SCALE, ("groups", Ints(64))],
        T::IQ2_XS => &[SCALE, ("indices, signs", Ints(64)), ("group scales", Ints(8))],
        T::IQ2_S => &[SCALE, ("indices", Ints(32)), ("signs", Ints(32)), ("high bits", Ints(8)), ("group scales", Ints(8))],
        T::IQ3_XXS => &[SCALE, ("indices", Ints(64)), ("groups", Ints(32))],
        T::IQ3_S => &[SCALE, ("indices", Ints(64)), ("high bits", Ints(8)), ("signs", Ints(32)), ("group scales", Ints(4))],
        _ => &[],
    }
}

/// Whether all of a block's scales are finite numbers.
pub(crate) fn has_valid_scales(ty: TensorType, block: &[u8]) -> bool {
    fields(ty).all(|field| match field.content {
        Content::Float(scale) => scale.is_valid(&block[field.bytes]),
        Content::Integers(_) => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_that_core_decodes_has_fields_that_fill_its_block() {
        for &ty in TensorType::ALL {
            let (block, mut values) = (vec![0; ty.block_bytes()], vec![0.0; ty.block_values()]);
            let size = quernel_core::decode(ty, &block, &mut values).ok().map(|()| block.len());
            assert_eq!(fields(ty).last().map(|field| field.bytes.end), size, "{ty}");
        }
    }
}
