//! WebAssembly with 128-bit SIMD: four lanes.
//!
//! A module does not load on an engine that lacks one of its instructions, so whether it uses relaxed SIMD is
//! decided when it is compiled. That changes only the few operations of `variant`, and no result.

#[cfg(target_feature = "relaxed-simd")]
mod relaxed;
#[cfg(not(target_feature = "relaxed-simd"))]
mod strict;

use core::arch::wasm32::*;
use core::hint::black_box;

use bytemuck::cast;

#[cfg(target_feature = "relaxed-simd")]
use self::relaxed as variant;
#[cfg(not(target_feature = "relaxed-simd"))]
use self::strict as variant;
use super::{Floats, HasCodes, Ints, Isa, Level, Pieces, Vectors, bytes, intrinsics, read, write};
use crate::unroll::{each, unroll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Simd128;

impl Simd128 {
    /// Fails only on an engine that gets a relaxed instruction wrong.
    pub(super) fn detect() -> Option<Self> {
        variant::is_exact().then_some(Self)
    }
}

/// The bits of the float `2^power`.
const fn two_to(power: i32) -> i32 {
    (127 + power) << 23
}

/// One lane, in every lane.
#[inline(always)]
fn broadcast(v: v128, lane: usize) -> v128 {
    i32x4_splat(cast::<_, [i32; 4]>(v)[lane])
}

/// The sixteen activations that word `w` is among.
#[inline(always)]
fn quad_of<const W: usize>(activations: &[[u8; 4]; W], w: usize) -> v128 {
    const { assert!(W.is_multiple_of(4)) };
    cast(activations.as_chunks::<4>().0[w / 4])
}

/// A vector constant that the compiler has to load, and so can keep in a register through a loop. V8 builds one that
/// it can see anew in every iteration, with three or four instructions.
macro_rules! loaded {
    ($word:expr) => {
        loaded!(i32x4($word, $word, $word, $word); v128)
    };
    ($value:expr; $ty:ty) => {{
        #[used]
        static mut VALUE: $ty = $value;
        // SAFETY: nothing else can name it, so it is never written.
        unsafe { VALUE }
    }};
}

impl Isa for Simd128 {
    type I = v128;
    type F = v128;

    const LEVEL: Level = Level::Simd128;
    const ROOMY: bool = false;
    const GATHERS: bool = true;
    const READS_AHEAD: bool = true;

    #[inline(never)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn dot_word<C: HasCodes>(self, _sum: v128, _codes: v128, _activations: i32) -> v128 {
        unreachable!("`dot` sums whole runs")
    }

    #[inline(always)]
    fn dot<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        sums: [[v128; R]; T],
        codes: &[[v128; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> [[v128; R]; T] {
        each!(|t| {
            let sums = variant::dot::<C, W, R>(sums[t], codes, activations[t]);
            if T > 1 {
                // Left alone, the compiler loads the operands of every token first, and V8 spills them all.
                let mut all = sums[0];
                unroll!(R, |r| all = v128_or(all, sums[r]));
                black_box(all);
            }
            sums
        })
    }

    #[inline(always)]
    fn add_exact_product(self, c: v128, a: v128, b: v128) -> v128 {
        variant::add_exact_product(c, a, b)
    }

    /// Never computes with a subnormal f32, which is slow on some hosts.
    #[inline(always)]
    fn widen_f16(self, v: v128) -> v128 {
        let high = i32x4_shl(v, 16);
        // The largest exponent becomes f32's largest, so infinity and NaN survive the scaling. It covers the sign.
        let raised = v128_or(u32x4_shr(high, 3), loaded!(224 << 23));
        let normal = f32x4_mul(raised, loaded!(two_to(-112)));
        // This takes away the leading one that a subnormal lacks, and is the smaller for subnormals only.
        let subnormal = f32x4_sub(f32x4_add(normal, normal), loaded!(two_to(-14)));
        v128_or(self.fmin(subnormal, normal), v128_and(high, loaded!(i32::MIN)))
    }

    #[inline(always)]
    fn store_f16(self, v: v128, to: &mut [u8]) {
        let magnitude = Floats(self, v).abs().bits();
        let held = Ints(self, i32x4_min(magnitude.1, self.splat(two_to(16))));
        let exponent = (held & 0x7f80_0000).max(self.ints(two_to(-14)));
        // Adding a float 2^13 times as large rounds to eleven bits, and leaves them lowest.
        let rounder = exponent + (13 << 23);
        let significand = (held.as_floats() + rounder.as_floats()).bits() - rounder;
        let nan = Ints(self, f32x4_ne(v, v)) & 0x200;
        let sign = (Ints(self, v) >> 16) & 0x8000;
        let Ints(_, halves) = (((exponent - two_to(-14)) >> 13) + significand) | nan | sign;
        write(i64x2_extract_lane::<0>(u16x8_narrow_i32x4(halves, halves)), to);
    }

    #[inline(always)]
    fn load_f16(self, from: &[u8]) -> v128 {
        self.widen_f16(self.load_halves(from))
    }

    #[inline(always)]
    fn repeat_byte(self, v: v128, byte: usize) -> v128 {
        const fn indices(byte: u8) -> v128 {
            i32x4(bytes(byte), bytes(4 + byte), bytes(8 + byte), bytes(12 + byte))
        }
        variant::lookup(v, loaded!([indices(0), indices(1), indices(2), indices(3)]; [v128; 4])[byte])
    }

    #[inline(always)]
    fn flag_bytes(self, v: v128, flag: u8, bits: v128, nibble: usize) -> v128 {
        // Moved to the high nibble, a bit that is set is at least as large as the flag.
        assert!(flag <= 16);
        let raised =
            i32x4_shl(self.repeat_byte(bits, nibble / 2), if nibble.is_multiple_of(2) { 4 } else { 0 });
        let flags = if flag == 16 { loaded!(bytes(16)) } else { u8x16_splat(flag) };
        v128_or(v, u8x16_min(v128_and(raised, loaded!(0x8040_2010_u32 as i32)), flags))
    }

    intrinsics! {
        fn splat(value: i32) -> v128 { i32x4_splat(value) }
        fn load_bytes(from: &[u8]) -> v128 {
            u32x4_extend_low_u16x8(u16x8_extend_low_u8x16(i32x4_splat(read(from))))
        }
        fn load_halves(from: &[u8]) -> v128 { u32x4_extend_low_u16x8(i64x2_splat(read(from))) }
        fn store_bytes(v: v128, to: &mut [u8]) {
            write(i32x4_extract_lane::<0>(i8x16_swizzle(v, i32x4_splat(0x0c08_0400))), to)
        }
        fn transpose(rows: Pieces<'_>) -> [v128; 4] {
            let [a, b, c, d] = each!(|row| rows.read(row));
            let (ab, cd) = (i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<0, 4, 1, 5>(c, d));
            let (first, second) = (i64x2_shuffle::<0, 2>(ab, cd), i64x2_shuffle::<1, 3>(ab, cd));
            let (ab, cd) = (i32x4_shuffle::<2, 6, 3, 7>(a, b), i32x4_shuffle::<2, 6, 3, 7>(c, d));
            [first, second, i64x2_shuffle::<0, 2>(ab, cd), i64x2_shuffle::<1, 3>(ab, cd)]
        }

        fn and(a: v128, b: v128) -> v128 { v128_and(a, b) }
        fn or(a: v128, b: v128) -> v128 { v128_or(a, b) }
        fn xor(a: v128, b: v128) -> v128 { v128_xor(a, b) }
        fn shl(v: v128, bits: usize) -> v128 { i32x4_shl(v, bits as u32) }
        fn shr(v: v128, bits: usize) -> v128 { u32x4_shr(v, bits as u32) }
        fn shr_signed(v: v128, bits: usize) -> v128 { i32x4_shr(v, bits as u32) }
        fn add(a: v128, b: v128) -> v128 { i32x4_add(a, b) }
        fn sub(a: v128, b: v128) -> v128 { i32x4_sub(a, b) }
        fn mul(a: v128, b: v128) -> v128 { i32x4_mul(a, b) }
        fn max(a: v128, b: v128) -> v128 { i32x4_max(a, b) }

        fn lookup(table: [u8; 16], indices: v128) -> v128 { variant::lookup(cast(table), indices) }
        fn dot_pair(sum: v128, v: v128, pair: i32) -> v128 {
            i32x4_add(sum, i32x4_dot_i16x8(v, i32x4_splat(pair)))
        }
        fn load_pairs(from: &[u8]) -> v128 { i16x8_extend_low_i8x16(i64x2_splat(read(from))) }
        fn store_halves(v: v128, to: &mut [u8]) { write(i64x2_extract_lane::<0>(i16x8_narrow_i32x4(v, v)), to) }

        fn to_floats(v: v128) -> v128 { f32x4_convert_i32x4(v) }
        fn fadd(a: v128, b: v128) -> v128 { f32x4_add(a, b) }
        fn fsub(a: v128, b: v128) -> v128 { f32x4_sub(a, b) }
        fn fmul(a: v128, b: v128) -> v128 { f32x4_mul(a, b) }
        fn fdiv(a: v128, b: v128) -> v128 { f32x4_div(a, b) }
        fn fmax(a: v128, b: v128) -> v128 { f32x4_pmax(b, a) }
        fn fmin(a: v128, b: v128) -> v128 { f32x4_pmin(b, a) }
        fn zero_if_less(v: v128, a: v128, b: v128) -> v128 { v128_andnot(v, f32x4_lt(a, b)) }
    }
}
