//! `config.json`: a model's sizes, and the GGUF keys that state them.

use std::path::Path;

use quernel_core::ops::Gate;
use quernel_engine::internal::{FAMILIES, Family, HAS_WINDOWS, LARGEST_HEAD, MOST_LAYERS};

use super::ImportError;
use super::json::Json;
use super::rope::Rope;
use super::tensor_table::{Axis, Biases, When};
use crate::gguf::Metadata;

/// Marks a checkpoint whose matrices expect their inputs to be rotated.
pub(super) const ROTATION_MANIFEST: &str = "hadamard_packing.json";

pub(super) struct Config {
    pub family: &'static Family,
    /// The text model's part of the file.
    pub json: Json,
    pub layers: Vec<Layer>,
    pub rope: Rope,
    pub biases: Biases,
    /// The head size of the layers that do not slide.
    head: u32,
    heads: u32,
    width: u32,
    context: u32,
    epsilon: f32,
    taps: u32,
    /// The width of each layer's own input, or zero.
    layer_input: u32,
    /// The window of the layers that slide.
    window: Option<u32>,
    sliding: Option<Sliding>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Layer {
    pub head: u32,
    /// Zero for a convolution.
    kv_heads: u32,
    slides: bool,
    shares_kv: bool,
    keys_are_values: bool,
}

/// What a model adds whose sliding layers have heads of their own.
struct Sliding {
    head: u32,
    rope_base: f32,
    shared_layers: u32,
    logit_cap: Option<f32>,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self, ImportError> {
        let whole = Json::read(folder, "config.json")?;
        let (family, model_type, json) = family_of(&whole)?;
        refuse_variants(family, &json)?;
        let manifest = folder.join(ROTATION_MANIFEST);
        if manifest.exists() {
            return Err(ImportError::unsupported(
                &manifest,
                "a checkpoint in a rotated basis",
                "plain weights",
            ));
        }
        let width = json.size("hidden_size", None)?;
        let heads = json.size("num_attention_heads", None)?;
        let count = json.size("num_hidden_layers", None)?;
        if count as usize > MOST_LAYERS {
            return Err(json.invalid(format!("`num_hidden_layers` is over the limit of {MOST_LAYERS}")));
        }
        let usual = Layer {
            head: head_size(&json, "head_dim", width / heads)?,
            kv_heads: json.size("num_key_value_heads", Some(heads))?,
            ..Layer::default()
        };
        let mut layers = vec![usual; count as usize];
        let (mut taps, mut window, mut sliding) = (0, None, None);
        if family.has_convolutions {
            taps = mark_convolutions(&json, &mut layers)?;
        } else if family.needs_window_pattern {
            window = Some(json.size("sliding_window", None)?);
            sliding = Some(mark_sliding(&json, family, &mut layers)?);
        } else {
            window = mark_windows(&json, model_type, &mut layers)?;
        }
        let layer_input = match family.has_layer_inputs && model_type != "gemma4_unified" {
            true => json.count("hidden_size_per_layer_input")?.unwrap_or(256),
            false => 0,
        };
        if layers.iter().any(|layer| layer.kv_heads > 0 && heads % layer.kv_heads != 0) {
            return Err(json.invalid("`num_attention_heads` is not a multiple of `num_key_value_heads`"));
        }
        let head = layers.iter().find(|layer| !layer.slides).map_or(usual.head, |layer| layer.head);
        let rope = match family.windows_have_own_heads {
            true => Rope::of_global_layers(&json, head)?,
            false => Rope::of_model(&json, &family.checkpoint, head)?,
        };
        let context = json.size("max_position_embeddings", None)?;
        let epsilon = json.positive(family.checkpoint.epsilon.0, Some(family.checkpoint.epsilon.1))?;
        let has_attention_bias = json.flag("attention_bias")? == Some(true);
        let biases = Biases {
            inputs: has_attention_bias || family.checkpoint.has_biases,
            output: has_attention_bias,
            feed_forward: json.flag("mlp_bias")? == Some(true),
        };
        Ok(Self {
            biases,
            window,
            family,
            json,
            layers,
            rope,
            head,
            heads,
            width,
            context,
            epsilon,
            taps,
            layer_input,
            sliding,
        })
    }

    pub fn expects(&self, when: When, layer: Layer) -> bool {
        let computes_keys = layer.kv_heads > 0 && !layer.shares_kv;
        match when {
            When::Always => true,
            When::Attends => layer.kv_heads > 0,
            When::Convolves => layer.kv_heads == 0,
            When::ComputesKeys => computes_keys,
            When::ComputesValues => computes_keys && !layer.keys_are_values,
            When::HasLayerInputs => self.layer_input > 0,
        }
    }

    /// The length of an axis. The vocabulary and feed-forward sizes are left to the tensors, since
    /// configurations pad the one and rescale the other.
    pub fn length(&self, axis: Axis, layer: Layer) -> Option<u64> {
        let (count, size) = match axis {
            Axis::Vocabulary | Axis::FeedForward => return None,
            Axis::One => (1, 1),
            Axis::Width => (1, self.width),
            Axis::TripleWidth => (3, self.width),
            Axis::Head => (1, layer.head),
            Axis::Queries => (self.heads, layer.head),
            Axis::Keys | Axis::Values => (layer.kv_heads, layer.head),
            Axis::Taps => (1, self.taps),
            Axis::LayerInput => (1, self.layer_input),
            Axis::AllLayerInputs => (self.layers.len() as u32, self.layer_input),
        };
        Some(u64::from(count) * u64::from(size))
    }

    pub fn describe(&self, vocabulary: u32, feed_forward: Vec<u32>, metadata: &mut Metadata) {
        let key = |name: &str| format!("{}.{name}", self.family.name);
        let mut counts = vec![
            ("block_count", self.layers.len() as u32),
            ("context_length", self.context),
            ("embedding_length", self.width),
            ("vocab_size", vocabulary),
            ("attention.head_count", self.heads),
            ("attention.key_length", self.head),
            ("attention.value_length", self.head),
            ("rope.dimension_count", self.head),
        ];
        let mut numbers =
            vec![("rope.freq_base", self.rope.base), ("attention.layer_norm_rms_epsilon", self.epsilon)];
        if self.taps > 0 {
            counts.push(("shortconv.l_cache", self.taps));
        }
        for (name, value) in &self.rope.scaling {
            metadata.set(key(&format!("rope.scaling.{name}")), value.clone());
        }
        if let Some(window) = self.window {
            counts.push(("attention.sliding_window", window));
            let pattern: Vec<_> = self.layers.iter().map(|layer| layer.slides).collect();
            metadata.set(key("attention.sliding_window_pattern"), pattern);
            if !self.family.has_windows {
                metadata.set(HAS_WINDOWS, true);
            }
        }
        if let Some(sliding) = &self.sliding {
            counts.extend([
                ("attention.shared_kv_layers", sliding.shared_layers),
                ("attention.key_length_swa", sliding.head),
                ("attention.value_length_swa", sliding.head),
                ("rope.dimension_count_swa", sliding.head),
            ]);
            numbers.push(("rope.freq_base_swa", sliding.rope_base));
            // Written even when off: a reader's default may be on.
            numbers.push(("final_logit_softcapping", sliding.logit_cap.unwrap_or(0.0)));
        }
        if self.family.has_layer_inputs {
            counts.push(("embedding_length_per_layer_input", self.layer_input));
        }
        let kv_heads: Vec<_> = self.layers.iter().map(|layer| layer.kv_heads).collect();
        for (name, per_layer) in
            [("feed_forward_length", feed_forward), ("attention.head_count_kv", kv_heads)]
        {
            match per_layer[..] {
                [first, ..] if per_layer.iter().all(|&count| count == first) => counts.push((name, first)),
                _ => _ = metadata.set(key(name), per_layer),
            }
        }
        for (name, count) in counts {
            metadata.set(key(name), count);
        }
        for (name, number) in numbers {
            metadata.set(key(name), number);
        }
    }
}

/// The family that `config.json` names, its name there, and the part of the file that describes the text model.
fn family_of(config: &Json) -> Result<(&'static Family, &str, Json), ImportError> {
    let model_type = config.text("model_type")?.ok_or_else(|| config.invalid("`model_type` is missing"))?;
    let text = match config.has("text_config") {
        true => config.child("text_config"),
        false => Json { path: config.path.clone(), value: config.value.clone() },
    };
    let has_experts = ["num_experts", "num_local_experts", "n_routed_experts"]
        .iter()
        .any(|key| text.value[key].as_u64().is_some_and(|count| count > 1));
    if has_experts || text.value["enable_moe_block"] == true {
        let what = format!("the mixture-of-experts model `{model_type}`");
        return Err(config.unsupported(what, "dense models"));
    }
    if let Some(quantization) =
        ["quantization_config", "quantization"].iter().map(|key| &config.value[key]).find(|q| !q.is_null())
    {
        let method = quantization["quant_method"].as_str().unwrap_or("MLX or other");
        let what = format!("a checkpoint that is already quantized ({method})");
        return Err(config.unsupported(what, "the original checkpoint, or a GGUF file of it"));
    }
    let name = model_type.strip_suffix("_text").unwrap_or(model_type);
    let types = |family: &'static Family| {
        [family.name].into_iter().chain(family.checkpoint.other_types.iter().copied())
    };
    let family = FAMILIES.iter().find(|family| types(family).any(|known| known == name));
    let family = family.ok_or_else(|| {
        let others = FAMILIES.iter().flat_map(|family| types(family).skip(1));
        let known = others.fold(Family::names(), |list, other| format!("{list}, {other}"));
        config.unsupported(format!("the architecture `{model_type}`"), known)
    })?;
    Ok((family, name, text))
}

/// Options that change the arithmetic in a way that the GGUF architecture cannot state.
fn refuse_variants(family: &Family, json: &Json) -> Result<(), ImportError> {
    let expected = if family.gate == Gate::Gelu { "gelu_pytorch_tanh" } else { "silu" };
    for key in ["hidden_act", "hidden_activation"] {
        if let Some(activation) = json.text(key)?.filter(|&name| name != expected) {
            return Err(json.unsupported(format!("the activation `{activation}`"), expected));
        }
    }
    let both_ways = &json.value["use_bidirectional_attention"];
    let classes = json.value["architectures"].as_array().into_iter().flatten();
    if *both_ways == "all"
        || *both_ways == true
        || json.value["is_causal"] == false
        || classes.filter_map(|class| class.as_str()).any(|class| class.contains("Bidirectional"))
    {
        return Err(json.unsupported("bidirectional attention", "causal models"));
    }
    // The tensors' shapes show whether these were obeyed.
    let may_differ = |key: &&String| {
        family.windows_have_own_heads && ["head_dim", "num_key_value_heads"].contains(&key.as_str())
            || *key == "intermediate_size"
    };
    let layers = json.value["per_layer_config"].as_object().into_iter().flat_map(|layers| layers.values());
    if let Some(key) =
        layers.filter_map(|it| it.as_object()).flat_map(|it| it.keys()).find(|key| !may_differ(key))
    {
        return Err(json.unsupported(format!("`{key}` in `per_layer_config`"), "one value for all layers"));
    }
    Ok(())
}

fn head_size(json: &Json, key: &str, default: u32) -> Result<u32, ImportError> {
    match json.size(key, Some(default))? {
        head if head % 2 == 0 && head as usize <= LARGEST_HEAD => Ok(head),
        head => {
            Err(json.invalid(format!("the head size {head} is odd, or over the limit of {LARGEST_HEAD}")))
        }
    }
}

/// For each layer, whether `layer_types` calls it `other` rather than full attention.
fn layer_types(json: &Json, layers: &[Layer], other: &str) -> Result<Option<Vec<bool>>, ImportError> {
    let names = json.typed("layer_types", "one name for each layer", |value| {
        let names = value.as_array().filter(|names| names.len() == layers.len())?;
        names.iter().map(|name| name.as_str()).collect::<Option<Vec<_>>>()
    })?;
    let is_other = |name| match name {
        "full_attention" => Ok(false),
        _ if name == other => Ok(true),
        _ => Err(json.unsupported(format!("the layer type `{name}`"), other)),
    };
    names.map(|names| names.into_iter().map(is_other).collect()).transpose()
}

/// Returns the taps of a convolution.
fn mark_convolutions(json: &Json, layers: &mut [Layer]) -> Result<u32, ImportError> {
    let convolves = match (layer_types(json, layers, "conv")?, json.counts("full_attn_idxs")?) {
        (Some(convolves), _) => convolves,
        (None, Some(attending)) => (0..layers.len() as u32).map(|i| !attending.contains(&i)).collect(),
        (None, None) => Vec::new(),
    };
    layers
        .iter_mut()
        .zip(convolves)
        .filter(|(_, convolves)| *convolves)
        .for_each(|(layer, _)| layer.kv_heads = 0);
    json.size("conv_L_cache", Some(3))
}

/// Returns the window, if any layer has one. Mistral's is on unless it is null, and Qwen's off unless asked for.
fn mark_windows(json: &Json, model_type: &str, layers: &mut [Layer]) -> Result<Option<u32>, ImportError> {
    let is_asked_for = json.flag("use_sliding_window")? == Some(true);
    let first = match model_type {
        _ if json.value.get("sliding_window").is_some_and(|window| window.is_null()) => None,
        "mistral" | "ministral" => Some(0),
        "qwen2" | "qwen3" if is_asked_for => Some(json.count("max_window_layers")?.unwrap_or(28)),
        _ if is_asked_for => return Err(json.unsupported("`use_sliding_window`", "full attention")),
        _ => None,
    };
    let Some(first) = first else { return layer_types(json, layers, "full_attention").map(|_| None) };
    let stated = layer_types(json, layers, "sliding_attention")?;
    for (index, layer) in layers.iter_mut().enumerate() {
        layer.slides = stated.as_ref().map_or(index >= first as usize, |slides| slides[index]);
    }
    layers.iter().any(|layer| layer.slides).then(|| json.size("sliding_window", Some(4096))).transpose()
}

fn mark_sliding(json: &Json, family: &Family, layers: &mut [Layer]) -> Result<Sliding, ImportError> {
    let slides = layer_types(json, layers, "sliding_attention")?;
    let mut slides = slides.ok_or_else(|| json.invalid("`layer_types` is missing"))?;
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
    let cap = "final_logit_softcapping";
    Ok(Sliding {
        head: usual.head,
        rope_base: Rope::base_of_sliding_layers(json)?,
        shared_layers,
        logit_cap: json.has(cap).then(|| json.positive(cap, None)).transpose()?,
    })
}

/// A global layer's heads, which configurations give either once or as overrides for each layer.
/// Should the overrides differ, the tensors' shapes will not fit.
fn global_layer(json: &Json, family: &Family, usual: Layer, slides: &[bool]) -> Result<Layer, ImportError> {
    let keys_are_values = family.keys_may_be_values && json.flag("attention_k_eq_v")? == Some(true);
    let (head, kv_heads) = if !family.windows_have_own_heads {
        (usual.head, usual.kv_heads)
    } else if let Some(overrides) = json.value["per_layer_config"].as_object() {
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
