//! A model's hyperparameters, read from its keys and checked.

use core::fmt::Display;

use quernel_base::error::{Error, FileError};
use quernel_base::keys::{FromValue, TypedKeys};
use quernel_base::prelude::*;
use quernel_base::printable::quoted;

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
    /// What linear scaling divides every frequency by.
    pub rope_divisor: f32,
}

/// The keys that start with the architecture's name.
struct Keys<'a> {
    file: &'a ModelFile,
    prefix: &'static str,
}

impl<'a> Keys<'a> {
    fn full(&self, key: &str) -> String {
        format!("{}.{key}", self.prefix)
    }

    fn get<T: FromValue<'a>>(&self, key: &str, default: Option<T>) -> Result<T, FileError> {
        let key = self.full(key);
        self.file.optional(&key)?.or(default).ok_or(FileError::MissingKey { key })
    }

    fn wrong(&self, key: &str, expected: impl Display, found: impl Display) -> FileError {
        FileError::WrongValue {
            key: self.full(key),
            expected: expected.to_string(),
            found: found.to_string(),
        }
    }

    fn within(&self, key: &str, value: usize, least: usize, most: usize) -> Result<usize, FileError> {
        if (least..=most).contains(&value) {
            Ok(value)
        } else {
            Err(self.wrong(key, format!("from {least} to {most}"), value))
        }
    }

    /// A number from 1 to `most`.
    fn count(&self, key: &str, default: Option<usize>, most: usize) -> Result<usize, FileError> {
        self.within(key, self.get(key, default)?, 1, most)
    }

    /// A number up to `most`, which is 0 when absent.
    fn count_or_zero(&self, key: &str, most: usize) -> Result<usize, FileError> {
        self.within(key, self.get(key, Some(0))?, 0, most)
    }

    /// A finite number that is not negative.
    fn size(&self, key: &str, default: Option<f32>) -> Result<f32, FileError> {
        let value = self.get(key, default)?;
        if value.is_finite() && value >= 0.0 {
            Ok(value)
        } else {
            Err(self.wrong(key, "finite and not negative", value))
        }
    }

    fn positive(&self, key: &str, default: Option<f32>) -> Result<f32, FileError> {
        let value = self.size(key, default)?;
        if value > 0.0 { Ok(value) } else { Err(self.wrong(key, "above 0", value)) }
    }

    fn per_layer<T: FromValue<'a> + Clone>(
        &self,
        key: &str,
        layers: usize,
    ) -> Result<Option<Vec<T>>, FileError> {
        self.file.per_layer(&self.full(key), layers)
    }
}

impl Config {
    pub fn read(file: &ModelFile, family: &Family) -> Result<Self, Error> {
        let keys = Keys { file, prefix: family.name };
        let width = keys.count("embedding_length", None, WIDEST)?;
        let layers = read_layers(&keys, family)?;
        let usual_size =
            layers.iter().find(|layer| layer.kv_heads > 0).map_or(width, |layer| width / layer.heads);
        let global = read_head(&keys, "", usual_size, 10_000.0, rope_divisor(&keys)?)?;
        let sliding = if family.windows_have_own_heads {
            read_head(&keys, "_swa", global.size, 10_000.0, 1.0)?
        } else {
            global
        };
        let has_convolution = layers.iter().any(|layer| layer.kv_heads == 0);
        Ok(Self {
            width,
            trained_context: keys.count("context_length", None, usize::MAX)?.min(LONGEST_CONTEXT),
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
    const PATTERN: &str = "attention.sliding_window_pattern";
    let missing = |key| FileError::MissingKey { key: keys.full(key) };

    let count = keys.count("block_count", None, MOST_LAYERS)?;
    let heads: Vec<usize> = keys.per_layer(HEADS, count)?.ok_or_else(|| missing(HEADS))?;
    let kv_heads = keys.per_layer(KV_HEADS, count)?.unwrap_or_else(|| heads.clone());
    let window = keys.count_or_zero("attention.sliding_window", LONGEST_CONTEXT)?;
    let slides = match keys.per_layer(PATTERN, count)? {
        None if family.needs_window_pattern => return Err(missing(PATTERN)),
        None => vec![window > 0; count],
        Some(pattern) => pattern,
    };
    if slides.contains(&true) {
        keys.within("attention.sliding_window", window, 1, LONGEST_CONTEXT)?;
    }
    let layer = |((heads, kv_heads), slides): ((usize, usize), bool)| {
        if kv_heads > 0 || !family.has_convolutions {
            keys.within(HEADS, heads, 1, MOST_HEADS)?;
            if kv_heads == 0 || !heads.is_multiple_of(kv_heads) {
                return Err(keys.wrong(KV_HEADS, format!("a divisor of the {heads} heads"), kv_heads));
            }
        }
        Ok(LayerConfig { heads, kv_heads, window: slides.then_some(window) })
    };
    heads.into_iter().zip(kv_heads).zip(slides).map(layer).collect()
}

fn read_head(
    keys: &Keys<'_>,
    suffix: &str,
    size: usize,
    base: f32,
    rope_divisor: f32,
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
    let rope_base = keys.positive(&format!("rope.freq_base{suffix}"), Some(base))?;
    Ok(HeadConfig { size, rotated, rope_base, rope_divisor })
}

fn rope_divisor(keys: &Keys<'_>) -> Result<f32, Error> {
    match keys.get("rope.scaling.type", Some("linear"))? {
        "none" => Ok(1.0),
        "linear" => {
            let old_key = keys.size("rope.scale_linear", Some(1.0))?;
            let factor = keys.size("rope.scaling.factor", Some(old_key))?;
            Ok(if factor > 0.0 { factor } else { 1.0 })
        }
        other => Err(Error::Unsupported {
            what: format!("the RoPE scaling {}", quoted(other)),
            supported: "none, linear, and Llama 3's divisors in rope_freqs.weight".into(),
        }),
    }
}
