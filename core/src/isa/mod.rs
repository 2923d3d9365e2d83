//! Instruction sets: the few vector operations that every kernel is written over.
#![allow(unsafe_code)]

#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod arm;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod avx512;
mod cpu;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod cpuid;
mod rows;
mod scalar;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod simd128;
mod vector;

#[cfg(sme2)]
pub(crate) use arm::sme;
use bytemuck::Pod;
pub use cpu::{Cpu, Level};
pub(crate) use cpu::{Token, dispatch, enter, with_isa};
pub(crate) use rows::{Part, Pieces, Rows};
pub(crate) use scalar::Scalar;
pub(crate) use vector::{Floats, Ints, Quad, Vectors, bytes};

use crate::unroll::{each, unroll};

#[cfg(target_endian = "big")]
compile_error!("quernel-core loads little-endian words straight from model files");

/// The most 32-bit lanes that any instruction set has.
pub(crate) const MAX_LANES: usize = 16;

/// What the bytes on the weight side of a dot product hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codes {
    /// Bytes up to `max`, which is below 128. A weight is its code minus `zero`.
    Unsigned { max: u8, zero: u8 },
    /// Any `i8`, plus [`Isa::BIAS`].
    Signed,
}

impl Codes {
    /// How many words' products can be summed in 16 bits without overflow.
    #[allow(dead_code, reason = "only some instruction sets sum in 16 bits")]
    const fn words_in_16_bits(self) -> usize {
        match self {
            Self::Unsigned { max, .. } => i16::MAX as usize / (2 * 127 * max as usize),
            Self::Signed => 1,
        }
    }
}

/// Names a [`Codes`] at compile time, so that a dot product can choose its instructions by it.
pub(crate) trait HasCodes {
    /// The codes.
    const CODES: Codes;
}

/// An instruction set. A value of the type proves that the CPU has it, which makes every operation safe.
///
/// Vectors are made of 32-bit lanes. Kernels use them through [`Ints`] and [`Floats`].
pub(crate) trait Isa: Copy {
    /// A vector of `i32`.
    type I: Pod;
    /// A vector of `f32`.
    type F: Pod;

    const LEVEL: Level;
    const LANES: usize = size_of::<Self::I>() / 4;
    /// Whether there are 32 vector registers, and so room for larger tiles.
    const ROOMY: bool;
    /// Whether weights have to be read to bring them into the cache, for want of a prefetch instruction.
    const READS_AHEAD: bool = false;
    /// Whether its CPUs mostly have 32 KB of L1, which two panels of any usual matrix crowd.
    const SMALL_L1: bool = false;
    /// What [`Self::dot`] wants added to signed codes: 128 where its instruction takes unsigned weights.
    const BIAS: u8 = 0;
    /// Whether products are summed in 16 bits and then widened by a multiplication, which can apply a run's
    /// scale for nothing. Only then is [`Self::dot_scaled`] used.
    const SCALES_AS_IT_WIDENS: bool = false;
    /// Whether [`Self::gather`] is quicker than [`Self::look_up_halves`] and spreading its entries over words.
    const GATHERS: bool = false;
    /// Whether a few tokens are multiplied as one is, by weights that stay in registers. That multiplies the code of
    /// that kernel, so it is set only where it was measured to pay.
    const STREAMS_A_FEW: bool = false;

    /// Runs `kernel`, which must be `#[inline(always)]`, in a function compiled for this instruction set.
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R;

    /// Hints that the cache line at `address` will be read soon. Any address will do.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

    /// Like [`Self::prefetch`], but only as far as L2, where that is known to read memory faster.
    #[inline(always)]
    fn prefetch_to_l2(self, address: *const u8) {
        self.prefetch(address);
    }

    /// Makes the compiler compute `v` here, in order with the other pins, where it would choose a worse order.
    #[inline(always)]
    fn pin(self, v: Self::I) -> Self::I {
        v
    }

    fn splat(self, value: i32) -> Self::I;
    /// One byte a lane, zero-extended.
    fn load_bytes(self, from: &[u8]) -> Self::I;
    /// Two bytes a lane, zero-extended.
    fn load_halves(self, from: &[u8]) -> Self::I;
    /// The low byte of each lane.
    fn store_bytes(self, v: Self::I, to: &mut [u8]);
    /// The 16 bytes of each row as four words, with a row to each lane.
    fn transpose(self, rows: Pieces<'_>) -> [Self::I; 4];

    /// As [`Self::transpose`], for 32 bytes, which may take fewer loads.
    #[inline(always)]
    fn transpose_32(self, rows: Pieces<'_, 32>) -> [[Self::I; 4]; 2] {
        let [first, second] = rows.halves();
        [self.transpose(first), self.transpose(second)]
    }

    fn and(self, a: Self::I, b: Self::I) -> Self::I;
    fn or(self, a: Self::I, b: Self::I) -> Self::I;
    fn xor(self, a: Self::I, b: Self::I) -> Self::I;
    fn shl(self, v: Self::I, bits: usize) -> Self::I;
    fn shr(self, v: Self::I, bits: usize) -> Self::I;
    fn shr_signed(self, v: Self::I, bits: usize) -> Self::I;
    fn add(self, a: Self::I, b: Self::I) -> Self::I;
    fn sub(self, a: Self::I, b: Self::I) -> Self::I;
    fn mul(self, a: Self::I, b: Self::I) -> Self::I;
    fn max(self, a: Self::I, b: Self::I) -> Self::I;

    /// The largest lane.
    #[inline(always)]
    fn largest(self, v: Self::I) -> i32 {
        bytemuck::cast_slice(&[v]).iter().copied().fold(i32::MIN, i32::max)
    }

    /// The high nibble of each byte.
    #[inline(always)]
    fn high_nibbles(self, v: Self::I) -> Self::I {
        self.and(self.shr(v, 4), self.splat(bytes(15)))
    }

    /// The low 16 bits of each lane, in both its halves.
    #[inline(always)]
    fn repeat_low_halves(self, v: Self::I) -> Self::I {
        self.or(self.and(v, self.splat(0xffff)), self.shl(v, 16))
    }

    /// Replaces each byte, which is below 16, with that entry of `table`.
    fn lookup(self, table: [u8; 16], indices: Self::I) -> Self::I;

    /// Replaces both 16-bit halves of every lane, which are below `N`, with those entries of `table`.
    #[inline(always)]
    fn look_up_halves<const N: usize>(self, table: &[u16; N], indices: &mut [[Self::I; 8]]) {
        scalar::look_up_each(table, bytemuck::cast_slice_mut(indices));
    }

    /// The entries of `table` for the low half of every lane, and those for the high half.
    ///
    /// # Safety
    /// Every half is below `N`.
    #[inline(always)]
    unsafe fn gather<const N: usize>(self, table: &[u32; N], indices: &Self::I) -> [Self::I; 2] {
        let indices: &[[u16; 2]] = bytemuck::cast_slice(core::slice::from_ref(indices));
        each!(|half| {
            let mut words = [self.splat(0)];
            for (word, pair) in bytemuck::cast_slice_mut(&mut words).iter_mut().zip(indices) {
                // SAFETY: the caller's promise.
                *word = unsafe { *table.get_unchecked(usize::from(pair[half])) };
            }
            words[0]
        })
    }

    /// One byte of each lane, in all four.
    #[inline(always)]
    fn repeat_byte(self, v: Self::I, byte: usize) -> Self::I {
        self.mul(self.and(self.shr(v, 8 * byte), self.splat(255)), self.splat(bytes(1)))
    }

    /// Sets `flag`, a bit that is clear in every byte, in byte `k` if `bits` has bit `4 * nibble + k`.
    #[inline(always)]
    fn flag_bytes(self, v: Self::I, flag: u8, bits: Self::I, nibble: usize) -> Self::I {
        let nibble = self.and(self.shr(bits, 4 * nibble), self.splat(15));
        let spread = self.mul(nibble, self.splat(0x0020_4081_u32.wrapping_mul(flag.into()) as i32));
        self.or(v, self.and(spread, self.splat(bytes(flag))))
    }

    /// Adds to each lane the dot product of its four codes with the four `i8` of `activations`.
    fn dot_word<C: HasCodes>(self, sum: Self::I, codes: Self::I, activations: i32) -> Self::I;

    /// Puts a run's codes in the order that is best for many tokens.
    #[inline(always)]
    fn arrange<const W: usize>(self, codes: [Self::I; W]) -> [Self::I; W] {
        codes
    }

    /// Adds to `sums[t][r]` the dot product of the codes `codes[..][r]` with `activations[t]`, which has four
    /// `i8` for each of the `W` words. Activations are never -128.
    ///
    /// One token takes one vector of rows at a time. With more, the codes have been through [`Self::arrange`].
    #[inline(always)]
    fn dot<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        mut sums: [[Self::I; R]; T],
        codes: &[[Self::I; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> [[Self::I; R]; T] {
        if const { R * T == 1 && W == 8 } {
            // A lone sum would wait for each dot in turn, so it is made in two halves.
            let mut halves = [sums[0][0], self.splat(0)];
            unroll!(W, |w| {
                halves[w / 4] =
                    self.dot_word::<C>(halves[w / 4], codes[w][0], i32::from_le_bytes(activations[0][w]));
            });
            sums[0][0] = self.add(halves[0], halves[1]);
            return sums;
        }
        unroll!(W, |w| unroll!(T, |t| {
            let word = i32::from_le_bytes(activations[t][w]);
            sums[t] = each!(|r| self.dot_word::<C>(sums[t][r], codes[w][r], word));
        }));
        sums
    }

    /// As [`Self::dot`], with each product times `scales[r]`, which has the same `i16` in both halves of a lane.
    ///
    /// With `flips`, signed codes come as their magnitudes, and each activation is first XORed with its flip.
    #[inline(always)]
    fn dot_scaled<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        _sums: [[Self::I; R]; T],
        _codes: &[[Self::I; R]; W],
        _flips: Option<&[[Self::I; R]; W]>,
        _activations: [&[[u8; 4]; W]; T],
        _scales: &[Self::I; R],
    ) -> [[Self::I; R]; T] {
        unreachable!("only an instruction set that scales as it widens is asked")
    }

    /// Adds to each lane the dot product of its two `i16` with the two of `pair`.
    fn dot_pair(self, sum: Self::I, v: Self::I, pair: i32) -> Self::I;

    /// Two `i8` a lane, widened for [`Self::dot_loaded_pair`] and for nothing else.
    fn load_pairs(self, from: &[u8]) -> Self::I;

    /// As [`Self::dot_pair`], for a vector from [`Self::load_pairs`].
    #[inline(always)]
    fn dot_loaded_pair(self, sum: Self::I, v: Self::I, pair: i32) -> Self::I {
        self.dot_pair(sum, v, pair)
    }

    /// Each lane, which fits an `i16`, as one.
    fn store_halves(self, v: Self::I, to: &mut [u8]);

    fn to_floats(self, v: Self::I) -> Self::F;
    /// The f16 in the low half of each lane.
    fn widen_f16(self, v: Self::I) -> Self::F;
    /// One f16 a lane.
    fn load_f16(self, from: &[u8]) -> Self::F;
    /// One f16 a lane, ties to even.
    fn store_f16(self, v: Self::F, to: &mut [u8]);

    fn fadd(self, a: Self::F, b: Self::F) -> Self::F;
    fn fsub(self, a: Self::F, b: Self::F) -> Self::F;
    fn fmul(self, a: Self::F, b: Self::F) -> Self::F;
    fn fdiv(self, a: Self::F, b: Self::F) -> Self::F;
    /// `if a > b { a } else { b }`, so a NaN in `b` comes through.
    fn fmax(self, a: Self::F, b: Self::F) -> Self::F;
    /// `if a < b { a } else { b }`, so a NaN in `b` comes through.
    fn fmin(self, a: Self::F, b: Self::F) -> Self::F;
    /// `if a < b { 0.0 } else { v }`.
    fn zero_if_less(self, v: Self::F, a: Self::F, b: Self::F) -> Self::F;

    /// The sum of the lanes: each is added to the one half the width away, until one is left.
    #[inline(always)]
    fn add_lanes(self, mut v: Self::F) -> f32 {
        let lanes: &mut [f32] = bytemuck::cast_slice_mut(core::slice::from_mut(&mut v));
        let mut width = Self::LANES / 2;
        while width > 0 {
            for lane in 0..width {
                lanes[lane] += lanes[lane + width];
            }
            width /= 2;
        }
        lanes[0]
    }

    /// `a * b + c`, for a product that is exact, so that fusing it cannot change the result.
    #[inline(always)]
    fn add_exact_product(self, c: Self::F, a: Self::F, b: Self::F) -> Self::F {
        self.fadd(c, self.fmul(a, b))
    }
}

/// Defines [`Isa`] operations whose bodies are intrinsics that work on registers alone.
#[allow(unused_macros, reason = "some targets have only the scalar instruction set")]
macro_rules! intrinsics {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $out:ty)? $body:block)*) => {$(
        #[inline(always)]
        #[allow(unused_unsafe)]
        fn $name(self, $($arg: $ty),*) $(-> $out)? {
            // SAFETY: `self` exists only on a CPU that has the instructions, and none takes a pointer.
            unsafe { $body }
        }
    )*};
}
#[allow(unused_imports)]
use intrinsics;

/// The value at the start of `from`, at any address.
#[inline(always)]
pub(crate) fn read<T: Pod>(from: &[u8]) -> T {
    bytemuck::pod_read_unaligned(&from[..size_of::<T>()])
}

/// Puts `value` at the start of `to`, at any address.
#[inline(always)]
pub(crate) fn write<T: Pod>(value: T, to: &mut [u8]) {
    to[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
}
