//! RoPE's frequencies, and the scalings that stretch them over a longer context. `docs/numerics.md` fixes the
//! order of the operations.

use core::f64::consts::TAU;

use quernel_base::error::{Error, FileError};
use quernel_base::prelude::*;
use quernel_base::printable::quoted;

use super::keys::Keys;
use crate::family::Family;

#[derive(Clone, Copy)]
pub(super) struct Scaling {
    /// What the frequencies are divided by.
    factor: f32,
    yarn: Option<Yarn>,
    /// What the cosines and sines are multiplied by.
    pub magnitude: f32,
}

/// YaRN spares the pairs that turn often within the original context.
#[derive(Clone, Copy)]
struct Yarn {
    original_context: f64,
    /// The turns from which a pair is spared, and those below which it is not at all.
    turns: [f32; 2],
    /// Whether the ramp between those is widened to whole pairs.
    truncates: bool,
    /// How far a pair is spared at most.
    extrapolation: f32,
}

impl Scaling {
    /// The model's scaling, and that of windowed layers that have a RoPE of their own.
    pub fn read(keys: &Keys<'_>, family: &Family, context: usize) -> Result<[Self; 2], Error> {
        let magnitude = keys.positive("rope.scaling.attn_factor", Some(1.0))?;
        let plain = Self { factor: 1.0, yarn: None, magnitude };
        let scaled = match keys.get("rope.scaling.type", Some("linear"))? {
            "none" => plain,
            "longrope" if family.has_long_rope => plain,
            "linear" => Self { factor: read_factor(keys)?, ..plain },
            "yarn" => {
                let factor = read_factor(keys)?;
                let magnitude = (f64::from(magnitude) * yarn_magnitude(keys, factor)?) as f32;
                Self { factor, yarn: Some(Yarn::read(keys, context)?), magnitude }
            }
            other => {
                return Err(Error::Unsupported {
                    what: format!("the RoPE scaling {}", quoted(other)),
                    supported: "none, linear, yarn, and Llama 3's divisors in rope_freqs.weight".into(),
                });
            }
        };
        Ok([scaled, plain])
    }

    /// The angle for each position, of each pair among the `rotated` values of a head.
    pub fn frequencies(&self, base: f32, rotated: usize, divisors: Option<&[f32]>) -> Vec<f32> {
        let (base, size) = (f64::from(base), rotated as f64);
        let frequency = |pair: usize| {
            let plain = libm::pow(base, -2.0 * pair as f64 / size);
            let divisor = divisors.map_or(1.0, |divisors| divisors[pair]);
            let scaled = plain / f64::from(self.factor * divisor);
            self.yarn.map_or(scaled, |yarn| {
                let spared = yarn.spared(pair as f64, base, size);
                scaled * (1.0 - spared) + plain / f64::from(divisor) * spared
            }) as f32
        };
        (0..rotated / 2).map(frequency).collect()
    }
}

impl Yarn {
    fn read(keys: &Keys<'_>, context: usize) -> Result<Self, FileError> {
        let extrapolation: f32 = keys.get("rope.scaling.yarn_ext_factor", Some(1.0))?;
        Ok(Self {
            original_context: read_original_context(keys, context)? as f64,
            turns: [
                keys.size_or("rope.scaling.yarn_beta_fast", 32.0)?,
                keys.size_or("rope.scaling.yarn_beta_slow", 1.0)?,
            ],
            truncates: keys.get("rope.scaling.yarn_truncate", Some(true))?,
            // llama.cpp writes -1 for the default.
            extrapolation: if extrapolation < 0.0 { 1.0 } else { extrapolation },
        })
    }

    /// The share that the unscaled frequency has in a pair's.
    fn spared(&self, pair: f64, base: f64, size: f64) -> f64 {
        let [first, last] = self.turns.map(|turns| {
            size * libm::log(self.original_context / (f64::from(turns) * TAU)) / (2.0 * libm::log(base))
        });
        let [first, last] =
            if self.truncates { [libm::floor(first), libm::ceil(last)] } else { [first, last] };
        let (first, last) = (first.max(0.0), last.min(size - 1.0));
        let ramp = ((pair - first) / (last - first).max(0.001)).clamp(0.0, 1.0);
        (1.0 - ramp) * f64::from(self.extrapolation)
    }
}

/// The context that the model was first trained for, if that was not `context`.
pub(super) fn read_original_context(keys: &Keys<'_>, context: usize) -> Result<usize, FileError> {
    let original = keys.count_or_zero("rope.scaling.original_context_length", usize::MAX)?;
    Ok(if original > 0 { original } else { context })
}

fn read_factor(keys: &Keys<'_>) -> Result<f32, FileError> {
    let old_key = keys.size("rope.scale_linear", Some(1.0))?;
    let factor = keys.size("rope.scaling.factor", Some(old_key))?;
    Ok(if factor > 0.0 { factor } else { 1.0 })
}

/// How much YaRN sharpens attention for a `factor`, at a `strength` that is usually 1.
pub fn yarn_sharpening(factor: f32, strength: f32) -> f64 {
    1.0 + 0.1 * f64::from(strength) * libm::log(factor.max(1.0).into())
}

fn yarn_magnitude(keys: &Keys<'_>, factor: f32) -> Result<f64, FileError> {
    let usual = yarn_sharpening(factor, 1.0);
    let stated = f64::from(keys.size("rope.scaling.yarn_attn_factor", Some(0.0))?);
    // The converter writes two settings to this key: `attention_factor`, which replaces the usual value, and
    // `attn_factor`, which transformers and llama.cpp both ignore. Checkpoints set that one to the usual value's
    // inverse.
    if stated > 0.0 && (stated * usual - 1.0).abs() > 1e-6 {
        return Ok(stated);
    }
    Ok(usual / yarn_sharpening(factor, keys.size("rope.scaling.yarn_log_multiplier", Some(0.0))?))
}
