//! The operations between matrix products: norms, rotary positions, activations and recurrences.
//!
//! Each returns [`Error::Length`] if its slices do not agree in length.

use crate::isa::{Floats, Isa, Vectors, dispatch};
use crate::math::{SUM_LANES, Sum, exp};
use crate::{Cpu, Error};

/// Replaces each vector `x` of a slice with `body`, which may also use the vector `y` of a second slice.
macro_rules! map {
    ($isa:ident, $values:expr, |$x:ident| $body:expr) => {
        $crate::ops::map_vectors(
            $isa,
            $values,
            #[inline(always)]
            |$x, _| $body,
        )
    };
    ($isa:ident, $values:expr, $others:expr, |$x:ident, $y:ident| $body:expr) => {
        $crate::ops::map_vectors(
            $isa,
            $values,
            #[inline(always)]
            |$x, at| {
                let $y = $isa.load_some(&$others[at..]);
                $body
            },
        )
    };
}
pub(crate) use map;

#[inline(always)]
pub(crate) fn map_vectors<I: Isa>(isa: I, values: &mut [f32], f: impl Fn(Floats<I>, usize) -> Floats<I>) {
    let whole = values.len() / I::LANES * I::LANES;
    let (vectors, rest) = values.split_at_mut(whole);
    for (index, vector) in vectors.chunks_exact_mut(I::LANES).enumerate() {
        f(isa.load(vector), index * I::LANES).store(vector);
    }
    if !rest.is_empty() {
        f(isa.load_some(rest), whole).store_some(rest);
    }
}

/// The factor that gives `values` a root mean square of 1, with `epsilon` added to the mean square.
pub fn inverse_rms(cpu: Cpu, values: &[f32], epsilon: f32) -> f32 {
    let squares = dispatch!(cpu, |isa| sum_of_powers::<_, 2>(isa, values));
    // An overflow would otherwise give a factor of zero, and hide the fault.
    if squares.is_finite() { 1.0 / libm::sqrtf(squares / values.len() as f32 + epsilon) } else { f32::NAN }
}

/// Subtracts their mean from `values`. LayerNorm is this, [`rms_norm`] and a bias.
pub fn center(cpu: Cpu, values: &mut [f32]) {
    dispatch!(cpu, |isa| {
        let mean = sum_of_powers::<_, 1>(isa, values) / values.len() as f32;
        map!(isa, values, |x| x - mean)
    });
}

/// The sum of `values`, or of their squares.
#[inline(always)]
fn sum_of_powers<I: Isa, const POWER: u8>(isa: I, values: &[f32]) -> f32 {
    let (groups, rest) = values.as_chunks::<SUM_LANES>();
    let mut last = [0.0; SUM_LANES];
    last[..rest.len()].copy_from_slice(rest);
    let mut sum = Sum::new(isa);
    for groups in [groups, &[last]] {
        for group in groups {
            for vector in 0..Sum::<I>::VECTORS {
                let x = isa.load(&group[vector * I::LANES..]);
                sum.add(vector, if POWER == 2 { x * x } else { x });
            }
        }
    }
    sum.total()
}

/// Whether no value is an infinity or a NaN.
pub fn are_finite(cpu: Cpu, values: &[f32]) -> bool {
    let largest = dispatch!(cpu, |_isa| {
        let mut largest = 0;
        for value in values {
            largest = largest.max(value.abs().to_bits());
        }
        largest
    });
    largest < f32::INFINITY.to_bits()
}

/// Multiplies each value by `factor`.
pub fn scale(cpu: Cpu, values: &mut [f32], factor: f32) {
    dispatch!(cpu, |isa| map!(isa, values, |x| x * factor));
}

/// Multiplies each value by `factor`, and then by its weight.
pub fn weigh(cpu: Cpu, values: &mut [f32], factor: f32, weights: &[f32]) -> Result<(), Error> {
    Error::check_length("the weights", values.len(), weights.len())?;
    dispatch!(cpu, |isa| map!(isa, values, weights, |x, weight| x * factor * weight));
    Ok(())
}

/// RMS normalization: [`weigh`] by [`inverse_rms`].
pub fn rms_norm(cpu: Cpu, values: &mut [f32], weights: &[f32], epsilon: f32) -> Result<(), Error> {
    weigh(cpu, values, inverse_rms(cpu, values, epsilon), weights)
}

/// Adds `others` to `values`.
pub fn add(cpu: Cpu, values: &mut [f32], others: &[f32]) -> Result<(), Error> {
    Error::check_length("the values to add", values.len(), others.len())?;
    dispatch!(cpu, |isa| map!(isa, values, others, |x, y| x + y));
    Ok(())
}

/// The function that gates a feed-forward network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gate {
    /// `x * sigmoid(x)`.
    Silu,
    /// GELU in its tanh form.
    Gelu,
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
}

/// Replaces each of `gates` with its activation times the value in `others`.
pub fn gate(cpu: Cpu, function: Gate, gates: &mut [f32], others: &[f32]) -> Result<(), Error> {
    // (1 + tanh(u)) / 2 is sigmoid(2u), and GELU's u is sqrt(2 / pi) * (x + 0.044715 x^3).
    const LINEAR: f32 = -core::f32::consts::FRAC_2_SQRT_PI * core::f32::consts::SQRT_2;
    const CUBIC: f32 = LINEAR * 0.044_715;
    Error::check_length("the gated values", gates.len(), others.len())?;
    dispatch!(cpu, |isa| match function {
        Gate::Silu => map!(isa, gates, others, |x, y| x / (exp(x * -1.0) + 1.0) * y),
        Gate::Gelu => map!(isa, gates, others, |x, y| x / (exp(x * (x * x * CUBIC + LINEAR)) + 1.0) * y),
        Gate::Sigmoid => map!(isa, gates, others, |x, y| y / (exp(x * -1.0) + 1.0)),
    });
    Ok(())
}

/// Replaces each value with its GELU in the exact form, which is defined by the error function.
pub fn gelu(cpu: Cpu, values: &mut [f32]) {
    // Abramowitz and Stegun's 7.1.26, for the tail of the normal distribution. The series starts at its highest power.
    const SLOPE: f32 = 0.327_591_1 * core::f32::consts::FRAC_1_SQRT_2;
    const SERIES: [f32; 5] = [0.530_702_7, -0.726_576, 0.710_706_9, -0.142_248_37, 0.127_414_8];
    dispatch!(cpu, |isa| map!(isa, values, |x| {
        // Further out the tail is too small to matter, and would soon be subnormal.
        let size = x.abs().clamp(0.0, 10.0);
        let t = isa.floats(1.0) / (size * SLOPE + 1.0);
        let series = ((((t * SERIES[0] + SERIES[1]) * t + SERIES[2]) * t + SERIES[3]) * t + SERIES[4]) * t;
        (x + x.abs()) * 0.5 - size * series * exp(size * size * -0.5)
    }));
}

/// Replaces each value with `cap * tanh(value / cap)`. One that is not finite becomes NaN.
pub fn soft_cap(cpu: Cpu, values: &mut [f32], cap: f32) {
    dispatch!(cpu, |isa| map!(isa, values, |x| {
        let e = exp(x * (2.0 / cap));
        (e - 1.0) / (e + 1.0) * cap + x * 0.0
    }));
}

/// Which values of a head RoPE rotates together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pairing {
    /// Values `2i` and `2i + 1`, as in `llama` GGUF files.
    Adjacent,
    /// Values `i` and `i + n / 2`, of the `n` that are rotated.
    Halves,
}

/// Writes the cosine of each angle `position * frequency` to the first half of `turns`, and its sine to the second.
pub fn rope_turns(position: usize, frequencies: &[f32], turns: &mut [f32]) -> Result<(), Error> {
    Error::check_length("the cosines and sines", 2 * frequencies.len(), turns.len())?;
    let (cosines, sines) = turns.split_at_mut(frequencies.len());
    for ((frequency, cosine), sine) in frequencies.iter().zip(cosines).zip(sines) {
        (*sine, *cosine) = libm::sincosf(position as f32 * frequency);
    }
    Ok(())
}

/// Rotates the first `turns.len()` values of a head by what [`rope_turns`] wrote.
pub fn rope(cpu: Cpu, pairing: Pairing, head: &mut [f32], turns: &[f32]) -> Result<(), Error> {
    Error::check_length("the cosines and sines", turns.len().next_multiple_of(2), turns.len())?;
    let too_short = Error::Length { what: "the head", expected: turns.len(), actual: head.len() };
    let head = head.get_mut(..turns.len()).ok_or(too_short)?;
    let (cosines, sines) = turns.split_at(turns.len() / 2);
    let rotate = |x: f32, y: f32, cosine: f32, sine: f32| (x * cosine - y * sine, x * sine + y * cosine);
    // No value depends on another pair, so the compiler may vectorise these loops as it likes.
    dispatch!(cpu, |_isa| match pairing {
        Pairing::Adjacent => {
            for (([x, y], &cosine), &sine) in head.as_chunks_mut().0.iter_mut().zip(cosines).zip(sines) {
                (*x, *y) = rotate(*x, *y, cosine, sine);
            }
        }
        Pairing::Halves => {
            let (xs, ys) = head.split_at_mut(cosines.len());
            for (((x, y), &cosine), &sine) in xs.iter_mut().zip(ys).zip(cosines).zip(sines) {
                (*x, *y) = rotate(*x, *y, cosine, sine);
            }
        }
    });
    Ok(())
}

/// Adds to each sum the product of a value and its weight: one tap of a depthwise convolution.
pub fn add_products(cpu: Cpu, sums: &mut [f32], values: &[f32], weights: &[f32]) -> Result<(), Error> {
    Error::check_length("the values", sums.len(), values.len())?;
    Error::check_length("the weights", sums.len(), weights.len())?;
    dispatch!(cpu, |_isa| {
        for ((sum, value), weight) in sums.iter_mut().zip(values).zip(weights) {
            *sum += value * weight;
        }
    });
    Ok(())
}

/// The values of a head that [`delta_rule`] takes at once. Their part of the state fits the first-level cache.
pub const DELTA_VALUES: usize = 32;

/// One token's step of the gated delta rule, for some of a head's values, which it replaces with their outputs.
///
/// `state` has a row for each element of the key. It is multiplied by `decay`, and then moved by `rate` of
/// the way to where `key` would recall `values`. The outputs are what `query` recalls after that.
pub fn delta_rule(
    cpu: Cpu,
    state: &mut [[f32; DELTA_VALUES]],
    [query, key]: [&[f32]; 2],
    [decay, rate]: [f32; 2],
    values: &mut [f32; DELTA_VALUES],
) -> Result<(), Error> {
    Error::check_length("the query", state.len(), query.len())?;
    Error::check_length("the key", state.len(), key.len())?;
    dispatch!(cpu, |isa| delta_step(isa, state, [query, key], [decay, rate], values));
    Ok(())
}

/// Each column is summed in a lane of its own, so the width of a vector changes no bit.
#[inline(always)]
fn delta_step<I: Isa>(
    isa: I,
    state: &mut [[f32; DELTA_VALUES]],
    [query, key]: [&[f32]; 2],
    [decay, rate]: [f32; 2],
    values: &mut [f32; DELTA_VALUES],
) {
    let vectors = DELTA_VALUES / I::LANES;
    let mut changes = [isa.floats(0.0); DELTA_VALUES];
    for (row, &key) in state.iter().zip(key) {
        for vector in 0..vectors {
            changes[vector] = changes[vector] + isa.load(&row[vector * I::LANES..]) * key;
        }
    }
    for vector in 0..vectors {
        changes[vector] = (isa.load(&values[vector * I::LANES..]) - changes[vector] * decay) * rate;
    }
    let mut outputs = [isa.floats(0.0); DELTA_VALUES];
    for ((row, &key), &query) in state.iter_mut().zip(key).zip(query) {
        for vector in 0..vectors {
            let columns = &mut row[vector * I::LANES..];
            let updated = isa.load(columns) * decay + changes[vector] * key;
            updated.store(columns);
            outputs[vector] = outputs[vector] + updated * query;
        }
    }
    for vector in 0..vectors {
        outputs[vector].store(&mut values[vector * I::LANES..]);
    }
}
