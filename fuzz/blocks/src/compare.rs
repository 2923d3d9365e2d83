//! Running another decoder, and judging what it wrote.

use crate::blocks::Blocks;
use crate::layout::has_valid_scales;
use crate::report::{Difference, Fault};

/// Values on either side of the output, which catch a decoder in C that writes too far.
const GUARD: usize = 256;

/// What the output holds at first, unless it is among the values. Then the next bits that are not take its place.
const UNWRITTEN: u32 = 0xf1d3_5a97;

/// What may differ between two decoders. All else has to have the same bits.
///
/// There is no tolerance for rounding. Every product that a format defines is exact in f32, so neither the order
/// of the factors nor a fused multiply-add changes a finite value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowed {
    /// A NaN may be any other NaN. Its sign and payload depend on the CPU and the compiler.
    pub nan_payloads: bool,
    /// A zero may have the other sign, as when `scale * (code - 8)` is computed as `scale * code - scale * 8`.
    pub sign_of_zero: bool,
    /// A block may decode to anything if one of its scales is infinite or NaN. That includes 0xff in MXFP4, and
    /// in NVFP4 0x7f and any byte above it, all of which quernel reads as numbers, as ggml does.
    pub invalid_scales: bool,
}

impl Allowed {
    /// Every bit counts.
    pub const NOTHING: Self = Self { nan_payloads: false, sign_of_zero: false, invalid_scales: false };

    /// Only the bits of a NaN may differ. This is how quernel agrees with ggml.
    pub const NAN_PAYLOADS: Self = Self { nan_payloads: true, ..Self::NOTHING };

    /// The fault in `actual`, unless it may stand for `expected`.
    fn judge(self, expected: f32, actual: f32) -> Option<Fault> {
        if expected.to_bits() == actual.to_bits() {
            None
        } else if expected.is_nan() && actual.is_nan() {
            (!self.nan_payloads).then_some(Fault::NanPayload)
        } else if expected == actual {
            (!self.sign_of_zero).then_some(Fault::SignOfZero)
        } else {
            Some(Fault::Value)
        }
    }
}

impl Blocks {
    /// Calls `decoder` once, with all of the bytes and room for all of their values, and compares what it writes.
    ///
    /// # Errors
    ///
    /// The first value that differs in a way that is not `allowed`, or was not written. Before that, a write to
    /// one of the 256 values on either side of the output.
    pub fn compare(
        &self,
        allowed: Allowed,
        decoder: impl FnOnce(&[u8], &mut [f32]),
    ) -> Result<(), Difference> {
        let (ty, expected) = (self.ty(), self.values());
        let is_a_value = |bits: &u32| expected.iter().any(|value| value.to_bits() == *bits);
        let unwritten = (UNWRITTEN..).find(|bits| !is_a_value(bits)).unwrap_or(UNWRITTEN);
        let is_written = |value: &f32| value.to_bits() != unwritten;

        let mut buffer = vec![f32::from_bits(unwritten); GUARD + expected.len() + GUARD];
        decoder(self.bytes(), &mut buffer[GUARD..][..expected.len()]);
        let (before, rest) = buffer.split_at(GUARD);
        let (actual, after) = rest.split_at(expected.len());

        let blocks = || self.bytes().chunks(ty.block_bytes());
        let difference = |index: usize, fault| Difference {
            ty,
            block: index / ty.block_values(),
            element: index % ty.block_values(),
            bytes: blocks().nth(index / ty.block_values()).unwrap_or_default().to_vec(),
            expected: expected.get(index).copied().unwrap_or_default(),
            actual: actual.get(index).copied().unwrap_or_default(),
            blocks: blocks().len(),
            fault,
        };
        if let Some(gap) = before.iter().rev().position(is_written) {
            return Err(difference(0, Fault::WroteBefore(gap + 1)));
        }
        if let Some(gap) = after.iter().position(is_written) {
            return Err(difference(expected.len().saturating_sub(1), Fault::WroteAfter(gap + 1)));
        }
        for (number, block) in blocks().enumerate() {
            if allowed.invalid_scales && !has_valid_scales(ty, block) {
                continue;
            }
            for index in number * ty.block_values()..(number + 1) * ty.block_values() {
                if !is_written(&actual[index]) {
                    return Err(difference(index, Fault::Unwritten));
                }
                if let Some(fault) = allowed.judge(expected[index], actual[index]) {
                    return Err(difference(index, fault));
                }
            }
        }
        Ok(())
    }
}
