//! What blocks are made of: little-endian numbers at any address, and codes of less than a byte.

use bytemuck::{Pod, Zeroable};

use crate::f16_to_f32;

/// A little-endian IEEE half-precision float.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Half(pub(crate) [u8; 2]);

impl Half {
    #[inline]
    pub(crate) fn get(self) -> f32 {
        f16_to_f32(u16::from_le_bytes(self.0))
    }
}

/// A little-endian `u16`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct U16(pub(crate) [u8; 2]);

impl U16 {
    #[inline]
    pub(crate) fn get(self) -> u16 {
        u16::from_le_bytes(self.0)
    }
}

/// A little-endian `u32`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct U32(pub(crate) [u8; 4]);

impl U32 {
    #[inline]
    pub(crate) fn get(self) -> u32 {
        u32::from_le_bytes(self.0)
    }
}

/// `BYTES` bytes of codes that are `BITS` wide, in runs of `RUN` bytes.
///
/// The lowest bits of a run's bytes hold its first `RUN` codes, the bits above those hold the next
/// `RUN`, and so on. With runs of one byte, that is the plain order from the lowest bit up.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Packed<const BYTES: usize, const BITS: usize, const RUN: usize>(pub(crate) [u8; BYTES]);

impl<const BYTES: usize, const BITS: usize, const RUN: usize> Packed<BYTES, BITS, RUN> {
    const MASK: u8 = (1 << BITS) - 1;

    /// The codes, in order.
    #[inline]
    pub(crate) fn unpack<const N: usize>(&self) -> [u8; N] {
        const { assert!(N * BITS == BYTES * 8 && BYTES.is_multiple_of(RUN)) };
        let mut codes = [0; N];
        for (run, codes) in self.0.chunks_exact(RUN).zip(codes.chunks_exact_mut(RUN * 8 / BITS)) {
            for (plane, codes) in codes.chunks_exact_mut(RUN).enumerate() {
                for (code, byte) in codes.iter_mut().zip(run) {
                    *code = byte >> (plane * BITS) & Self::MASK;
                }
            }
        }
        codes
    }

    /// Packs the lowest `BITS` bits of each code.
    #[inline]
    pub(crate) fn pack<const N: usize>(codes: &[u8; N]) -> Self {
        const { assert!(N * BITS == BYTES * 8 && BYTES.is_multiple_of(RUN)) };
        let mut bytes = [0; BYTES];
        for (run, codes) in bytes.chunks_exact_mut(RUN).zip(codes.chunks_exact(RUN * 8 / BITS)) {
            for (plane, codes) in codes.chunks_exact(RUN).enumerate() {
                for (byte, code) in run.iter_mut().zip(codes) {
                    *byte |= (code & Self::MASK) << (plane * BITS);
                }
            }
        }
        Self(bytes)
    }
}

/// Joins codes that are stored in two parts, of which `low` has `low_bits` bits.
#[inline]
pub(crate) fn join<const N: usize>(low: [u8; N], low_bits: u32, high: [u8; N]) -> [u8; N] {
    core::array::from_fn(|i| low[i] | high[i] << low_bits)
}

/// Writes `scale * (code - zero)` for each code.
#[inline]
pub(crate) fn centred(scale: f32, codes: &[u8], zero: i16, out: &mut [f32]) {
    for (out, &code) in out.iter_mut().zip(codes) {
        *out = scale * f32::from(i16::from(code) - zero);
    }
}

/// Writes `scale * code + offset` for each code.
#[inline]
pub(crate) fn affine(scale: f32, codes: &[u8], offset: f32, out: &mut [f32]) {
    for (out, &code) in out.iter_mut().zip(codes) {
        *out = scale * f32::from(code) + offset;
    }
}

/// Cuts a block's codes and values into groups of `size`, and numbers those.
#[inline]
pub(crate) fn groups<'a>(
    size: usize,
    codes: &'a [u8],
    out: &'a mut [f32],
) -> impl Iterator<Item = (usize, (&'a [u8], &'a mut [f32]))> {
    codes.chunks_exact(size).zip(out.chunks_exact_mut(size)).enumerate()
}
