//! What a module with relaxed SIMD does. Each instruction gets only operands for which it has one possible result.

use core::arch::wasm32::*;
use core::hint::black_box;

use super::{broadcast, quad_of};
use crate::isa::{Codes, HasCodes};
use crate::unroll::{each, unroll};

pub(super) fn is_exact() -> bool {
    let [small, signed] = black_box([u8x16_splat(127), i8x16_splat(-128)]);
    i16x8_all_true(i16x8_eq(pairs(small, signed), i16x8_splat(2 * 127 * -128)))
}

/// The sums of neighbouring products, where `small` has bytes from 0 to 127. Engines differ only on its eighth bit,
/// without which no sum can overflow.
#[inline(always)]
fn pairs(small: v128, signed: v128) -> v128 {
    i16x8_relaxed_dot_i8x16_i7x16(signed, small)
}

/// Products are summed in 16 bits for as many words as fit.
#[inline(always)]
pub(super) fn dot<C: HasCodes, const W: usize, const R: usize>(
    mut sums: [v128; R],
    codes: &[[v128; R]; W],
    activations: &[[u8; 4]; W],
) -> [v128; R] {
    let mut narrow = [i16x8_splat(0); R];
    unroll!(W, |w| {
        let products: [v128; R] = if const { matches!(C::CODES, Codes::Signed) } {
            // Both sides need eight bits. But no activation is -128, so each is a difference of two small numbers.
            let quad = quad_of(activations, w);
            let above = i8x16_max(quad, i8x16_splat(0));
            let (above, below) = (broadcast(above, w % 4), broadcast(i8x16_sub(above, quad), w % 4));
            each!(|r| i16x8_sub(pairs(above, codes[w][r]), pairs(below, codes[w][r])))
        } else {
            let word = i32x4_splat(i32::from_le_bytes(activations[w]));
            each!(|r| pairs(codes[w][r], word))
        };
        narrow = each!(|r| i16x8_add(narrow[r], products[r]));
        if (w + 1).is_multiple_of(const { C::CODES.words_in_16_bits() }) || w + 1 == W {
            sums = each!(|r| i32x4_add(sums[r], i32x4_extadd_pairwise_i16x8(narrow[r])));
            narrow = [i16x8_splat(0); R];
        }
    });
    sums
}

/// Engines differ only on indices from 16 up.
#[inline(always)]
pub(super) fn lookup(table: v128, indices: v128) -> v128 {
    i8x16_relaxed_swizzle(table, indices)
}

/// Engines may or may not round the product, which is exact.
#[inline(always)]
pub(super) fn add_exact_product(c: v128, a: v128, b: v128) -> v128 {
    f32x4_relaxed_madd(a, b, c)
}
