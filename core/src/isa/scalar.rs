//! One lane of plain Rust: the instruction set that runs anywhere, and that defines what the others do.

use super::{Codes, HasCodes, Isa, Level, Pieces, read, write};
use crate::{f16_to_f32, f32_to_f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar;

impl Scalar {
    #[allow(dead_code, reason = "`simd128-only` puts another type in its place, which may not be found")]
    pub(super) fn detect() -> Option<Self> {
        Some(Self)
    }
}

macro_rules! inline {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $out:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name(self, $($arg: $ty),*) $(-> $out)? $body
    )*};
}

/// Replaces both halves of each word with their entries. Plain loads beat the gather instructions of most CPUs.
#[inline(never)]
pub(super) fn look_up_each<const N: usize>(table: &[u16; N], pairs: &mut [[u32; 8]]) {
    let entry = |index: u32| u32::from(table[index as usize % N]);
    for pairs in pairs {
        for pair in pairs {
            *pair = entry(*pair & 0xffff) | entry(*pair >> 16) << 16;
        }
    }
}

impl Isa for Scalar {
    type I = i32;
    type F = f32;

    const LEVEL: Level = Level::Scalar;
    const ROOMY: bool = false;

    #[inline(never)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline]
    fn dot_word<C: HasCodes>(self, sum: i32, codes: i32, activations: i32) -> i32 {
        let weight =
            |code: u8| if C::CODES == Codes::Signed { i32::from(code as i8) } else { i32::from(code) };
        let (codes, activations) = (codes.to_le_bytes(), activations.to_le_bytes());
        (0..4).fold(sum, |sum, k| sum + weight(codes[k]) * i32::from(activations[k] as i8))
    }

    /// A loop, where the others unroll: one lane gains little from that, and firmware has to be small.
    #[inline]
    fn dot<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        mut sums: [[i32; R]; T],
        codes: &[[i32; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> [[i32; R]; T] {
        for (sums, activations) in sums.iter_mut().zip(activations) {
            for (codes, &word) in codes.iter().zip(activations) {
                for (sum, &codes) in sums.iter_mut().zip(codes) {
                    *sum = self.dot_word::<C>(*sum, codes, i32::from_le_bytes(word));
                }
            }
        }
        sums
    }

    inline! {
        fn splat(value: i32) -> i32 { value }
        fn load_bytes(from: &[u8]) -> i32 { from[0].into() }
        fn load_halves(from: &[u8]) -> i32 { read::<u16>(from).into() }
        fn store_bytes(v: i32, to: &mut [u8]) { to[0] = v as u8 }
        fn transpose(rows: Pieces<'_>) -> [i32; 4] { rows.read(0) }

        fn and(a: i32, b: i32) -> i32 { a & b }
        fn or(a: i32, b: i32) -> i32 { a | b }
        fn xor(a: i32, b: i32) -> i32 { a ^ b }
        fn shl(v: i32, bits: usize) -> i32 { v << bits }
        fn shr(v: i32, bits: usize) -> i32 { (v as u32 >> bits) as i32 }
        fn shr_signed(v: i32, bits: usize) -> i32 { v >> bits }
        fn add(a: i32, b: i32) -> i32 { a.wrapping_add(b) }
        fn sub(a: i32, b: i32) -> i32 { a.wrapping_sub(b) }
        fn mul(a: i32, b: i32) -> i32 { a.wrapping_mul(b) }
        fn max(a: i32, b: i32) -> i32 { Ord::max(a, b) }

        fn lookup(table: [u8; 16], indices: i32) -> i32 {
            i32::from_le_bytes(indices.to_le_bytes().map(|index| table[usize::from(index & 15)]))
        }
        fn dot_pair(sum: i32, v: i32, pair: i32) -> i32 {
            sum + i32::from(v as i16) * i32::from(pair as i16) + (v >> 16) * (pair >> 16)
        }
        fn load_pairs(from: &[u8]) -> i32 { i32::from(from[0] as i8) & 0xffff | i32::from(from[1] as i8) << 16 }
        fn store_halves(v: i32, to: &mut [u8]) { write(v as i16, to) }

        fn to_floats(v: i32) -> f32 { v as f32 }
        fn widen_f16(v: i32) -> f32 { f16_to_f32(v as u16) }
        fn load_f16(from: &[u8]) -> f32 { f16_to_f32(read(from)) }
        fn store_f16(v: f32, to: &mut [u8]) { write(f32_to_f16(v), to) }

        fn fadd(a: f32, b: f32) -> f32 { a + b }
        fn fsub(a: f32, b: f32) -> f32 { a - b }
        fn fmul(a: f32, b: f32) -> f32 { a * b }
        fn fdiv(a: f32, b: f32) -> f32 { a / b }
        fn fmax(a: f32, b: f32) -> f32 { if a > b { a } else { b } }
        fn fmin(a: f32, b: f32) -> f32 { if a < b { a } else { b } }
        fn zero_if_less(v: f32, a: f32, b: f32) -> f32 { if a < b { 0.0 } else { v } }
    }
}
