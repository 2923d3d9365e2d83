//! Float functions that give the same bits on every instruction set.

use crate::isa::{Floats, Ints, Isa, Vectors};
use crate::unroll::{each, unroll};

/// Float sums run in this many lanes, whatever the width of a vector.
pub(crate) const SUM_LANES: usize = 16;

/// Adding this to a small float rounds it to a whole number, ties to even, which lands in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// 2 to the power of `exponent`.
const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

/// Adds up the lanes of a sum: each to the one half the width away, until one is left.
#[inline(always)]
pub(crate) fn add_lanes<I: Isa>(isa: I, lanes: &[f32; SUM_LANES]) -> f32 {
    let mut sum = Sum::new(isa);
    for vector in 0..Sum::<I>::VECTORS {
        sum.0[vector] = isa.load(&lanes[vector * I::LANES..]);
    }
    sum.total()
}

/// A sum in [`SUM_LANES`] lanes, fed a vector at a time.
#[derive(Clone, Copy)]
pub(crate) struct Sum<I: Isa>([Floats<I>; SUM_LANES]);

impl<I: Isa> Sum<I> {
    /// The vectors that make up the lanes.
    pub(crate) const VECTORS: usize = SUM_LANES / I::LANES;

    #[inline(always)]
    pub(crate) fn new(isa: I) -> Self {
        Self([isa.floats(0.0); SUM_LANES])
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, vector: usize, terms: Floats<I>) {
        self.0[vector] = self.0[vector] + terms;
    }

    #[inline(always)]
    pub(crate) fn total(mut self) -> f32 {
        let mut width = Self::VECTORS / 2;
        while width > 0 {
            for vector in 0..width {
                self.add(vector, self.0[vector + width]);
            }
            width /= 2;
        }
        let Floats(isa, lanes) = self.0[0];
        isa.add_lanes(lanes)
    }
}

/// Rounds to 13 significant bits, so that a product with any f16 is exact.
///
/// Magnitudes below 2^-100 become zero and those from about 2^101 become NaN, so that such a product can
/// neither underflow nor overflow.
#[inline(always)]
pub(crate) fn round_to_13_bits<I: Isa>(x: Floats<I>) -> Floats<I> {
    (keep_13_bits(x * power_of_two(16)) * power_of_two(-16)).zero_if_below(x.abs(), power_of_two(-100))
}

/// Veltkamp's splitting, which unlike rounding the bits as integers cannot turn a NaN into a number.
#[inline(always)]
pub(crate) fn keep_13_bits<I: Isa>(x: Floats<I>) -> Floats<I> {
    let spread = x * 2049.0;
    spread - (spread - x)
}

/// e^x to about seven digits, for x held within -87 and 88. It is exactly 1 at 0.
#[inline(always)]
pub(crate) fn exp<I: Isa>(x: Floats<I>) -> Floats<I> {
    exp_within_range([x.clamp(-87.0, 88.0)])[0]
}

/// [`exp`] of several vectors that are not above zero, in step: one alone is a long chain that leaves the CPU
/// mostly waiting.
#[inline(always)]
pub(crate) fn exp_of_gaps<I: Isa, const N: usize>(x: [Floats<I>; N]) -> [Floats<I>; N] {
    exp_within_range(each!(|k| x[k].max(x[k].0.floats(-87.0))))
}

#[inline(always)]
fn exp_within_range<I: Isa, const N: usize>(x: [Floats<I>; N]) -> [Floats<I>; N] {
    // ln 2 in two parts, of which the first is short enough to multiply exactly.
    const LN_2: [f32; 2] = [355.0 / 512.0, (core::f64::consts::LN_2 - 355.0 / 512.0) as f32];
    // A least-squares fit of the relative error for |r| up to ln 2 / 2, from the highest power down.
    const SERIES: [f32; 6] = [0.008_261_464, 0.041_898_984, 0.166_681_17, 0.499_991_4, 0.999_999_5, 1.0];
    let shifted: [_; N] = in_step(each!(|k| x[k] * core::f32::consts::LOG2_E + ROUNDER));
    let r: [_; N] = in_step(each!(|k| {
        let whole = shifted[k] - ROUNDER;
        x[k].add_exact_product(whole, whole.0.floats(-LN_2[0])) - whole * LN_2[1]
    }));
    let mut series: [_; N] = in_step(each!(|k| r[k] * SERIES[0] + SERIES[1]));
    unroll!(4, |term| series = in_step(each!(|k| series[k] * r[k] + SERIES[term + 2])));
    each!(|k| series[k] * ((shifted[k].bits() + 127) << 23).as_floats())
}

/// Has all of `x` computed before the next stage. Left alone, the compiler finishes one chain at a time.
#[inline(always)]
fn in_step<I: Isa, const N: usize>(x: [Floats<I>; N]) -> [Floats<I>; N] {
    if const { N == 1 } { x } else { each!(|k| Ints(x[k].0, x[k].0.pin(x[k].bits().1)).as_floats()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::Scalar;

    #[test]
    fn exp_is_close_to_libm() {
        for step in -87_000..88_000 {
            let x = step as f32 / 1000.0;
            let ratio = f64::from(exp(Scalar.floats(x)).1) / libm::exp(x.into());
            assert!((ratio - 1.0).abs() < 4e-7, "exp({x}) is off by {ratio}");
        }
        assert_eq!(exp(Scalar.floats(0.0)).1, 1.0);
        assert!(exp(Scalar.floats(f32::NAN)).1.is_nan());
    }

    #[test]
    fn short_floats_multiply_exactly_with_any_f16() {
        let halves = [1, 0x3ff, 0x3fff, 0x7bff].map(crate::f16_to_f32);
        for bits in (0..0x7f80_0000).step_by(40_507) {
            let x = f32::from_bits(bits);
            let short = round_to_13_bits(Scalar.floats(x)).1;
            if short.is_nan() {
                assert!(x > 2e30);
                continue;
            }
            assert!((short - x).abs() <= (x / 8192.0).max(1e-30));
            for half in halves {
                assert_eq!(f64::from(short * half), f64::from(short) * f64::from(half));
            }
        }
        assert!(round_to_13_bits(Scalar.floats(f32::from_bits(u32::MAX))).1.is_nan());
    }
}
