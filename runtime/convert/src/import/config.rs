//! `config.json`: a model's sizes, and the GGUF keys that state them.

use std::path::Path;

use quernel_engine::internal::{AttentionGate, Experts, Family, HAS_WINDOWS};

use super::ImportError;
use super::delta_net::DeltaNet;
use super::json::Json;
use super::layers::{Layer, Layers, rope_pattern};
use super::mixture::Mixture;
use super::modules::Modules;
use super::rope::Rope;
use super::settings::Settings;
use super::tensor_table::{Axis, Biases, When};
use crate::gguf::Metadata;

/// Marks a checkpoint whose matrices expect their inputs to be rotated.
pub(super) const ROTATION_MANIFEST: &str = "hadamard_packing.json";

/// How `expert_gating_func` says so.
const SIGMOID: u32 = 2;

/// Their keys in GGUF, and in `config.json`.
const MULTIPLIERS: [(&str, &str); 4] = [
    ("attention.scale", "attention_multiplier"),
    ("embedding_scale", "embedding_multiplier"),
    ("residual_scale", "residual_multiplier"),
    ("logit_scale", "logits_scaling"),
];

pub(super) struct Config {
    pub family: &'static Family,
    /// The text model's part of the file.
    pub json: Json,
    pub layers: Vec<Layer>,
    pub rope: Rope,
    pub biases: Biases,
    pub delta_net: Option<DeltaNet>,
    experts: Option<Mixture>,
    modules: Modules,
    /// The rows of an encoder's table of token types, and of any classifier.
    token_types: u32,
    labels: u32,
    /// A layer as the model's own keys describe it.
    usual: Layer,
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
    has_post_norms: bool,
    rope_pattern: Option<Vec<bool>>,
    /// Multipliers and caps, by their keys.
    numbers: Vec<(&'static str, f32)>,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self, ImportError> {
        let settings = Settings::of(&Json::read(folder, "config.json")?)?;
        let (family, json) = (settings.family, &settings.json);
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
        let Layers { each: mut layers, usual, window } = Layers::read(&settings, width / heads, heads)?;
        let experts = Mixture::read(&settings)?;
        let dense_layers = experts.map_or(layers.len(), |experts| experts.dense_layers as usize);
        layers.iter_mut().skip(dense_layers).for_each(|layer| layer.has_experts = true);
        let delta_net = family.has_delta_nets.then(|| DeltaNet::read(json)).transpose()?;
        let taps = match delta_net {
            Some(_) => json.size("linear_conv_kernel_dim", Some(4))?,
            None if family.has_convolutions => json.size("conv_L_cache", Some(3))?,
            None => 0,
        };
        let layer_input = match family.has_layer_inputs && settings.model_type != "gemma4_unified" {
            true => json.count("hidden_size_per_layer_input")?.unwrap_or(256),
            false => 0,
        };
        let head = layers.iter().find(|layer| !layer.slides).map_or(usual.head, |layer| layer.head);
        let follows_width = family.layers_if_scores_follow_width == Some(layers.len());
        let has_attention_bias = json.flag("attention_bias")? == Some(true);
        let biases = Biases {
            inputs: has_attention_bias || family.checkpoint.has_biases,
            output: has_attention_bias,
            feed_forward: json.flag("mlp_bias")? == Some(true),
        };
        let (token_types, labels) = match family.is_encoder {
            true => {
                let named = json.value["id2label"].as_object().map_or(2, |names| names.len() as u32);
                (json.size("type_vocab_size", None)?, json.size("num_labels", Some(named))?)
            }
            false => (0, 0),
        };
        Ok(Self {
            modules: Modules::read(folder, family)?,
            rope: Rope::read(&settings, head)?,
            rope_pattern: rope_pattern(&settings, layers.len())?,
            context: json.size("max_position_embeddings", None)?,
            epsilon: json.positive(family.checkpoint.epsilon.0, Some(family.checkpoint.epsilon.1))?,
            has_post_norms: !family.may_lack_post_norms || json.flag("use_sandwich_norm")? != Some(false),
            numbers: numbers(&settings, if follows_width { width / heads } else { head })?,
            json: settings.json,
            biases,
            window,
            family,
            layers,
            delta_net,
            experts,
            usual,
            head,
            heads,
            width,
            taps,
            token_types,
            labels,
            layer_input,
        })
    }

    /// Whether GGUF has some tensors with other values than the checkpoint, or put together from several.
    pub fn changes_tensors(&self) -> bool {
        self.experts.is_some() || self.delta_net.is_some() || self.family.checkpoint.stores_norms_less_one
    }

    pub fn expects(&self, when: When, layer: Layer) -> bool {
        let computes_keys = layer.kv_heads > 0 && !layer.shares_kv;
        match when {
            When::Always => true,
            When::Attends => layer.kv_heads > 0,
            When::Convolves => layer.kv_heads == 0,
            When::ComputesKeys => computes_keys,
            When::ComputesValues => computes_keys && !layer.keys_are_values,
            When::HasPostNorms => self.has_post_norms,
            When::HasExperts => layer.has_experts,
            When::HasDenseNetwork => !layer.has_experts || self.family.experts == Some(Experts::BesideDense),
            When::HasLayerInputs => self.layer_input > 0,
        }
    }

    /// The length of an axis. The vocabulary and feed-forward sizes are left to the tensors, since
    /// configurations pad the one and rescale the other.
    pub fn length(&self, axis: Axis, layer: Layer) -> Option<u64> {
        let (experts, delta) = (self.experts.unwrap_or_default(), self.delta_net.unwrap_or_default());
        let (count, size) = match axis {
            Axis::Vocabulary | Axis::FeedForward | Axis::DoubleFeedForward => return None,
            Axis::QueriesKeysValues => {
                return Some((u64::from(self.heads) + 2 * u64::from(layer.kv_heads)) * u64::from(layer.head));
            }
            Axis::One => (1, 1),
            Axis::Width => (1, self.width),
            Axis::Positions => (self.context, 1),
            Axis::TokenTypes => (self.token_types, 1),
            Axis::Labels => (self.labels, 1),
            Axis::TripleWidth => (3, self.width),
            Axis::Head => (1, layer.head),
            Axis::Heads => (self.heads, 1),
            Axis::Queries if self.family.attention_gate == Some(AttentionGate::AfterEachQuery) => {
                (self.heads, 2 * layer.head)
            }
            Axis::Queries | Axis::Attended => (self.heads, layer.head),
            Axis::Keys | Axis::Values => (layer.kv_heads, layer.head),
            Axis::Taps => (1, self.taps),
            Axis::LayerInput => (1, self.layer_input),
            Axis::AllLayerInputs => (self.layers.len() as u32, self.layer_input),
            Axis::Experts => (experts.count, 1),
            Axis::ExpertSize => (1, experts.size),
            Axis::DoubleExpertSize => (2, experts.size),
            Axis::SharedExpertSize => (1, experts.shared_size),
            Axis::DeltaHead => (1, delta.head),
            Axis::DeltaHeads => (delta.value_heads, 1),
            Axis::DeltaValues => (delta.value_heads, delta.head),
            Axis::DeltaChannels => (2 * delta.key_heads + delta.value_heads, delta.head),
        };
        Some(u64::from(count) * u64::from(size))
    }

    /// `dense_sizes` has the size of each dense feed-forward network.
    pub fn describe(&self, vocabulary: u32, mut dense_sizes: Vec<u32>, metadata: &mut Metadata) {
        let key = |name: &str| format!("{}.{name}", self.family.name);
        let mut counts = vec![
            ("block_count", self.layers.len() as u32),
            ("context_length", self.context),
            ("embedding_length", self.width),
            ("vocab_size", vocabulary),
            ("attention.head_count", self.heads),
            ("attention.key_length", self.head),
            ("attention.value_length", self.head),
        ];
        let mut numbers = Vec::new();
        if !self.family.has_learned_positions {
            counts.push(("rope.dimension_count", self.rope.rotated));
            numbers.push(("rope.freq_base", self.rope.base));
        }
        if self.family.is_encoder {
            metadata.set(key("attention.causal"), false);
            numbers.push(("attention.layer_norm_epsilon", self.epsilon));
        } else {
            numbers.push(("attention.layer_norm_rms_epsilon", self.epsilon));
        }
        self.modules.describe(self.family, metadata);
        numbers.extend(self.rope.sliding_base.map(|base| ("rope.freq_base_swa", base)));
        numbers.extend(&self.numbers);
        let mut kv_heads: Vec<_> = self.layers.iter().map(|layer| layer.kv_heads).collect();
        if let Some(network) = self.delta_net {
            counts.push(("ssm.conv_kernel", self.taps));
            counts.extend(network.keys());
            let recurs: Vec<_> = kv_heads.iter().map(|&heads| heads == 0).collect();
            // For readers that know only the interval.
            let first = recurs.iter().position(|recurs| !recurs).unwrap_or(recurs.len());
            counts.push(("full_attention_interval", first as u32 + 1));
            metadata.set(key("attention.recurrent_layers"), recurs);
            kv_heads = vec![self.usual.kv_heads];
        } else if self.taps > 0 {
            counts.push(("shortconv.l_cache", self.taps));
        }
        for (name, value) in &self.rope.keys {
            metadata.set(key(name), value.clone());
        }
        if let Some(pattern) = &self.rope_pattern {
            metadata.set(key("attention.rope_pattern"), &pattern[..]);
        }
        if let Some(window) = self.window {
            counts.push(("attention.sliding_window", window));
            let pattern: Vec<_> = self.layers.iter().map(|layer| layer.slides).collect();
            metadata.set(key("attention.sliding_window_pattern"), pattern);
            if !self.family.has_windows {
                metadata.set(HAS_WINDOWS, true);
            }
        }
        if self.family.windows_have_own_heads {
            counts.extend([
                ("attention.shared_kv_layers", self.layers.iter().filter(|it| it.shares_kv).count() as u32),
                ("attention.key_length_swa", self.usual.head),
                ("attention.value_length_swa", self.usual.head),
                ("rope.dimension_count_swa", self.usual.head),
            ]);
        }
        if self.family.has_layer_inputs {
            counts.push(("embedding_length_per_layer_input", self.layer_input));
        }
        if let Some(experts) = self.experts {
            counts.extend(experts.keys());
            if self.family.checkpoint.experts.has_biased_sigmoid {
                counts.push(("expert_gating_func", SIGMOID));
            }
            // llama.cpp wants one size for all layers, or one for each.
            let stated = self.json.size("intermediate_size", None).unwrap_or(experts.size);
            dense_sizes.resize(self.layers.len(), dense_sizes.first().copied().unwrap_or(stated));
        }
        for (name, per_layer) in [("feed_forward_length", dense_sizes), ("attention.head_count_kv", kv_heads)]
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

/// The multipliers and caps that the family has, by their keys in GGUF. Unless one says otherwise, scores
/// are divided by the root of `head`.
fn numbers(settings: &Settings, head: u32) -> Result<Vec<(&'static str, f32)>, ImportError> {
    const CAP: &str = "final_logit_softcapping";
    let mut numbers = Vec::new();
    for &(ours, theirs) in MULTIPLIERS.iter().filter(|_| settings.family.has_multipliers) {
        numbers.push((ours, settings.json.positive(theirs, Some(1.0))?));
    }
    if let Some(size) = settings.own_number("query_pre_attn_scalar")?.filter(|&size| size != head as f32) {
        numbers.push(("attention.scale", 1.0 / size.sqrt()));
    }
    if settings.knows(CAP) {
        // Written even when off: a reader's default may be on.
        numbers.push((CAP, settings.own_number(CAP)?.unwrap_or(0.0)));
    }
    Ok(numbers)
}
