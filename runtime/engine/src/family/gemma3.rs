//! Gemma 3's text models.

use quernel_core::ops::Gate;

use super::{Checkpoint, Family};

pub(super) const FAMILY: Family = Family {
    name: "gemma3",
    gate: Gate::Gelu,
    scales_embedding: true,
    layers_if_scores_follow_width: Some(62),
    normalizes_heads: true,
    has_post_norms: true,
    has_windows: true,
    window_period: Some(6),
    windows_have_own_rope: true,
    may_have_ollama_rope_keys: true,
    checkpoint: Checkpoint {
        // The published multimodal models leave most of these out.
        defaults: r#"{
            "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "query_pre_attn_scalar": 256,
            "max_position_embeddings": 131072, "sliding_window": 4096, "sliding_window_pattern": 6,
            "rope_local_base_freq": 10000, "final_logit_softcapping": null
        }"#,
        fixed: r#"{ "attn_logit_softcapping": null }"#,
        stores_norms_less_one: true,
        tensor_names: &[("ffn_norm.weight", "pre_feedforward_layernorm.weight")],
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};
