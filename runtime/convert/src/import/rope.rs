//! RoPE settings. GGUF states a scaling as one divisor for each frequency, in `rope_freqs.weight`.

use std::f64::consts::TAU;

use quernel_engine::internal::Checkpoint;

use super::ImportError;
use super::json::Json;

/// A divisor so large that its pair does not turn.
const STILL: f32 = 1e30;

pub(super) struct Rope {
    pub base: f32,
    pub divisors: Option<Vec<f32>>,
}

impl Rope {
    pub fn of_model(config: &Json, defaults: &Checkpoint, head: u32) -> Result<Self, ImportError> {
        // transformers 4 wrote `rope_scaling`, with the base beside it, not in it.
        let rope = config.child(if config.has("rope_scaling") { "rope_scaling" } else { "rope_parameters" });
        let base = config.positive("rope_theta", Some(defaults.rope_base))?;
        let base = rope.positive("rope_theta", Some(base))?;
        refuse_partial(config)?;
        refuse_partial(&rope)?;
        let divisors = match kind(&rope)? {
            "default" => None,
            "llama3" if defaults.rope_scalings.contains(&"llama3") => {
                Some(llama3_divisors(&rope, base, head)?)
            }
            other => return Err(unsupported(&rope, other, "none, and llama3 for llama")),
        };
        Ok(Self { base, divisors })
    }

    /// Gemma 4's global layers turn only the first pairs of a head.
    pub fn of_global_layers(config: &Json, head: u32) -> Result<Self, ImportError> {
        let rope = config.child("rope_parameters").child("full_attention");
        let (share, factor) = match kind(&rope)? {
            _ if !config.has("rope_parameters") => (0.25, 1.0),
            "default" => refuse_partial(&rope).map(|()| (1.0, 1.0))?,
            "proportional" => (rope.positive(PARTIAL, Some(1.0))?, rope.positive("factor", Some(1.0))?),
            other => return Err(unsupported(&rope, other, "none, and proportional")),
        };
        let turning = (share * head as f32 / 2.0) as u32;
        let divisors = (0..head / 2).map(|pair| if pair < turning { factor } else { STILL }).collect();
        Ok(Self { base: rope.positive("rope_theta", Some(1e6))?, divisors: Some(divisors) })
    }

    pub fn base_of_sliding_layers(config: &Json) -> Result<f32, ImportError> {
        let rope = config.child("rope_parameters").child("sliding_attention");
        refuse_partial(&rope)?;
        match kind(&rope)? {
            "default" => rope.positive("rope_theta", Some(1e4)),
            other => Err(unsupported(&rope, other, "none, in sliding layers")),
        }
    }
}

const PARTIAL: &str = "partial_rotary_factor";

fn kind(rope: &Json) -> Result<&str, ImportError> {
    Ok(rope.text("rope_type")?.or(rope.text("type")?).unwrap_or("default"))
}

fn unsupported(rope: &Json, kind: &str, supported: &str) -> ImportError {
    rope.unsupported(format!("the RoPE scaling `{kind}`"), supported)
}

fn refuse_partial(json: &Json) -> Result<(), ImportError> {
    if json.positive(PARTIAL, Some(1.0))? == 1.0 {
        return Ok(());
    }
    Err(json.unsupported(format!("`{PARTIAL}`"), "RoPE over the whole head"))
}

/// Llama 3 keeps the frequencies that turn often within its original context, divides those that
/// turn seldom by `factor`, and blends the two in between.
fn llama3_divisors(rope: &Json, base: f32, head: u32) -> Result<Vec<f32>, ImportError> {
    let number = |key| rope.positive(key, None).map(f64::from);
    let (factor, context) = (number("factor")?, number("original_max_position_embeddings")?);
    let (seldom, often) = (number("low_freq_factor")?, number("high_freq_factor")?);
    if often <= seldom {
        return Err(rope.invalid("`high_freq_factor` should be above `low_freq_factor`"));
    }
    let divisor = |pair: u32| {
        let turns = context * libm::pow(base.into(), -f64::from(2 * pair) / f64::from(head)) / TAU;
        let kept = ((turns - seldom) / (often - seldom)).clamp(0.0, 1.0);
        (1.0 / (kept + (1.0 - kept) / factor)) as f32
    };
    Ok((0..head / 2).map(divisor).collect())
}
