//! The search for the evenly spaced levels that lie nearest to a group of values.
//!
//! The error is a jagged function of the spacing, so the search is by trial: round the values to
//! each of several sets of levels, correct each set by weighted least squares, and keep the best.
//! The trials advance side by side, which lets the compiler give each one a vector lane.

use core::array::from_fn;

use super::largest_magnitude;

/// How many sets of levels are tried at once.
pub(super) const TRIALS: usize = 16;

/// The levels `scale * code + offset`.
#[derive(Clone, Copy)]
pub(super) struct Levels {
    pub(super) scale: f32,
    pub(super) offset: f32,
}

impl Levels {
    pub(super) fn through_zero(scale: f32) -> Self {
        Self { scale, offset: 0.0 }
    }
}

/// The range of a format's codes, before they are made unsigned for storage.
#[derive(Clone, Copy)]
pub(super) struct Codes {
    lowest: f32,
    pub(super) highest: f32,
}

impl Codes {
    pub(super) const fn signed(bits: u32) -> Self {
        let half = (1 << (bits - 1)) as f32;
        Self { lowest: -half, highest: half - 1.0 }
    }

    pub(super) const fn unsigned(bits: u32) -> Self {
        Self { lowest: 0.0, highest: ((1 << bits) - 1) as f32 }
    }

    /// The nearest code, ties to even.
    #[inline]
    pub(super) fn nearest(self, position: f32) -> f32 {
        // Near this number, an f32 has no room for a fraction.
        const WHOLE: f32 = 1.5 * (1 << 23) as f32;
        let position = if position > self.lowest { position } else { self.lowest };
        let position = if position < self.highest { position } else { self.highest };
        position + WHOLE - WHOLE
    }

    /// The code of the level nearest to each value, counted from the lowest.
    #[inline]
    pub(super) fn assign<const N: usize>(self, values: &[f32; N], levels: Levels) -> [u8; N] {
        let inverse = reciprocal(levels.scale);
        // Adding 2^23 leaves a whole number in the low bits; a cast would not be vectorised.
        let bias = (1 << 23) as f32 - self.lowest;
        from_fn(|i| (self.nearest((values[i] - levels.offset) * inverse) + bias).to_bits() as u8)
    }
}

/// `1 / value`, or zero where that would not be finite.
#[inline]
pub(super) fn reciprocal(value: f32) -> f32 {
    if value.abs() >= f32::MIN_POSITIVE { 1.0 / value } else { 0.0 }
}

/// The value of the largest magnitude, with its sign.
pub(super) fn peak(values: &[f32]) -> f32 {
    let largest = largest_magnitude(values);
    if values.contains(&largest) { largest } else { -largest }
}

/// For each trial, weighted sums over the codes and over what the values miss their levels by.
#[derive(Default)]
struct Sums {
    code: [f32; TRIALS],
    code_squared: [f32; TRIALS],
    miss: [f32; TRIALS],
    miss_by_code: [f32; TRIALS],
    miss_squared: [f32; TRIALS],
}

/// Values that share one set of levels.
pub(super) struct Group<'a, const N: usize> {
    values: &'a [f32; N],
    /// How much each value's squared error counts.
    weights: [f32; N],
    codes: Codes,
}

impl<'a, const N: usize> Group<'a, N> {
    pub(super) fn new(values: &'a [f32; N], codes: Codes) -> Self {
        // Large values count for more, or the fit would clip and shrink them.
        let inverse = reciprocal(largest_magnitude(values));
        let weights = from_fn(|i| 0.25 + (values[i] * inverse) * (values[i] * inverse));
        Self { values, weights, codes }
    }

    /// The best scale for signed codes. It gives the end that has one code more to the peak.
    pub(super) fn fit_scale(&self) -> f32 {
        // The peak falls from a little beyond the last level to a few levels short of it.
        let (peak, last) = (peak(self.values), self.codes.lowest);
        let stride = (1.0 - last / 8.0) / TRIALS as f32;
        let trials = from_fn(|t| Levels::through_zero(peak / (last + (t as f32 - 4.0) * stride)));
        let sums = self.try_all(&trials);
        let slopes: [f32; TRIALS] = from_fn(|t| sums.miss_by_code[t] * reciprocal(sums.code_squared[t]));
        let best = least(from_fn(|t| sums.miss_squared[t] - slopes[t] * sums.miss_by_code[t]));
        trials[best].scale + slopes[best]
    }

    /// The best levels for unsigned codes, with an offset of at most `max_offset`.
    pub(super) fn fit_levels(&self, max_offset: f32) -> Levels {
        let low = self.values.iter().fold(max_offset, |low, &value| if value < low { value } else { low });
        let high = self.values.iter().fold(low, |high, &value| if value > high { value } else { high });
        let spanning = Levels { scale: (high - low) / self.codes.highest, offset: low };
        let rough = self.refine(spanning, [0.0, -0.35, 0.35, 0.7], max_offset);
        self.refine(rough, [0.0, -0.15, 0.15, 0.3], max_offset)
    }

    /// Moves each end of `levels` inwards by each of `moves`, which are in steps between levels.
    fn refine(&self, levels: Levels, moves: [f32; 4], max_offset: f32) -> Levels {
        let trials = from_fn(|t| {
            let (bottom, top) = (moves[t / 4] * levels.scale, moves[t % 4] * levels.scale);
            let scale = levels.scale - (bottom + top) / self.codes.highest;
            Levels { scale, offset: levels.offset + bottom }
        });
        let sums = self.try_all(&trials);
        let per_weight = 1.0 / self.weights.iter().sum::<f32>();
        let mut errors = [0.0; TRIALS];
        let fitted: [Levels; TRIALS] = from_fn(|t| {
            let mean_code = sums.code[t] * per_weight;
            let variance = sums.code_squared[t] - mean_code * sums.code[t];
            let covariance = sums.miss_by_code[t] - mean_code * sums.miss[t];
            // If all the codes are equal, the variance is rounding noise and says nothing of the scale.
            let slope = if variance > 0.1 { covariance / variance } else { 0.0 };
            let shift = sums.miss[t] * per_weight - slope * mean_code;
            let fitted = Levels { scale: trials[t].scale + slope, offset: trials[t].offset + shift };
            let error = sums.miss_squared[t] - slope * sums.miss_by_code[t] - shift * sums.miss[t];
            errors[t] = if fitted.offset <= max_offset { error } else { f32::INFINITY };
            fitted
        });
        let best = least(errors);
        if errors[best].is_finite() { fitted[best] } else { levels }
    }

    /// The index of the candidate that is best as it stands.
    pub(super) fn choose(&self, candidates: &[Levels; TRIALS]) -> usize {
        least(self.try_all(candidates).miss_squared)
    }

    pub(super) fn assign(&self, levels: Levels) -> [u8; N] {
        self.codes.assign(self.values, levels)
    }

    /// Inlined so that each caller pays only for the sums that it reads.
    #[inline(always)]
    fn try_all(&self, trials: &[Levels; TRIALS]) -> Sums {
        let scales: [f32; TRIALS] = from_fn(|t| trials[t].scale);
        let offsets: [f32; TRIALS] = from_fn(|t| trials[t].offset);
        let inverses: [f32; TRIALS] = from_fn(|t| reciprocal(scales[t]));
        let mut sums = Sums::default();
        for (value, weight) in self.values.iter().zip(&self.weights) {
            for t in 0..TRIALS {
                let value = value - offsets[t];
                let code = self.codes.nearest(value * inverses[t]);
                let miss = value - scales[t] * code;
                sums.code[t] += weight * code;
                sums.code_squared[t] += weight * code * code;
                sums.miss[t] += weight * miss;
                sums.miss_by_code[t] += weight * miss * code;
                sums.miss_squared[t] += weight * miss * miss;
            }
        }
        sums
    }
}

/// The index of the first of the least errors.
fn least(errors: [f32; TRIALS]) -> usize {
    (1..TRIALS).fold(0, |best, t| if errors[t] < errors[best] { t } else { best })
}
