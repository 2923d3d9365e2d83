//! Encoding values into blocks.
//!
//! The result depends on the values alone: every sum has a fixed order and nothing is fused, so all
//! machines write the same bytes.

mod k_quants;
mod legacy;
mod search;

use bytemuck::Zeroable;

use crate::format::fields::{Half, U16, U32};
use crate::format::float::{BF16, F16, F32};
use crate::format::k_quants::{Q4_K, Q5_K, Q6_K};
use crate::format::legacy::{Q4_0, Q4_1, Q5_0, Q5_1, Q8_0};
use crate::format::{Block, check_blocks};
use crate::{Error, TensorType, f16_to_f32, f32_to_bf16, f32_to_f16};

const F16_MAX: f32 = 65504.0;

/// Encodes `values` as blocks of type `ty`, searching for the scales that lose least.
///
/// The types are F32, F16, BF16, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4_K, Q5_K and Q6_K.
///
/// ```
/// use quernel_core::{TensorType, decode, encode::encode};
///
/// let values: [f32; 32] = core::array::from_fn(|i| (i as f32).sin());
/// let (mut block, mut decoded) = ([0; 22], [0.0; 32]);
/// encode(TensorType::Q5_0, &values, &mut block)?;
/// decode(TensorType::Q5_0, &block, &mut decoded)?;
/// assert!((decoded[1] - values[1]).abs() < 0.05);
/// # Ok::<(), quernel_core::Error>(())
/// ```
///
/// # Errors
///
/// If the type has no encoder, `values` is not a whole number of blocks, `out` is not that number,
/// or a value is not finite or is beyond the type's range. That range is ±65504, the range of f16,
/// for all types but F32 and BF16.
pub fn encode(ty: TensorType, values: &[f32], out: &mut [u8]) -> Result<(), Error> {
    match ty {
        TensorType::F32 => encode_blocks::<F32, _>(values, out),
        TensorType::F16 => encode_blocks::<F16, _>(values, out),
        TensorType::BF16 => encode_blocks::<BF16, _>(values, out),
        TensorType::Q8_0 => encode_blocks::<Q8_0, _>(values, out),
        TensorType::Q4_0 => encode_blocks::<Q4_0, _>(values, out),
        TensorType::Q4_1 => encode_blocks::<Q4_1, _>(values, out),
        TensorType::Q5_0 => encode_blocks::<Q5_0, _>(values, out),
        TensorType::Q5_1 => encode_blocks::<Q5_1, _>(values, out),
        TensorType::Q4_K => encode_blocks::<Q4_K, _>(values, out),
        TensorType::Q5_K => encode_blocks::<Q5_K, _>(values, out),
        TensorType::Q6_K => encode_blocks::<Q6_K, _>(values, out),
        _ => Err(Error::Unsupported(ty)),
    }
}

/// A block that can be made from its `N` values.
trait Encode<const N: usize>: Block {
    /// The largest magnitude that a value may have.
    const LIMIT: f32 = F16_MAX;

    fn encode(values: &[f32; N]) -> Self;
}

fn encode_blocks<B: Encode<N>, const N: usize>(values: &[f32], out: &mut [u8]) -> Result<(), Error> {
    const { assert!(N == B::TYPE.block_values()) };
    check_blocks(B::TYPE, values.len(), out.len())?;
    if largest_magnitude(values).to_bits() > B::LIMIT.to_bits() {
        return Err(Error::Invalid("a value is not finite, or is too large for the type"));
    }
    for (block, values) in bytemuck::cast_slice_mut(out).iter_mut().zip(values.as_chunks().0) {
        *block = B::encode(values);
    }
    Ok(())
}

/// NaN if any value is: as integers, magnitudes keep their order and NaNs come last.
fn largest_magnitude(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())))
}

/// The f16 that is nearest to `value`, and finite.
fn nearest_half(value: f32) -> Half {
    Half(f32_to_f16(value.clamp(-F16_MAX, F16_MAX)).to_le_bytes())
}

/// Rounds a scale away from zero, so that its codes reach as far as they did before. Nearest would
/// clip, or even erase, small weights, whose scales are among f16's coarse subnormals.
fn covering_half(scale: f32) -> Half {
    if scale == 0.0 {
        return Half::zeroed();
    }
    let scale = scale.clamp(-F16_MAX, F16_MAX);
    let nearest = f32_to_f16(scale);
    Half((nearest + u16::from(f16_to_f32(nearest).abs() < scale.abs())).to_le_bytes())
}

impl Encode<1> for F32 {
    const LIMIT: f32 = f32::MAX;

    fn encode([value]: &[f32; 1]) -> Self {
        Self { bits: U32(value.to_le_bytes()) }
    }
}

impl Encode<1> for F16 {
    fn encode(&[value]: &[f32; 1]) -> Self {
        Self { value: Half(f32_to_f16(value).to_le_bytes()) }
    }
}

impl Encode<1> for BF16 {
    const LIMIT: f32 = f32::from_bits(0x7f7f_0000);

    fn encode(&[value]: &[f32; 1]) -> Self {
        Self { bits: U16(f32_to_bf16(value).to_le_bytes()) }
    }
}
