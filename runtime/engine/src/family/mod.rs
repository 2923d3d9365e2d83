//! The architectures, as data: what their GGUF files and their checkpoints leave unsaid.
//!
//! Each family is a file that states how it differs from [`Family::PLAIN`]. The fields are independent, and no
//! code asks which family it has.

mod gemma4;
mod lfm2;
mod llama;
mod qwen2;
mod qwen3;

use quernel_base::error::Error;
use quernel_base::keys::TypedKeys;
use quernel_base::prelude::*;
use quernel_base::printable::quoted;
use quernel_core::ops::{Gate, Pairing};

use crate::file::{ModelFile, container};

/// Every family.
pub const FAMILIES: &[Family] = &[llama::FAMILY, qwen2::FAMILY, qwen3::FAMILY, lfm2::FAMILY, gemma4::FAMILY];

/// The usual name of the norm before the head.
pub(crate) const FINAL_NORM: &str = "output_norm.weight";

/// Set for a checkpoint that is run in place, whose queries and keys no converter has reordered.
pub const ROTATES_HALVES: &str = "quernel.rope.halves";
/// Set for a checkpoint that has sliding windows, although its family's window keys mean nothing.
pub const HAS_WINDOWS: &str = "quernel.attention.has_windows";

/// What one architecture computes.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// `general.architecture`, which is also a `model_type` of its checkpoints.
    pub name: &'static str,
    /// The values that RoPE rotates together in GGUF files. In checkpoints they are always the halves.
    pub pairing: Pairing,
    /// The activation of the feed-forward network.
    pub gate: Gate,
    /// The tensor of the norm before the head. A file may also give it the usual name, as Ollama's do.
    pub final_norm: &'static str,
    /// Whether the embedding is multiplied by the root of its width.
    pub scales_embedding: bool,
    /// Whether attention scores are divided by the root of the head size.
    pub scales_scores: bool,
    /// Whether each layer ends by multiplying the residual stream by a number.
    pub scales_layers: bool,
    /// Whether each query and key head has an RMS norm.
    pub normalizes_heads: bool,
    /// Whether each value head has an RMS norm with no weight.
    pub normalizes_values: bool,
    /// Whether what a layer adds to the residual stream has an RMS norm.
    pub has_post_norms: bool,
    /// Whether a layer without a value matrix uses its keys as values.
    pub keys_may_be_values: bool,
    /// Whether a layer without KV heads is a short convolution.
    pub has_convolutions: bool,
    /// Whether a file's window keys count. Some files of the other families have them, and run without a window.
    pub has_windows: bool,
    /// Whether some layers have a sliding window, so that a model has to say which.
    pub needs_window_pattern: bool,
    /// Whether layers with a window have a head size and a RoPE of their own.
    pub windows_have_own_heads: bool,
    /// Whether a second embedding may give each layer an input of its own.
    pub has_layer_inputs: bool,
    /// How its Hugging Face checkpoints put things.
    pub checkpoint: Checkpoint,
}

/// The names and defaults of a family's checkpoints.
#[derive(Clone, Copy, Debug)]
pub struct Checkpoint {
    /// Its further `model_type`s.
    pub other_types: &'static [&'static str],
    /// Whether q, k and v may have biases that `config.json` does not announce.
    pub has_biases: bool,
    /// The key in `config.json` of the norms' epsilon, and its default.
    pub epsilon: (&'static str, f32),
    /// The default of `rope_theta`.
    pub rope_base: f32,
    /// The kinds of RoPE scaling that its GGUF files can state.
    pub rope_scalings: &'static [&'static str],
    /// What GGUF calls its tokenizer, where the tokenizer's own description would suggest another name.
    pub tokenizer: Option<&'static str>,
    /// The tensors that are not named as in Llama: the name in GGUF, and that in a checkpoint.
    pub tensor_names: &'static [(&'static str, &'static str)],
}

impl Checkpoint {
    const PLAIN: Self = Self {
        other_types: &[],
        has_biases: false,
        epsilon: ("rms_norm_eps", 1e-6),
        rope_base: 1e4,
        rope_scalings: &[],
        tokenizer: None,
        tensor_names: &[],
    };
}

impl Family {
    /// A pre-norm transformer with RoPE and a SwiGLU network.
    const PLAIN: Self = Self {
        name: "",
        pairing: Pairing::Halves,
        gate: Gate::Silu,
        final_norm: FINAL_NORM,
        scales_embedding: false,
        scales_scores: true,
        scales_layers: false,
        normalizes_heads: false,
        normalizes_values: false,
        has_post_norms: false,
        keys_may_be_values: false,
        has_convolutions: false,
        has_windows: false,
        needs_window_pattern: false,
        windows_have_own_heads: false,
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
        if file.optional::<usize>(&format!("{name}.expert_count"))?.is_some_and(|experts| experts > 0) {
            let what = format!("the mixture-of-experts model {}", quoted(name));
            return Err(Error::Unsupported { what, supported: format!("dense models of {}", Self::names()) });
        }
        let found = *Self::named(name).ok_or_else(|| Error::Unsupported {
            what: format!("the architecture {}", quoted(name)),
            supported: Self::names(),
        })?;
        Ok(Self {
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
