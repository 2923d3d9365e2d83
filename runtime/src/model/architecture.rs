//! How architectures differ, where their files do not say.

use quernel_core::ops::{Gate, Pairing};

use crate::cq::container;
use crate::file::quoted;
use crate::{Error, ModelFile};

/// Set for a checkpoint that is run in place, whose queries and keys no converter has reordered.
pub(crate) const ROTATES_HALVES: &str = "quernel.rope.halves";

#[derive(Clone, Copy)]
pub(super) struct Architecture {
    pub name: &'static str,
    pub pairing: Pairing,
    pub gate: Gate,
    pub final_norm: &'static str,
    /// Whether a layer without key-value heads is a convolution.
    pub has_convolutions: bool,
    pub needs_biases: bool,
    /// Whether each query and key head has an RMS norm.
    pub normalizes_heads: bool,
    /// Gemma's ways: a scaled embedding, unscaled scores, normalized values, and norms on what layers add.
    pub is_gemma: bool,
}

const LLAMA: Architecture = Architecture {
    name: "llama",
    pairing: Pairing::Adjacent,
    gate: Gate::Silu,
    final_norm: "output_norm.weight",
    has_convolutions: false,
    needs_biases: false,
    normalizes_heads: false,
    is_gemma: false,
};
const QWEN2: Architecture =
    Architecture { name: "qwen2", pairing: Pairing::Halves, needs_biases: true, ..LLAMA };
const QWEN3: Architecture =
    Architecture { name: "qwen3", needs_biases: false, normalizes_heads: true, ..QWEN2 };
const LFM2: Architecture =
    Architecture { name: "lfm2", final_norm: "token_embd_norm.weight", has_convolutions: true, ..QWEN3 };
const GEMMA4: Architecture = Architecture { name: "gemma4", gate: Gate::Gelu, is_gemma: true, ..QWEN3 };

const ALL: &[Architecture] = &[LLAMA, QWEN2, QWEN3, LFM2, GEMMA4];

impl Architecture {
    pub fn of(file: &ModelFile) -> Result<Self, Error> {
        let name: &str = file.required(container::architecture_key(file))?;
        let supported = ALL.iter().map(|architecture| architecture.name).collect::<Vec<_>>().join(", ");
        if file.optional::<usize>(&format!("{name}.expert_count"))?.is_some_and(|experts| experts > 0) {
            let what = format!("the mixture-of-experts model {}", quoted(name));
            return Err(Error::Unsupported { what, supported: format!("dense models of {supported}") });
        }
        let unknown = || Error::Unsupported { what: format!("the architecture {}", quoted(name)), supported };
        let found = *ALL.iter().find(|architecture| architecture.name == name).ok_or_else(unknown)?;
        Ok(if file.optional(ROTATES_HALVES)? == Some(true) {
            Self { pairing: Pairing::Halves, ..found }
        } else {
            found
        })
    }
}
