//! The architectures, as data: each one's tensors, by their Hugging Face and their GGUF names.

use Axis::*;
use When::*;

use super::ImportError;
use super::json::Json;

pub(super) struct Architecture {
    /// `general.architecture`, which is also the `model_type` of its configuration.
    pub name: &'static str,
    pub activation: &'static str,
    pub epsilon: (&'static str, f32),
    pub rope_base: f32,
    /// Its GGUF files rotate adjacent pairs, so the rows of q and k are reordered.
    pub pairs_rows: bool,
    /// Tensors outside the layers, besides the embedding and the head.
    pub model: &'static [Entry],
    pub layer: &'static [&'static [Entry]],
}

/// A Hugging Face name, a GGUF name, the shape (outermost axis first), and when it is there.
pub(super) type Entry = (&'static str, &'static str, &'static [Axis], When);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    One,
    Width,
    TripleWidth,
    Vocabulary,
    FeedForward,
    Head,
    Queries,
    Keys,
    Values,
    Taps,
    LayerInput,
    AllLayerInputs,
}

#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    Attends,
    Convolves,
    ComputesKeys,
    ComputesValues,
    HasLayerInputs,
}

pub(super) const EMBEDDING: Entry =
    ("embed_tokens.weight", "token_embd.weight", &[Vocabulary, Width], Always);
pub(super) const HEAD: Entry = ("lm_head.weight", "output.weight", &[Vocabulary, Width], Always);
const FINAL_NORM: Entry = ("norm.weight", "output_norm.weight", &[Width], Always);

const QKV: &[Entry] = &[
    ("self_attn.q_proj.weight", "attn_q.weight", &[Queries, Width], Attends),
    ("self_attn.k_proj.weight", "attn_k.weight", &[Keys, Width], ComputesKeys),
    ("self_attn.v_proj.weight", "attn_v.weight", &[Values, Width], ComputesValues),
];
const QKV_BIASES: &[Entry] = &[
    ("self_attn.q_proj.bias", "attn_q.bias", &[Queries], Attends),
    ("self_attn.k_proj.bias", "attn_k.bias", &[Keys], ComputesKeys),
    ("self_attn.v_proj.bias", "attn_v.bias", &[Values], ComputesValues),
];
const HEAD_NORMS: &[Entry] = &[
    ("self_attn.q_norm.weight", "attn_q_norm.weight", &[Head], Attends),
    ("self_attn.k_norm.weight", "attn_k_norm.weight", &[Head], ComputesKeys),
];
const TRANSFORMER: &[Entry] = &[
    ("input_layernorm.weight", "attn_norm.weight", &[Width], Always),
    ("self_attn.o_proj.weight", "attn_output.weight", &[Width, Queries], Always),
    ("mlp.gate_proj.weight", "ffn_gate.weight", &[FeedForward, Width], Always),
    ("mlp.up_proj.weight", "ffn_up.weight", &[FeedForward, Width], Always),
    ("mlp.down_proj.weight", "ffn_down.weight", &[Width, FeedForward], Always),
];
const FFN_NORM: &[Entry] = &[("post_attention_layernorm.weight", "ffn_norm.weight", &[Width], Always)];
const LFM2_LAYER: &[Entry] = &[
    ("operator_norm.weight", "attn_norm.weight", &[Width], Always),
    ("self_attn.q_layernorm.weight", "attn_q_norm.weight", &[Head], Attends),
    ("self_attn.k_layernorm.weight", "attn_k_norm.weight", &[Head], Attends),
    ("self_attn.out_proj.weight", "attn_output.weight", &[Width, Queries], Attends),
    ("conv.in_proj.weight", "shortconv.in_proj.weight", &[TripleWidth, Width], Convolves),
    ("conv.conv.weight", "shortconv.conv.weight", &[Width, One, Taps], Convolves),
    ("conv.out_proj.weight", "shortconv.out_proj.weight", &[Width, Width], Convolves),
    ("ffn_norm.weight", "ffn_norm.weight", &[Width], Always),
    ("feed_forward.w1.weight", "ffn_gate.weight", &[FeedForward, Width], Always),
    ("feed_forward.w3.weight", "ffn_up.weight", &[FeedForward, Width], Always),
    ("feed_forward.w2.weight", "ffn_down.weight", &[Width, FeedForward], Always),
];
#[rustfmt::skip]
const GEMMA4_MODEL: &[Entry] = &[
    FINAL_NORM,
    ("embed_tokens_per_layer.weight", "per_layer_token_embd.weight", &[Vocabulary, AllLayerInputs], HasLayerInputs),
    ("per_layer_model_projection.weight", "per_layer_model_proj.weight", &[AllLayerInputs, Width], HasLayerInputs),
    ("per_layer_projection_norm.weight", "per_layer_proj_norm.weight", &[LayerInput], HasLayerInputs),
];
const GEMMA4_LAYER: &[Entry] = &[
    ("post_attention_layernorm.weight", "post_attention_norm.weight", &[Width], Always),
    ("pre_feedforward_layernorm.weight", "ffn_norm.weight", &[Width], Always),
    ("post_feedforward_layernorm.weight", "post_ffw_norm.weight", &[Width], Always),
    ("per_layer_input_gate.weight", "inp_gate.weight", &[LayerInput, Width], HasLayerInputs),
    ("per_layer_projection.weight", "proj.weight", &[Width, LayerInput], HasLayerInputs),
    ("post_per_layer_input_norm.weight", "post_norm.weight", &[Width], HasLayerInputs),
    ("layer_scalar", "layer_output_scale.weight", &[One], Always),
];

const LLAMA: Architecture = Architecture {
    name: "llama",
    activation: "silu",
    epsilon: ("rms_norm_eps", 1e-6),
    rope_base: 1e4,
    pairs_rows: true,
    model: &[FINAL_NORM],
    layer: &[QKV, TRANSFORMER, FFN_NORM],
};
const UNPAIRED: Architecture = Architecture { pairs_rows: false, ..LLAMA };

const ARCHITECTURES: &[Architecture] = &[
    LLAMA,
    Architecture { name: "qwen2", layer: &[QKV, QKV_BIASES, TRANSFORMER, FFN_NORM], ..UNPAIRED },
    Architecture { name: "qwen3", layer: &[QKV, HEAD_NORMS, TRANSFORMER, FFN_NORM], ..UNPAIRED },
    Architecture {
        name: "lfm2",
        epsilon: ("norm_eps", 1e-5),
        rope_base: 1e6,
        model: &[("embedding_norm.weight", "token_embd_norm.weight", &[Width], Always)],
        layer: &[QKV, LFM2_LAYER],
        ..UNPAIRED
    },
    Architecture {
        name: "gemma4",
        activation: "gelu_pytorch_tanh",
        model: GEMMA4_MODEL,
        layer: &[QKV, HEAD_NORMS, TRANSFORMER, GEMMA4_LAYER],
        ..UNPAIRED
    },
];

impl Architecture {
    /// The architecture that `config.json` names, and the part of it that describes the text model.
    pub fn of(config: &Json) -> Result<(&'static Self, Json), ImportError> {
        let model_type =
            config.text("model_type")?.ok_or_else(|| config.invalid("`model_type` is missing"))?;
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
        if let Some(quantization) = ["quantization_config", "quantization"]
            .iter()
            .map(|key| &config.value[key])
            .find(|q| !q.is_null())
        {
            let method = quantization["quant_method"].as_str().unwrap_or("MLX or other");
            let what = format!("a checkpoint that is already quantized ({method})");
            return Err(config.unsupported(what, "the original checkpoint, or a GGUF file of it"));
        }
        let name = model_type.strip_suffix("_text").unwrap_or(model_type);
        let architecture = ARCHITECTURES.iter().find(|known| known.name == name).ok_or_else(|| {
            let known: Vec<_> = ARCHITECTURES.iter().map(|known| known.name).collect();
            config.unsupported(format!("the architecture `{model_type}`"), known.join(", "))
        })?;
        Ok((architecture, text))
    }
}
