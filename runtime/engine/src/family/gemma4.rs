//! Gemma 4's text models, with and without experts.

use quernel_core::ops::Gate;

use super::checkpoint::StoredExperts;
use super::{Checkpoint, Experts, Family};

pub(super) const FAMILY: Family = Family {
    name: "gemma4",
    gate: Gate::Gelu,
    scales_embedding: true,
    scales_scores: false,
    scales_layers: true,
    normalizes_heads: true,
    normalizes_values: true,
    has_post_norms: true,
    keys_may_be_values: true,
    experts: Some(Experts::BesideDense),
    has_windows: true,
    needs_window_pattern: true,
    windows_have_own_rope: true,
    windows_have_own_heads: true,
    has_layer_inputs: true,
    checkpoint: Checkpoint {
        other_types: &["gemma4_unified"],
        defaults: r#"{ "enable_moe_block": false, "final_logit_softcapping": null }"#,
        proportional_rope: Some(0.25),
        tokenizer: Some("gemma4"),
        tensor_names: &[
            ("ffn_norm.weight", "pre_feedforward_layernorm.weight"),
            ("ffn_gate_inp.weight", "router.proj.weight"),
        ],
        experts: StoredExperts { module: "experts", are_written_fused: true, ..StoredExperts::PLAIN },
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};
