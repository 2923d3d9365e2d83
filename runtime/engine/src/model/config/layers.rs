//! What differs from layer to layer, by a list or by a period.

use quernel_base::error::FileError;
use quernel_base::prelude::*;
use quernel_core::gguf::Value;

use super::{LONGEST_CONTEXT, MOST_HEADS, MOST_LAYERS, WINDOW};
use crate::family::Family;
use crate::model::keys::Keys;

pub(in crate::model) struct LayerConfig {
    pub heads: usize,
    /// Zero for a convolution or a delta-net.
    pub kv_heads: usize,
    pub window: Option<usize>,
    pub has_rope: bool,
}

/// Every layer, with any that do not predict the next token.
pub(super) fn read(keys: &Keys<'_>, family: &Family) -> Result<Vec<LayerConfig>, FileError> {
    const HEADS: &str = "attention.head_count";
    const KV_HEADS: &str = "attention.head_count_kv";
    let missing = |key| FileError::MissingKey { key: keys.full(key) };

    let count = keys.count("block_count", None, MOST_LAYERS)?;
    let heads: Vec<usize> = keys.per_layer(HEADS, count)?.ok_or_else(|| missing(HEADS))?;
    let kv_heads = keys.per_layer(KV_HEADS, count)?.unwrap_or_else(|| heads.clone());
    let windows = if family.has_windows { read_windows(keys, family, count)? } else { vec![None; count] };
    let (recurrent, ropes) = (read_recurrent(keys, family, count)?, read_ropes(keys, family, count)?);
    let layer = |index: usize| {
        let (heads, kv_heads) = (heads[index], if recurrent[index] { 0 } else { kv_heads[index] });
        if kv_heads > 0 || !(family.has_convolutions || recurrent[index]) {
            keys.within(HEADS, heads, 1, MOST_HEADS)?;
            if kv_heads == 0 || !heads.is_multiple_of(kv_heads) {
                return Err(keys.wrong(KV_HEADS, format!("a divisor of the {heads} heads"), kv_heads));
            }
        }
        Ok(LayerConfig { heads, kv_heads, window: windows[index], has_rope: ropes[index] })
    };
    (0..count).map(layer).collect()
}

/// True but for the last layer of each period. A period of 0 never ends.
fn all_but_every(period: usize, layers: usize) -> Vec<bool> {
    (1..=layers).map(|number| !number.is_multiple_of(period)).collect()
}

fn read_windows(keys: &Keys<'_>, family: &Family, layers: usize) -> Result<Vec<Option<usize>>, FileError> {
    const PATTERN: &str = "attention.sliding_window_pattern";
    let window = keys.count_or_zero(WINDOW, LONGEST_CONTEXT)?;
    let is_list = matches!(keys.file.get(&keys.full(PATTERN)), Some(Value::Array(_)));
    let slides = match family.window_period {
        Some(_) if window == 0 => vec![false; layers],
        Some(period) if !is_list => all_but_every(keys.get(PATTERN, Some(period))?, layers),
        _ => match keys.per_layer(PATTERN, layers)? {
            None if family.needs_window_pattern => {
                return Err(FileError::MissingKey { key: keys.full(PATTERN) });
            }
            None => vec![window > 0; layers],
            Some(pattern) => pattern,
        },
    };
    if slides.contains(&true) {
        keys.within(WINDOW, window, 1, LONGEST_CONTEXT)?;
    }
    Ok(slides.into_iter().map(|slides| slides.then_some(window)).collect())
}

fn read_recurrent(keys: &Keys<'_>, family: &Family, layers: usize) -> Result<Vec<bool>, FileError> {
    if !family.has_delta_nets {
        return Ok(vec![false; layers]);
    }
    match keys.per_layer("attention.recurrent_layers", layers)? {
        Some(pattern) => Ok(pattern),
        None => Ok(all_but_every(keys.count("full_attention_interval", Some(4), usize::MAX)?, layers)),
    }
}

fn read_ropes(keys: &Keys<'_>, family: &Family, layers: usize) -> Result<Vec<bool>, FileError> {
    if let Some(period) = family.ropeless_period {
        let stated = keys.per_layer("attention.rope_pattern", layers)?;
        return Ok(stated.unwrap_or_else(|| all_but_every(period, layers)));
    }
    let is_on = !family.has_rope_switch || keys.get("rope.scaling.finetuned", Some(true))?;
    Ok(vec![is_on && !family.has_learned_positions; layers])
}
