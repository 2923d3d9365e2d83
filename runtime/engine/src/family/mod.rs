//! The architectures, as data: what their GGUF files and their checkpoints leave unsaid.
//!
//! Each family is a file that states how it differs from [`Family::PLAIN`]. The fields are independent, and no
//! code asks which family it has.

mod bert;
mod checkpoint;
mod gemma3;
mod gemma4;
mod granite;
mod lfm2;
mod lfm3;
mod llama;
mod mistral3;
mod phi3;
mod qwen2;
mod qwen3;
mod qwen35;
mod smollm3;

use quernel_base::error::Error;
use quernel_base::keys::TypedKeys;
use quernel_base::prelude::*;
use quernel_base::printable::quoted;
use quernel_core::ops::{Gate, Pairing};

pub use self::checkpoint::Checkpoint;
use crate::file::{ModelFile, container};

/// Every family.
pub const FAMILIES: &[Family] = &[
    llama::FAMILY,
    qwen2::FAMILY,
    qwen3::FAMILY,
    lfm2::FAMILY,
    gemma4::FAMILY,
    gemma3::FAMILY,
    smollm3::FAMILY,
    granite::FAMILY,
    mistral3::FAMILY,
    phi3::FAMILY,
    qwen35::FAMILY,
    lfm3::FAMILY,
    qwen3::WITH_EXPERTS,
    qwen35::WITH_EXPERTS,
    lfm2::WITH_EXPERTS,
    bert::FAMILY,
    bert::NOMIC,
];

/// The usual name of the norm before the head.
pub(crate) const FINAL_NORM: &str = "output_norm.weight";

/// Set for a checkpoint that is run in place, whose queries and keys no converter has reordered.
pub const ROTATES_HALVES: &str = "quernel.rope.halves";
/// Set for a checkpoint that has sliding windows, although its family's window keys mean nothing.
pub const HAS_WINDOWS: &str = "quernel.attention.has_windows";
/// Whether a model's embeddings are scaled to a length of 1. They are by default, as in llama.cpp.
pub const NORMALIZES: &str = "quernel.embedding.normalizes";

/// What one architecture computes.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// `general.architecture`, which is also a `model_type` of its checkpoints.
    pub name: &'static str,
    /// Whether it reads a whole text at once and has no logits: every token sees every other, tokens have types, and
    /// a LayerNorm follows the embedding and each sum with the residual stream, in place of the RMS norms.
    pub is_encoder: bool,
    /// Whether a row of a table is added for each position, in place of RoPE.
    pub has_learned_positions: bool,
    /// Whether the feed-forward network has a gate. Without one its activation is the exact GELU.
    pub has_gated_network: bool,
    /// The values that RoPE rotates together in GGUF files. In checkpoints they are always the halves.
    pub pairing: Pairing,
    /// The activation of the feed-forward network.
    pub gate: Gate,
    /// The tensor of the norm before the head. A file may also give it the usual name, as Ollama's do.
    pub final_norm: &'static str,
    /// The tensor of the norm before the feed-forward network.
    pub feed_forward_norm: &'static str,
    /// Whether keys state multipliers of the embedding and of what layers add, and a divisor of the logits.
    pub has_multipliers: bool,
    /// Whether the embedding is multiplied by the root of its width.
    pub scales_embedding: bool,
    /// Whether attention scores are divided by the root of the head size.
    pub scales_scores: bool,
    /// The layers of the one model whose head size counts as its width over its heads there. No key says so.
    pub layers_if_scores_follow_width: Option<usize>,
    /// Whether a key may make the scores grow with each original context that a query is past.
    pub sharpens_late_queries: bool,
    /// Whether each layer ends by multiplying the residual stream by a number.
    pub scales_layers: bool,
    /// Whether each query and key head has an RMS norm.
    pub normalizes_heads: bool,
    /// Whether each value head has an RMS norm with no weight.
    pub normalizes_values: bool,
    /// Whether what a layer adds to the residual stream has an RMS norm.
    pub has_post_norms: bool,
    /// Whether a model may lack all of those.
    pub may_lack_post_norms: bool,
    /// What the result of attention is multiplied by the sigmoid of.
    pub attention_gate: Option<AttentionGate>,
    /// Whether one matrix has the rows of the network's gate, and then those of up.
    pub fuses_gate_and_up: bool,
    /// Whether a layer without a value matrix uses its keys as values.
    pub keys_may_be_values: bool,
    /// Whether a layer without KV heads is a short convolution.
    pub has_convolutions: bool,
    /// Whether most layers are gated delta-nets, and further ones may predict later tokens.
    pub has_delta_nets: bool,
    /// How experts are arranged, in the layers that have a router.
    pub experts: Option<Experts>,
    /// Whether a file's window keys count. Some files of the other families have them, and run without a window.
    pub has_windows: bool,
    /// Whether some layers have a sliding window, so that a model has to say which.
    pub needs_window_pattern: bool,
    /// By default one layer in so many has no window, and a file may state such a period in place of a list.
    pub window_period: Option<usize>,
    /// Whether layers with a window have a RoPE of their own, which is never scaled.
    pub windows_have_own_rope: bool,
    /// Whether those two bases may be `rope.global.freq_base` and `rope.local.freq_base`, as in Ollama's files.
    pub may_have_ollama_rope_keys: bool,
    /// Whether layers with a window also have a head size of their own.
    pub windows_have_own_heads: bool,
    /// By default one layer in so many has no RoPE, and a file may list which.
    pub ropeless_period: Option<usize>,
    /// Whether `rope.scaling.finetuned` says if there is any RoPE.
    pub has_rope_switch: bool,
    /// Whether RoPE may have one table of divisors for short contexts and another for long ones.
    pub has_long_rope: bool,
    /// Whether a second embedding may give each layer an input of its own.
    pub has_layer_inputs: bool,
    /// How its Hugging Face checkpoints put things.
    pub checkpoint: Checkpoint,
}

/// Where the gate on the result of attention comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttentionGate {
    /// Each head's rows of the query matrix are followed by as many for its gates.
    AfterEachQuery,
    /// A matrix of its own has a row for each head.
    OneForEachHead,
}

/// What stands beside the experts that a router chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Experts {
    /// Nothing.
    Alone,
    /// An expert that every token uses, behind a sigmoid.
    WithShared,
    /// The dense network. It, the experts and the router each have their own norms.
    BesideDense,
}

impl Family {
    /// A pre-norm transformer with RoPE and a SwiGLU network.
    const PLAIN: Self = Self {
        name: "",
        is_encoder: false,
        has_learned_positions: false,
        has_gated_network: true,
        pairing: Pairing::Halves,
        gate: Gate::Silu,
        final_norm: FINAL_NORM,
        feed_forward_norm: "ffn_norm",
        has_multipliers: false,
        scales_embedding: false,
        scales_scores: true,
        layers_if_scores_follow_width: None,
        sharpens_late_queries: false,
        scales_layers: false,
        normalizes_heads: false,
        normalizes_values: false,
        has_post_norms: false,
        may_lack_post_norms: false,
        attention_gate: None,
        fuses_gate_and_up: false,
        keys_may_be_values: false,
        has_convolutions: false,
        has_delta_nets: false,
        experts: None,
        has_windows: false,
        needs_window_pattern: false,
        window_period: None,
        windows_have_own_rope: false,
        may_have_ollama_rope_keys: false,
        windows_have_own_heads: false,
        ropeless_period: None,
        has_rope_switch: false,
        has_long_rope: false,
        has_layer_inputs: false,
        checkpoint: Checkpoint::PLAIN,
    };

    /// The family that is called so.
    pub fn named(name: &str) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| family.name == name)
    }

    /// The names of all, for a message.
    pub fn names() -> String {
        FAMILIES.iter().map(|family| family.name).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn of(file: &ModelFile) -> Result<Self, Error> {
        let name: &str = file.required(container::architecture_key(file))?;
        let found = *Self::named(name).ok_or_else(|| Error::Unsupported {
            what: format!("the architecture {}", quoted(name)),
            supported: Self::names(),
        })?;
        let has_experts =
            file.optional::<usize>(&format!("{name}.expert_count"))?.is_some_and(|count| count > 0);
        if has_experts && found.experts.is_none() {
            let others = FAMILIES.iter().filter(|family| family.experts.is_some()).map(|family| family.name);
            return Err(Error::Unsupported {
                what: format!("the mixture-of-experts model {}", quoted(name)),
                supported: format!("experts in {}", others.collect::<Vec<_>>().join(", ")),
            });
        }
        Ok(Self {
            experts: found.experts.filter(|_| has_experts),
            pairing: if file.optional(ROTATES_HALVES)? == Some(true) {
                Pairing::Halves
            } else {
                found.pairing
            },
            has_windows: found.has_windows || file.optional(HAS_WINDOWS)? == Some(true),
            ..found
        })
    }
}
