//! A model's hyperparameters, read from its keys and checked.

mod layers;

use quernel_base::error::{Error, FileError};
use quernel_base::prelude::*;

use self::layers::LayerConfig;
use super::graph::{Recurrence, Scoring, Sharpening};
use super::key_table;
use super::keys::Keys;
use super::rope::{Scaling, read_original_context};
use crate::family::Family;
use crate::file::ModelFile;

/// The most layers in a model.
pub const MOST_LAYERS: usize = 1024;
const MOST_HEADS: usize = 4096;
/// The most values in an attention head.
pub const LARGEST_HEAD: usize = 4096;
const MOST_TAPS: usize = 1024;
/// The most values in a head of a delta-net.
const LARGEST_RECURRENT_HEAD: usize = 1024;
const MOST_EXPERTS: usize = 4096;
const MOST_CHOSEN_EXPERTS: usize = 256;
/// The bound on every other width.
const WIDEST: usize = 1 << 20;
/// Past this, positions are no longer whole numbers as floats.
pub(crate) const LONGEST_CONTEXT: usize = 1 << 24;

const WINDOW: &str = "attention.sliding_window";

pub(super) struct Config {
    pub width: usize,
    pub trained_context: usize,
    /// The context before any scaling of RoPE.
    pub original_context: usize,
    pub epsilon: f32,
    pub layers: Vec<LayerConfig>,
    /// The layers after those, which guess at later tokens and are not run.
    pub unused_layers: usize,
    /// Layers from this one on read the caches of earlier ones.
    pub first_shared: usize,
    /// The heads of layers that see every position, and of those with a window.
    pub heads: [HeadConfig; 2],
    pub taps: usize,
    pub delta_net: Option<DeltaConfig>,
    pub routing: Option<Routing>,
    pub multipliers: Multipliers,
    pub sharpening: Option<Sharpening>,
    pub layer_input_width: usize,
    pub logit_cap: Option<f32>,
    /// Replaces the family's own multiplier of attention scores.
    pub score_scale: Option<f32>,
    /// Whether it has a key that numeric contract 1 got wrong.
    pub is_corrected: bool,
}

#[derive(Clone, Copy)]
pub(super) struct DeltaConfig {
    pub shape: Recurrence,
    pub key_heads: usize,
    pub taps: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Routing {
    pub experts: usize,
    pub chosen: usize,
    pub scoring: Scoring,
    /// What the weights of the chosen experts add up to.
    pub total: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Multipliers {
    pub embedding: f32,
    /// Of what a layer adds to the residual stream.
    pub residual: f32,
    pub logits: f32,
}

#[derive(Clone, Copy)]
pub(super) struct HeadConfig {
    pub size: usize,
    /// How many of its values RoPE rotates.
    pub rotated: usize,
    pub rope_base: f32,
    pub scaling: Scaling,
}

impl Config {
    pub fn read(file: &ModelFile, family: &Family) -> Result<Self, Error> {
        key_table::refuse_unsupported(file, family)?;
        let keys = Keys { file, prefix: family.name };
        let width = keys.count("embedding_length", None, WIDEST)?;
        let mut layers = layers::read(&keys, family)?;
        let unused_layers = match family.has_delta_nets {
            true => keys.count_or_zero("nextn_predict_layers", layers.len() - 1)?,
            false => 0,
        };
        layers.truncate(layers.len() - unused_layers);
        let usual_size =
            layers.iter().find(|layer| layer.kv_heads > 0).map_or(width, |layer| width / layer.heads);
        let context = keys.count("context_length", None, usize::MAX)?;
        let has_use_for_it = family.has_long_rope || family.sharpens_late_queries;
        let original_context = if has_use_for_it { read_original_context(&keys, context)? } else { context };
        let [scaling, sliding_scaling] = Scaling::read(&keys, family, context)?;
        let global = read_head(&keys, family, "", usual_size, scaling)?;
        let sliding = if family.windows_have_own_heads {
            read_head(&keys, family, "_swa", global.size, sliding_scaling)?
        } else if family.windows_have_own_rope {
            HeadConfig {
                rope_base: read_rope_base(&keys, family, "_swa")?,
                scaling: sliding_scaling,
                ..global
            }
        } else {
            global
        };
        let has_convolution = family.has_convolutions && layers.iter().any(|layer| layer.kv_heads == 0);
        let score_scale = Some(keys.size("attention.scale", Some(0.0))?).filter(|&scale| scale > 0.0);
        let follows_width = family.layers_if_scores_follow_width == Some(layers.len());
        let strength = if family.sharpens_late_queries {
            keys.size_or("attention.temperature_scale", 0.0)?
        } else {
            0.0
        };
        let ignores_window = !family.has_windows && keys.get(WINDOW, Some(0usize)).is_ok_and(|size| size > 0);
        if family.is_encoder && keys.get("attention.causal", Some(false))? {
            return Err(keys.wrong("attention.causal", "false in an encoder", true).into());
        }
        let epsilon = if family.is_encoder {
            "attention.layer_norm_epsilon"
        } else {
            "attention.layer_norm_rms_epsilon"
        };
        Ok(Self {
            score_scale: score_scale.or(follows_width.then(|| 1.0 / libm::sqrtf(usual_size as f32))),
            sharpening: (strength > 0.0).then_some(Sharpening { strength, period: original_context }),
            multipliers: Multipliers::read(&keys, family, width)?,
            delta_net: family.has_delta_nets.then(|| DeltaConfig::read(&keys)).transpose()?,
            routing: family.experts.map(|_| Routing::read(&keys)).transpose()?,
            original_context,
            unused_layers,
            is_corrected: ignores_window || score_scale.is_some() || scaling.magnitude != 1.0,
            width,
            trained_context: context.min(LONGEST_CONTEXT),
            epsilon: keys.size(epsilon, None)?,
            first_shared: layers.len()
                - keys.count_or_zero("attention.shared_kv_layers", layers.len() - 1)?,
            layers,
            heads: [global, sliding],
            taps: if has_convolution { keys.count("shortconv.l_cache", None, MOST_TAPS)? } else { 0 },
            layer_input_width: keys.count_or_zero("embedding_length_per_layer_input", WIDEST)?,
            logit_cap: Some(keys.size("final_logit_softcapping", Some(0.0))?).filter(|&cap| cap > 0.0),
        })
    }
}

impl Multipliers {
    fn read(keys: &Keys<'_>, family: &Family, width: usize) -> Result<Self, FileError> {
        let stated = |key| if family.has_multipliers { keys.size_or(key, 1.0) } else { Ok(1.0) };
        Ok(Self {
            embedding: if family.scales_embedding {
                libm::sqrtf(width as f32)
            } else {
                stated("embedding_scale")?
            },
            residual: stated("residual_scale")?,
            logits: 1.0 / stated("logit_scale")?,
        })
    }
}

impl DeltaConfig {
    fn read(keys: &Keys<'_>) -> Result<Self, Error> {
        let size = keys.count("ssm.state_size", None, LARGEST_RECURRENT_HEAD)?;
        let heads = keys.count("ssm.time_step_rank", None, MOST_HEADS)?;
        let key_heads = keys.count("ssm.group_count", None, MOST_HEADS)?;
        if !heads.is_multiple_of(key_heads) {
            let expected = format!("a divisor of the {heads} value heads");
            return Err(keys.wrong("ssm.group_count", expected, key_heads).into());
        }
        let values = keys.get("ssm.inner_size", Some(heads * size))?;
        if values != heads * size {
            let what = format!("a delta-net with keys of {size} values and {values} values in {heads} heads");
            return Err(Error::Unsupported { what, supported: "keys and values of one size".into() });
        }
        let taps = keys.count("ssm.conv_kernel", None, MOST_TAPS)?;
        Ok(Self { shape: Recurrence { heads, size }, key_heads, taps })
    }
}

impl Routing {
    fn read(keys: &Keys<'_>) -> Result<Self, FileError> {
        let experts = keys.count("expert_count", None, MOST_EXPERTS)?;
        keys.count_or_zero("expert_group_count", 1)?;
        if !keys.get("expert_weights_norm", Some(true))? {
            return Err(keys.wrong("expert_weights_norm", true, false));
        }
        let scoring = match keys.get("expert_gating_func", Some(0usize))? {
            0 | 1 => Scoring::Softmax,
            2 => Scoring::Sigmoid,
            other => {
                return Err(keys.wrong("expert_gating_func", "1 for a softmax or 2 for a sigmoid", other));
            }
        };
        let chosen = keys.count("expert_used_count", None, experts.min(MOST_CHOSEN_EXPERTS))?;
        Ok(Self { experts, chosen, scoring, total: keys.size_or("expert_weights_scale", 1.0)? })
    }
}

fn read_rope_base(keys: &Keys<'_>, family: &Family, suffix: &str) -> Result<f32, FileError> {
    let mut default = 10_000.0;
    if family.may_have_ollama_rope_keys {
        let key = if suffix.is_empty() { "rope.global.freq_base" } else { "rope.local.freq_base" };
        default = keys.positive(key, Some(default))?;
    }
    keys.positive(&format!("rope.freq_base{suffix}"), Some(default))
}

fn read_head(
    keys: &Keys<'_>,
    family: &Family,
    suffix: &str,
    size: usize,
    scaling: Scaling,
) -> Result<HeadConfig, Error> {
    let size = keys.count(&format!("attention.key_length{suffix}"), Some(size), LARGEST_HEAD)?;
    let value_size = keys.get(&format!("attention.value_length{suffix}"), Some(size))?;
    if value_size != size {
        let what = format!("attention with keys of {size} values and values of {value_size}");
        return Err(Error::Unsupported { what, supported: "keys and values of one size".into() });
    }
    let key = format!("rope.dimension_count{suffix}");
    let rotated = keys.count(&key, Some(size), size)?;
    if rotated % 2 == 1 {
        return Err(keys.wrong(&key, "even", rotated).into());
    }
    Ok(HeadConfig { size, rotated, rope_base: read_rope_base(keys, family, suffix)?, scaling })
}
