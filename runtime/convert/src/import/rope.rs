//! RoPE settings. GGUF states linear scaling and YaRN as keys, and the others as one divisor for each frequency,
//! in `rope_freqs.weight`.

use std::f64::consts::TAU;

use quernel_engine::internal::{Checkpoint, yarn_sharpening};

use super::ImportError;
use super::json::Json;
use crate::gguf::OwnedValue;

/// A divisor so large that its pair does not turn.
const STILL: f32 = 1e30;

pub(super) struct Rope {
    pub base: f32,
    pub divisors: Option<Vec<f32>>,
    pub scaling: Scaling,
}

/// Keys, as they follow `rope.scaling.`.
type Scaling = Vec<(&'static str, OwnedValue)>;

impl Rope {
    pub fn of_model(config: &Json, defaults: &Checkpoint, head: u32) -> Result<Self, ImportError> {
        // transformers 4 wrote `rope_scaling`, with the base beside it, not in it.
        let rope = config.child(if has_old_scaling(config) { "rope_scaling" } else { "rope_parameters" });
        if rope.has("full_attention") || rope.has("sliding_attention") {
            return Err(rope.unsupported("RoPE settings for each type of layer", "one setting for all"));
        }
        let base = config.positive("rope_theta", Some(defaults.rope_base))?;
        let base = rope.positive("rope_theta", Some(base))?;
        refuse_partial(config)?;
        refuse_partial(&rope)?;
        if kind(&rope)? == "llama3" && defaults.rope_scalings.contains(&"llama3") {
            return Ok(Self {
                base,
                divisors: Some(llama3_divisors(&rope, base, head)?),
                scaling: Vec::new(),
            });
        }
        Ok(Self { base, divisors: None, scaling: scaling(config, &rope, true, "llama3 for llama")? })
    }

    /// Gemma 4's global layers turn only the first pairs of a head.
    pub fn of_global_layers(config: &Json, head: u32) -> Result<Self, ImportError> {
        if has_old_scaling(config) {
            return Err(config.unsupported("`rope_scaling`", "`rope_parameters` for each type of layer"));
        }
        let rope = config.child("rope_parameters").child("full_attention");
        let (share, factor, scaling) = match kind(&rope)? {
            _ if !config.has("rope_parameters") => (0.25, 1.0, Vec::new()),
            "proportional" => {
                (rope.positive(PARTIAL, Some(1.0))?, rope.positive("factor", Some(1.0))?, Vec::new())
            }
            _ => {
                refuse_partial(&rope)?;
                (1.0, 1.0, scaling(config, &rope, false, "proportional")?)
            }
        };
        let turning = (share * head as f32 / 2.0) as u32;
        let divisors = (0..head / 2).map(|pair| if pair < turning { factor } else { STILL }).collect();
        Ok(Self { base: rope.positive("rope_theta", Some(1e6))?, divisors: Some(divisors), scaling })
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

fn has_old_scaling(config: &Json) -> bool {
    config.has("rope_scaling") && config.value["rope_scaling"].as_object().is_none_or(|keys| !keys.is_empty())
}

/// A scaling that keys can state. `other` is the further kind that the caller knows.
fn scaling(config: &Json, rope: &Json, is_for_all_layers: bool, other: &str) -> Result<Scaling, ImportError> {
    match kind(rope)? {
        "default" => Ok(Vec::new()),
        "linear" => Ok(vec![("type", "linear".into()), ("factor", rope.positive("factor", None)?.into())]),
        "yarn" => yarn(config, rope, is_for_all_layers),
        kind => Err(unsupported(rope, kind, &format!("none, linear, yarn, and {other}"))),
    }
}

fn yarn(config: &Json, rope: &Json, is_for_all_layers: bool) -> Result<Scaling, ImportError> {
    const ORIGINAL: &str = "original_max_position_embeddings";
    let context = config.size("max_position_embeddings", None)?;
    let original = if is_for_all_layers && config.has(ORIGINAL) { config } else { rope }
        .size(ORIGINAL, Some(context))?;
    let factor = rope.positive("factor", Some(context as f32 / original as f32))?;
    let mut keys: Scaling = vec![
        ("type", "yarn".into()),
        ("factor", factor.into()),
        ("original_context_length", original.into()),
    ];

    // transformers takes a zero for an absent number.
    let number =
        |key| (rope.has(key) && rope.value[key] != 0.0).then(|| rope.positive(key, None)).transpose();
    for (theirs, ours) in [("beta_fast", "yarn_beta_fast"), ("beta_slow", "yarn_beta_slow")] {
        keys.extend(number(theirs)?.map(|turns| (ours, turns.into())));
    }
    keys.extend(rope.flag("truncate")?.map(|truncates| ("yarn_truncate", truncates.into())));
    let magnitude = match number("mscale")?.zip(number("mscale_all_dim")?) {
        _ if rope.has("attention_factor") => rope.positive("attention_factor", None)?.into(),
        Some((own, all)) => yarn_sharpening(factor, own) / yarn_sharpening(factor, all),
        None => return Ok(keys),
    };
    // llama.cpp obeys only the first of these keys, but that one reaches the windowed layers too.
    keys.push(match is_for_all_layers {
        true => ("attn_factor", ((magnitude / yarn_sharpening(factor, 1.0)) as f32).into()),
        false => ("yarn_attn_factor", (magnitude as f32).into()),
    });
    Ok(keys)
}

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
