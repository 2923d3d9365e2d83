//! RoPE settings. GGUF states linear scaling and YaRN as keys, and the others as tensors with one divisor for
//! each frequency.

use std::f64::consts::TAU;

use quernel_engine::internal::yarn_sharpening;

use super::ImportError;
use super::json::{Json, as_positive};
use super::settings::Settings;
use crate::gguf::OwnedValue;

/// A divisor so large that its pair does not turn.
const STILL: f32 = 1e30;

const DIVISORS: &str = "rope_freqs.weight";
const PARTIAL: &str = "partial_rotary_factor";
const ORIGINAL: &str = "original_max_position_embeddings";
const ORIGINAL_KEY: &str = "rope.scaling.original_context_length";

pub(super) struct Rope {
    pub base: f32,
    /// That of the layers that slide, if they have a RoPE of their own.
    pub sliding_base: Option<f32>,
    /// How many values of a head are rotated.
    pub rotated: u32,
    /// Tensors, by their names.
    pub divisors: Vec<(&'static str, Vec<f32>)>,
    pub keys: Keys,
}

/// Keys, as they follow the architecture's name.
type Keys = Vec<(&'static str, OwnedValue)>;

impl Rope {
    pub fn read(settings: &Settings, head: u32) -> Result<Self, ImportError> {
        match settings.family.windows_have_own_rope {
            true => Self::of_each_type(settings, head),
            false => Self::of_all_layers(settings, head),
        }
    }

    fn of_all_layers(settings: &Settings, head: u32) -> Result<Self, ImportError> {
        let (config, defaults) = (&settings.json, &settings.family.checkpoint);
        // transformers 4 wrote `rope_scaling`, with the base beside it, not in it.
        let rope = config.child(if has_old_scaling(config) { "rope_scaling" } else { "rope_parameters" });
        if rope.has("full_attention") || rope.has("sliding_attention") {
            return Err(rope.unsupported("RoPE settings for each type of layer", "one setting for all"));
        }
        let base = config.positive("rope_theta", Some(defaults.rope_base))?;
        let base = rope.positive("rope_theta", Some(base))?;
        let rotated = rotated(settings, &rope, head)?;
        let (divisors, mut keys) = match kind(&rope)? {
            "llama3" if defaults.rope_scalings.contains(&"llama3") => {
                (vec![(DIVISORS, llama3_divisors(&rope, base, head)?)], Vec::new())
            }
            // The last two are its earlier names.
            "longrope" | "su" | "yarn" if settings.family.has_long_rope => {
                let long = ("rope_factors_long.weight", factors(&rope, "long_factor", rotated)?);
                let short = ("rope_factors_short.weight", factors(&rope, "short_factor", rotated)?);
                (
                    vec![long, short],
                    vec![("rope.scaling.attn_factor", long_sharpening(config, &rope)?.into())],
                )
            }
            _ => (Vec::new(), scaling(settings, &rope, true, "llama3 for llama and longrope for phi3")?),
        };
        if settings.family.has_long_rope {
            keys.push((ORIGINAL_KEY, original_context(config, &rope)?.into()));
        }
        keys.extend(temperature(settings, &rope)?);
        keys.extend(sections(settings, &rope)?);
        Ok(Self { base, sliding_base: None, rotated, divisors, keys })
    }

    /// The settings of the layers that see every position, and the base of those that slide.
    fn of_each_type(settings: &Settings, head: u32) -> Result<Self, ImportError> {
        const OLD_SLIDING_BASE: &str = "rope_local_base_freq";
        let config = &settings.json;
        let [mut rope, sliding] =
            ["full_attention", "sliding_attention"].map(|it| config.child("rope_parameters").child(it));
        let (mut base, mut sliding_base) = (1e6, 1e4);
        if settings.knows(OLD_SLIDING_BASE) {
            base = config.positive("rope_theta", Some(base))?;
            sliding_base = config.positive(OLD_SLIDING_BASE, Some(sliding_base))?;
            if has_old_scaling(config) {
                base = rope.positive("rope_theta", Some(base))?;
                rope = config.child("rope_scaling");
            }
        } else if has_old_scaling(config) {
            return Err(config.unsupported("`rope_scaling`", "`rope_parameters` for each type of layer"));
        }
        refuse_partial(&sliding)?;
        if kind(&sliding)? != "default" {
            return Err(unsupported(&sliding, kind(&sliding)?, "none, in sliding layers"));
        }

        // Proportional RoPE turns only the first pairs of a head.
        let usual_share = settings.family.checkpoint.proportional_rope;
        let (share, factor, keys) = match (kind(&rope)?, usual_share) {
            (_, Some(share)) if !config.has("rope_parameters") => (share, 1.0, Vec::new()),
            ("proportional", Some(_)) => {
                (rope.positive(PARTIAL, Some(1.0))?, rope.positive("factor", Some(1.0))?, Vec::new())
            }
            _ => {
                refuse_partial(&rope)?;
                (1.0, 1.0, scaling(settings, &rope, false, "proportional for gemma4 and lfm3")?)
            }
        };
        let turning = (share * head as f32 / 2.0) as u32;
        let divisors = (0..head / 2).map(|pair| if pair < turning { factor } else { STILL }).collect();
        Ok(Self {
            base: rope.positive("rope_theta", Some(base))?,
            sliding_base: Some(sliding.positive("rope_theta", Some(sliding_base))?),
            rotated: head,
            divisors: usual_share.map(|_| (DIVISORS, divisors)).into_iter().collect(),
            keys,
        })
    }
}

fn rotated(settings: &Settings, rope: &Json, head: u32) -> Result<u32, ImportError> {
    if !settings.knows(PARTIAL) {
        refuse_partial(&settings.json)?;
        return refuse_partial(rope).map(|()| head);
    }
    let share = rope.positive(PARTIAL, Some(settings.json.positive(PARTIAL, Some(1.0))?))?;
    match (share * head as f32) as u32 {
        rotated if (2..=head).contains(&rotated) && rotated % 2 == 0 => Ok(rotated),
        rotated => Err(rope.invalid(format!("`{PARTIAL}` would rotate {rotated} of a head's {head} values"))),
    }
}

/// Queries that grow with their position, in steps of the original context.
fn temperature(settings: &Settings, rope: &Json) -> Result<Keys, ImportError> {
    const SCALE: &str = "llama_4_scaling_beta";
    if !settings.family.sharpens_late_queries || !rope.has(SCALE) || rope.value[SCALE] == 0.0 {
        return Ok(Vec::new());
    }
    Ok(vec![
        ("attention.temperature_scale", rope.positive(SCALE, None)?.into()),
        (ORIGINAL_KEY, rope.size(ORIGINAL, None)?.into()),
    ])
}

/// How images share the pairs among their axes. Text is not affected, but llama.cpp requires it.
fn sections(settings: &Settings, rope: &Json) -> Result<Keys, ImportError> {
    const SECTIONS: &str = "mrope_section";
    if !settings.knows(SECTIONS) {
        return Ok(Vec::new());
    }
    let stated = if rope.has(SECTIONS) { rope } else { &settings.json }.counts(SECTIONS)?.unwrap_or_default();
    let sections: [i32; 4] = std::array::from_fn(|axis| stated.get(axis).map_or(0, |&pairs| pairs as i32));
    Ok(vec![("rope.dimension_sections", sections.into())])
}

fn factors(rope: &Json, key: &str, rotated: u32) -> Result<Vec<f32>, ImportError> {
    let pairs = rotated as usize / 2;
    let factors = rope.typed(key, &format!("{pairs} numbers above zero"), |list| {
        list.as_array().filter(|list| list.len() == pairs)?.iter().map(as_positive).collect()
    })?;
    factors.ok_or_else(|| rope.invalid(format!("`{key}` is missing")))
}

/// The context past which LongRoPE takes its second table.
fn original_context(config: &Json, rope: &Json) -> Result<u32, ImportError> {
    if config.has(ORIGINAL) { config } else { rope }.size(ORIGINAL, None)
}

/// How much LongRoPE sharpens attention.
fn long_sharpening(config: &Json, rope: &Json) -> Result<f32, ImportError> {
    let original = original_context(config, rope)?;
    let stretch = config.size("max_position_embeddings", None)? as f32 / original as f32;
    let stretch = rope.positive("factor", Some(stretch))?.max(1.0);
    let usual = (1.0 + libm::log(stretch.into()) / libm::log(original.max(2).into())).sqrt();
    rope.positive("attention_factor", Some(usual as f32))
}

fn has_old_scaling(config: &Json) -> bool {
    config.has("rope_scaling") && config.value["rope_scaling"].as_object().is_none_or(|keys| !keys.is_empty())
}

/// A scaling that keys can state. `other` is the further kind that the caller knows.
fn scaling(
    settings: &Settings,
    rope: &Json,
    is_for_all_layers: bool,
    other: &str,
) -> Result<Keys, ImportError> {
    match kind(rope)? {
        "default" => Ok(Vec::new()),
        "linear" => Ok(vec![
            ("rope.scaling.type", "linear".into()),
            ("rope.scaling.factor", rope.positive("factor", None)?.into()),
        ]),
        "yarn" => yarn(settings, rope, is_for_all_layers),
        kind => Err(unsupported(rope, kind, &format!("none, linear, yarn, and {other}"))),
    }
}

fn yarn(settings: &Settings, rope: &Json, is_for_all_layers: bool) -> Result<Keys, ImportError> {
    let config = &settings.json;
    let context = config.size("max_position_embeddings", None)?;
    let original = if is_for_all_layers && config.has(ORIGINAL) { config } else { rope }
        .size(ORIGINAL, Some(context))?;
    let factor = rope.positive("factor", Some(context as f32 / original as f32))?;
    let mut keys: Keys = vec![
        ("rope.scaling.type", "yarn".into()),
        ("rope.scaling.factor", factor.into()),
        (ORIGINAL_KEY, original.into()),
    ];

    // transformers takes a zero for an absent number.
    let number =
        |key| (rope.has(key) && rope.value[key] != 0.0).then(|| rope.positive(key, None)).transpose();
    for (theirs, ours) in
        [("beta_fast", "rope.scaling.yarn_beta_fast"), ("beta_slow", "rope.scaling.yarn_beta_slow")]
    {
        keys.extend(number(theirs)?.map(|turns| (ours, turns.into())));
    }
    keys.extend(rope.flag("truncate")?.map(|truncates| ("rope.scaling.yarn_truncate", truncates.into())));
    let magnitude = match number("mscale")?.zip(number("mscale_all_dim")?) {
        _ if rope.has("attention_factor") => rope.positive("attention_factor", None)?.into(),
        // llama.cpp reads this key only where it reads the scale of late queries.
        Some((1.0, all)) if settings.family.sharpens_late_queries => {
            keys.push(("rope.scaling.yarn_log_multiplier", all.into()));
            return Ok(keys);
        }
        Some((own, all)) => yarn_sharpening(factor, own) / yarn_sharpening(factor, all),
        None => return Ok(keys),
    };
    // llama.cpp obeys only the first of these keys, but that one reaches the windowed layers too.
    keys.push(match is_for_all_layers {
        true => ("rope.scaling.attn_factor", ((magnitude / yarn_sharpening(factor, 1.0)) as f32).into()),
        false => ("rope.scaling.yarn_attn_factor", (magnitude as f32).into()),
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
