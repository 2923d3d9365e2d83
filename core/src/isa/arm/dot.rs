//! The three ways to compute [`Isa::dot`] on ARM. Each loads sixteen activations at a time.

use core::arch::aarch64::*;

use bytemuck::cast;

use super::Arm;
use super::instructions::{add_high_i8, add_low_i8, multiply_high_i8, multiply_low_i8, pin, sdot, smmla};
use crate::isa::{Codes, HasCodes, Isa, intrinsics};
use crate::unroll::{each, unroll};

/// A sum for each of `T` tokens and each lane of `R` vectors.
type Sums<const R: usize, const T: usize> = [[int32x4_t; R]; T];

/// The four words of activations that word `w` is among.
#[inline(always)]
fn quad_of<const W: usize>(activations: &[[u8; 4]; W], w: usize) -> int32x4_t {
    cast(activations.as_chunks::<4>().0[w / 4])
}

/// How many products can be summed in 16 bits without overflow.
const fn products_in_16_bits(codes: Codes) -> usize {
    let largest = match codes {
        Codes::Unsigned { max, .. } => max as usize,
        Codes::Signed => 128,
    };
    i16::MAX as usize / (127 * largest)
}

impl<const DOTPROD: bool, const I8MM: bool> Arm<DOTPROD, I8MM> {
    intrinsics! {
        fn broadcast(v: int32x4_t, lane: usize) -> int32x4_t { vdupq_n_s32(cast::<_, [i32; 4]>(v)[lane]) }
        fn add_pairs(sums: int32x4_t, narrow: int32x4_t) -> int32x4_t { vpadalq_s16(sums, cast(narrow)) }
        fn join_pairs(a: int32x4_t, b: int32x4_t) -> int32x4_t { vpaddq_s32(a, b) }
    }

    /// Without a dot instruction: products are summed in 16 bits for as long as they fit, two rows to a vector.
    #[inline(always)]
    pub(super) fn dot_by_widening<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        sums: Sums<R, T>,
        codes: &[[int32x4_t; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> Sums<R, T> {
        let (run, zero) = (const { products_in_16_bits(C::CODES) }, self.splat(0));
        each!(|t| {
            let (mut narrow, mut wide) = ([[zero; 2]; R], [[zero; 2]; R]);
            unroll!(W, |w| {
                let word = self.broadcast(quad_of(activations[t], w), w % 4);
                narrow = each!(|r| match (codes[w][r], narrow[r]) {
                    (codes, _) if w % run == 0 =>
                        [multiply_low_i8(codes, word), multiply_high_i8(codes, word)],
                    (codes, [low, high]) => [add_low_i8(low, codes, word), add_high_i8(high, codes, word)],
                });
                if (w + 1) % run == 0 || w + 1 == W {
                    wide = each!(|r| each!(|half| self.add_pairs(wide[r][half], narrow[r][half])));
                }
            });
            each!(|r| pin(self.add(sums[t][r], self.join_pairs(wide[r][0], wide[r][1]))))
        })
    }

    /// With `sdot`, which takes its word of activations from any lane.
    #[inline(always)]
    pub(super) fn dot_by_lanes<const W: usize, const R: usize, const T: usize>(
        self,
        mut sums: Sums<R, T>,
        codes: &[[int32x4_t; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> Sums<R, T> {
        assert!(DOTPROD);
        unroll!(W, |w| unroll!(T, |t| unroll!(R, |r| {
            let (sum, codes, quad) = (sums[t][r], codes[w][r], quad_of(activations[t], w));
            // SAFETY: `DOTPROD` is true, so the CPU has it.
            let sum = unsafe {
                match w % 4 {
                    0 => sdot::<0>(sum, codes, quad),
                    1 => sdot::<1>(sum, codes, quad),
                    2 => sdot::<2>(sum, codes, quad),
                    _ => sdot::<3>(sum, codes, quad),
                }
            };
            sums[t][r] = if w % 4 == 3 { pin(sum) } else { sum };
        })));
        sums
    }

    /// With `smmla`, which multiplies two tokens by two rows of arranged codes. An odd token is paired with itself.
    #[inline(always)]
    pub(super) fn dot_by_matrices<const W: usize, const R: usize, const T: usize>(
        self,
        sums: Sums<R, T>,
        codes: &[[int32x4_t; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> Sums<R, T> {
        assert!(I8MM);
        // The first token of each pair holds their sums: for rows 0 and 1, and for rows 2 and 3.
        let mut squares: [[[int32x4_t; 2]; R]; T] = each!(|t| each!(|r| {
            let [first, second]: [[i64; 2]; 2] = each!(|k| cast(sums[(t + k).min(T - 1)][r]));
            each!(|half| cast([first[half], second[half]]))
        }));
        unroll!(W, |w| unroll!(T, |t| if t % 2 == 0 {
            let [first, second] = each!(|k| quad_of(activations[(t + k).min(T - 1)], w));
            let tokens = self.zip_halves(first, second)[w / 2 % 2];
            unroll!(R, |r| {
                // SAFETY: `I8MM` is true, so the CPU has it.
                let square = unsafe { smmla(squares[t][r][w % 2], tokens, codes[w][r]) };
                squares[t][r][w % 2] = if w % 4 == 3 { pin(square) } else { square };
            });
        }));
        each!(|t| each!(|r| {
            let [low, high] = squares[t & !1][r];
            self.zip_halves(low, high)[t % 2]
        }))
    }
}
