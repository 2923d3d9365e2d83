//! A model's hyperparameters, read from its keys and checked.

use quernel_base::error::{Error, FileError};
use quernel_base::prelude::*;

use super::key_table;
use super::keys::Keys;
use super::rope::Scaling;
use crate::family::Family;
use crate::file::ModelFile;

/// The most layers in a model.
pub const MOST_LAYERS: usize = 1024;
const MOST_HEADS: usize = 4096;
/// The most values in an attention head.
pub const LARGEST_HEAD: usize = 4096;
const MOST_TAPS: usize = 1024;
/// The bound on every other width.
const WIDEST: usize = 1 << 20;
/// Past this, positions are no longer whole numbers as floats.
pub(crate) const LONGEST_CONTEXT: usize = 1 << 24;
/// A token's cache and activations may take this much, and one more byte for so many of weights.
pub(super) const TOKEN_BYTES_FLOOR: u64 = 32 << 10;
pub(super) const WEIGHT_BYTES_PER_TOKEN_BYTE: u64 = 256;

const WINDOW: &str = "attention.sliding_window";

pub(super) struct Config {
    pub width: usize,
    pub trained_context: usize,
    pub epsilon: f32,
    pub layers: Vec<LayerConfig>,
    /// Layers from this one on read the caches of earlier ones.
    pub first_shared: usize,
    /// The heads of layers that see every position, and of those with a window.
    pub heads: [HeadConfig; 2],
    pub taps: usize,
    pub layer_input_width: usize,
    pub logit_cap: Option<f32>,
    /// Replaces the family's own multiplier of attention scores.
    pub score_scale: Option<f32>,
    /// Whether it has a key that numeric contract 1 got wrong.
    pub is_corrected: bool,
}

pub(super) struct LayerConfig {
    pub heads: usize,
    /// Zero for a convolution.
    pub kv_heads: usize,
    pub window: Option<usize>,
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
        let layers = read_layers(&keys, family)?;
        let usual_size =
            layers.iter().find(|layer| layer.kv_heads > 0).map_or(width, |layer| width / layer.heads);
        let context = keys.count("context_length", None, usize::MAX)?;
        let [scaling, sliding_scaling] = Scaling::read(&keys, context)?;
        let global = read_head(&keys, "", usual_size, scaling)?;
        let sliding = if family.windows_have_own_heads {
            read_head(&keys, "_swa", global.size, sliding_scaling)?
        } else {
            global
        };
        let has_convolution = layers.iter().any(|layer| layer.kv_heads == 0);
        let score_scale = Some(keys.size("attention.scale", Some(0.0))?).filter(|&scale| scale > 0.0);
        let ignores_window = !family.has_windows && keys.get(WINDOW, Some(0usize)).is_ok_and(|size| size > 0);
        Ok(Self {
            score_scale,
            is_corrected: ignores_window || score_scale.is_some() || scaling.magnitude != 1.0,
            width,
            trained_context: context.min(LONGEST_CONTEXT),
            epsilon: keys.size("attention.layer_norm_rms_epsilon", None)?,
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

fn read_layers(keys: &Keys<'_>, family: &Family) -> Result<Vec<LayerConfig>, FileError> {
    const HEADS: &str = "attention.head_count";
    const KV_HEADS: &str = "attention.head_count_kv";
    let missing = |key| FileError::MissingKey { key: keys.full(key) };

    let count = keys.count("block_count", None, MOST_LAYERS)?;
    let heads: Vec<usize> = keys.per_layer(HEADS, count)?.ok_or_else(|| missing(HEADS))?;
    let kv_heads = keys.per_layer(KV_HEADS, count)?.unwrap_or_else(|| heads.clone());
    let windows = if family.has_windows { read_windows(keys, family, count)? } else { vec![None; count] };
    let layer = |((heads, kv_heads), window): ((usize, usize), _)| {
        if kv_heads > 0 || !family.has_convolutions {
            keys.within(HEADS, heads, 1, MOST_HEADS)?;
            if kv_heads == 0 || !heads.is_multiple_of(kv_heads) {
                return Err(keys.wrong(KV_HEADS, format!("a divisor of the {heads} heads"), kv_heads));
            }
        }
        Ok(LayerConfig { heads, kv_heads, window })
    };
    heads.into_iter().zip(kv_heads).zip(windows).map(layer).collect()
}

fn read_windows(keys: &Keys<'_>, family: &Family, layers: usize) -> Result<Vec<Option<usize>>, FileError> {
    const PATTERN: &str = "attention.sliding_window_pattern";
    let window = keys.count_or_zero(WINDOW, LONGEST_CONTEXT)?;
    let slides = match keys.per_layer(PATTERN, layers)? {
        None if family.needs_window_pattern => return Err(FileError::MissingKey { key: keys.full(PATTERN) }),
        None => vec![window > 0; layers],
        Some(pattern) => pattern,
    };
    if slides.contains(&true) {
        keys.within(WINDOW, window, 1, LONGEST_CONTEXT)?;
    }
    Ok(slides.into_iter().map(|slides| slides.then_some(window)).collect())
}

fn read_head(keys: &Keys<'_>, suffix: &str, size: usize, scaling: Scaling) -> Result<HeadConfig, Error> {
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
    let rope_base = keys.positive(&format!("rope.freq_base{suffix}"), Some(10_000.0))?;
    Ok(HeadConfig { size, rotated, rope_base, scaling })
}
