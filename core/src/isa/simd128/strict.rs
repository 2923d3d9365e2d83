//! What a module without relaxed SIMD does. It has no dot product of bytes, and multiplies them as 16-bit numbers.

use core::arch::wasm32::*;

use super::{broadcast, quad_of};
use crate::isa::{Codes, HasCodes};
use crate::unroll::{each, unroll};

pub(super) fn is_exact() -> bool {
    true
}

/// The even bytes and the odd bytes as 16-bit numbers.
#[inline(always)]
fn split_signed(v: v128) -> [v128; 2] {
    [i16x8_shr(i16x8_shl(v, 8), 8), i16x8_shr(v, 8)]
}

/// Unsigned codes keep their odd bytes above their even ones, which [`split_activations`] makes up for.
#[inline(always)]
fn split_codes<C: HasCodes>(v: v128) -> [v128; 2] {
    if const { matches!(C::CODES, Codes::Signed) } { split_signed(v) } else { [v, u16x8_shr(v, 8)] }
}

#[inline(always)]
fn split_activations<C: HasCodes>(v: v128) -> [v128; 2] {
    let [even, odd] = split_signed(v);
    // This fits in 16 bits, as no activation is -128.
    [even, if const { matches!(C::CODES, Codes::Signed) } { odd } else { i16x8_sub(odd, i16x8_shl(v, 8)) }]
}

#[inline(always)]
fn add_products(sum: v128, codes: [v128; 2], activations: [v128; 2]) -> v128 {
    let [even, odd] = each!(|k| i32x4_dot_i16x8(codes[k], activations[k]));
    i32x4_add(sum, i32x4_add(even, odd))
}

/// Widens sixteen activations at a time.
#[inline(always)]
pub(super) fn dot<C: HasCodes, const W: usize, const R: usize>(
    mut sums: [v128; R],
    codes: &[[v128; R]; W],
    activations: &[[u8; 4]; W],
) -> [v128; R] {
    unroll!(W, |w| {
        let quad = split_activations::<C>(quad_of(activations, w));
        let word = each!(|k| broadcast(quad[k], w % 4));
        sums = each!(|r| add_products(sums[r], split_codes::<C>(codes[w][r]), word));
    });
    sums
}

#[inline(always)]
pub(super) fn lookup(table: v128, indices: v128) -> v128 {
    i8x16_swizzle(table, indices)
}

#[inline(always)]
pub(super) fn add_exact_product(c: v128, a: v128, b: v128) -> v128 {
    f32x4_add(c, f32x4_mul(a, b))
}
