//! What each layer of a checkpoint is: attention with or without a window, a convolution, or a delta network.

use quernel_engine::internal::{Family, LARGEST_HEAD, MOST_LAYERS};

use super::ImportError;
use super::json::Json;
use super::settings::Settings;

const SLIDING: &str = "sliding_attention";

#[derive(Clone, Copy, Default)]
pub(super) struct Layer {
    pub head: u32,
    /// Zero for a layer that does not attend.
    pub kv_heads: u32,
    pub slides: bool,
    pub shares_kv: bool,
    pub keys_are_values: bool,
    pub has_experts: bool,
}

pub(super) struct Layers {
    pub each: Vec<Layer>,
    /// A layer as the model's own keys describe it.
    pub usual: Layer,
    /// The window of the layers that slide.
    pub window: Option<u32>,
}

impl Layers {
    /// `head` is the head size if none is stated.
    pub fn read(settings: &Settings, head: u32, heads: u32) -> Result<Self, ImportError> {
        let Settings { family, json, .. } = settings;
        let count = json.size("num_hidden_layers", None)?;
        if count as usize > MOST_LAYERS {
            return Err(json.invalid(format!("`num_hidden_layers` is over the limit of {MOST_LAYERS}")));
        }
        let usual = Layer {
            head: head_size(json, "head_dim", head)?,
            kv_heads: json.size("num_key_value_heads", Some(heads))?,
            ..Layer::default()
        };
        let mut each = vec![usual; count as usize];
        if family.has_convolutions {
            mark_convolutions(json, family.needs_window_pattern, &mut each)?;
        } else if family.has_delta_nets {
            let recurs = layer_types_or_period(json, &each, "linear_attention", "full_attention_interval")?;
            each.iter_mut().zip(recurs).filter(|it| it.1).for_each(|(layer, _)| layer.kv_heads = 0);
        } else if family.windows_have_own_heads {
            mark_own_heads(json, family, &mut each)?;
        } else if family.window_period.is_some() {
            let slides = layer_types_or_period(json, &each, SLIDING, "sliding_window_pattern")?;
            each.iter_mut().zip(slides).for_each(|(layer, slides)| layer.slides = slides);
        } else {
            let window = mark_windows(settings, &mut each)?;
            return Self { each, usual, window }.checked(json, heads);
        }
        let has_window = family.needs_window_pattern || each.iter().any(|layer| layer.slides);
        let window = has_window.then(|| json.size("sliding_window", None)).transpose()?;
        Self { each, usual, window }.checked(json, heads)
    }

    fn checked(self, json: &Json, heads: u32) -> Result<Self, ImportError> {
        if self.each.iter().any(|layer| layer.kv_heads > 0 && !heads.is_multiple_of(layer.kv_heads)) {
            return Err(json.invalid("`num_attention_heads` is not a multiple of `num_key_value_heads`"));
        }
        Ok(self)
    }
}

fn head_size(json: &Json, key: &str, default: u32) -> Result<u32, ImportError> {
    match json.size(key, Some(default))? {
        head if head % 2 == 0 && head as usize <= LARGEST_HEAD => Ok(head),
        head => {
            Err(json.invalid(format!("the head size {head} is odd, or over the limit of {LARGEST_HEAD}")))
        }
    }
}

/// What `layer_types` calls each layer, which has to be full attention or one of `others`.
fn layer_types<'a>(
    json: &'a Json,
    layers: &[Layer],
    others: &[&str],
) -> Result<Option<Vec<&'a str>>, ImportError> {
    let names = json.typed("layer_types", "one name for each layer", |value| {
        let names = value.as_array().filter(|names| names.len() == layers.len())?;
        names.iter().map(|name| name.as_str()).collect::<Option<Vec<_>>>()
    })?;
    let known = [&["full_attention"], others].concat();
    match names.iter().flatten().find(|name| !known.contains(name)) {
        Some(name) => Err(json.unsupported(format!("the layer type `{name}`"), known.join(", "))),
        None => Ok(names),
    }
}

/// For each layer, whether it is `other`. Without a list, all are but the last of each period.
fn layer_types_or_period(
    json: &Json,
    layers: &[Layer],
    other: &str,
    period: &str,
) -> Result<Vec<bool>, ImportError> {
    match layer_types(json, layers, &[other])? {
        Some(names) => Ok(names.into_iter().map(|name| name == other).collect()),
        None => all_but_every(json, period, layers.len()),
    }
}

fn all_but_every(json: &Json, period: &str, count: usize) -> Result<Vec<bool>, ImportError> {
    let period = json.size(period, None)? as usize;
    Ok((1..=count).map(|number| !number.is_multiple_of(period)).collect())
}

/// For each of `count` layers whether it has RoPE, in a family where some have none.
pub(super) fn rope_pattern(settings: &Settings, count: usize) -> Result<Option<Vec<bool>>, ImportError> {
    if settings.family.ropeless_period.is_none() {
        return Ok(None);
    }
    // Despite the name, a 1 is a layer with RoPE.
    match settings.json.counts("no_rope_layers")? {
        None => all_but_every(&settings.json, "no_rope_layer_interval", count).map(Some),
        Some(flags) if flags.len() >= count => Ok(Some(flags[..count].iter().map(|&it| it > 0).collect())),
        Some(_) => Err(settings.json.invalid("`no_rope_layers` should have a number for each layer")),
    }
}

fn mark_convolutions(json: &Json, may_slide: bool, layers: &mut [Layer]) -> Result<(), ImportError> {
    let names = layer_types(json, layers, if may_slide { &["conv", SLIDING] } else { &["conv"] })?;
    if may_slide && names.is_none() {
        return Err(json.invalid("`layer_types` is missing"));
    }
    let attending = json.counts("full_attn_idxs")?;
    for (index, layer) in layers.iter_mut().enumerate() {
        let name = names.as_ref().map(|names| names[index]);
        let is_left_out = attending.as_ref().is_some_and(|all| !all.contains(&(index as u32)));
        layer.slides = name == Some(SLIDING);
        if name.map_or(is_left_out, |name| name == "conv") {
            layer.kv_heads = 0;
        }
    }
    Ok(())
}

/// Returns the window, if any layer has one. Mistral's is on unless it is null, and Qwen's off unless asked for.
fn mark_windows(settings: &Settings, layers: &mut [Layer]) -> Result<Option<u32>, ImportError> {
    const WINDOW: &str = "sliding_window";
    let json = &settings.json;
    let is_asked_for = json.flag("use_sliding_window")? == Some(true);
    let first = match &settings.model_type[..] {
        _ if json.value.get(WINDOW).is_some_and(|window| window.is_null()) => None,
        "mistral" | "ministral" => Some(0),
        "qwen2" | "qwen3" if is_asked_for => Some(json.count("max_window_layers")?.unwrap_or(28)),
        _ if is_asked_for => return Err(json.unsupported("`use_sliding_window`", "full attention")),
        // Most of these state a window that no context can fill.
        _ if settings.knows(WINDOW) => {
            (json.size(WINDOW, None)? < json.size("max_position_embeddings", None)?).then_some(0)
        }
        _ => None,
    };
    let Some(first) = first else { return layer_types(json, layers, &[]).map(|_| None) };
    let stated = layer_types(json, layers, &[SLIDING])?;
    for (index, layer) in layers.iter_mut().enumerate() {
        layer.slides = stated.as_ref().map_or(index >= first as usize, |names| names[index] == SLIDING);
    }
    layers.iter().any(|layer| layer.slides).then(|| json.size(WINDOW, Some(4096))).transpose()
}

/// Marks the layers of a model whose sliding layers have heads of their own.
fn mark_own_heads(json: &Json, family: &Family, layers: &mut [Layer]) -> Result<(), ImportError> {
    let names =
        layer_types(json, layers, &[SLIDING])?.ok_or_else(|| json.invalid("`layer_types` is missing"))?;
    let mut slides: Vec<_> = names.into_iter().map(|name| name == SLIDING).collect();
    // Whatever the list says, in transformers.
    slides[layers.len() - 1] = false;
    let shared_layers = json.count("num_kv_shared_layers")?.unwrap_or(0);
    let first_shared = layers.len().checked_sub(shared_layers as usize).filter(|&first| first > 0);
    let first_shared =
        first_shared.ok_or_else(|| json.invalid("`num_kv_shared_layers` leaves no layer its own"))?;
    let (usual, global) = (layers[0], global_layer(json, family, layers[0], &slides)?);
    for (index, (layer, slides)) in layers.iter_mut().zip(slides).enumerate() {
        *layer = Layer { slides, shares_kv: index >= first_shared, ..if slides { usual } else { global } };
    }
    Ok(())
}

/// A global layer's heads, which configurations give either once or as overrides for each layer.
/// Should the overrides differ, the tensors' shapes will not fit.
fn global_layer(json: &Json, family: &Family, usual: Layer, slides: &[bool]) -> Result<Layer, ImportError> {
    let keys_are_values = family.keys_may_be_values && json.flag("attention_k_eq_v")? == Some(true);
    let (head, kv_heads) = if let Some(overrides) = json.value["per_layer_config"].as_object() {
        let is_global =
            |key: &&String| key.parse().is_ok_and(|index: usize| slides.get(index) == Some(&false));
        let first =
            json.child("per_layer_config").child(overrides.keys().find(is_global).map_or("", |key| key));
        (head_size(&first, "head_dim", usual.head)?, first.size("num_key_value_heads", Some(usual.kv_heads))?)
    } else {
        let key = if keys_are_values { "num_global_key_value_heads" } else { "num_key_value_heads" };
        (head_size(json, "global_head_dim", 512)?, json.size(key, Some(usual.kv_heads))?)
    };
    Ok(Layer { head, kv_heads, keys_are_values, ..usual })
}
