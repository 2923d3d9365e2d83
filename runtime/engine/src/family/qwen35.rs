//! Qwen3.5's text models, in which three layers of four are gated delta-nets.

use super::{AttentionGate, Checkpoint, Experts, Family};

pub(super) const FAMILY: Family = Family {
    name: "qwen35",
    feed_forward_norm: "post_attention_norm",
    normalizes_heads: true,
    attention_gate: Some(AttentionGate::AfterEachQuery),
    has_delta_nets: true,
    checkpoint: Checkpoint {
        other_types: &["qwen3_5"],
        defaults: r#"{
            "head_dim": 256, "full_attention_interval": 4, "partial_rotary_factor": 0.25,
            "mrope_section": [11, 11, 10]
        }"#,
        stores_norms_less_one: true,
        merged_tensors: &[
            ("attn_qkv_gate.weight", ["attn_qkv.weight", "attn_gate.weight"]),
            ("ssm_beta_alpha.weight", ["ssm_beta.weight", "ssm_alpha.weight"]),
        ],
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};

pub(super) const WITH_EXPERTS: Family = Family {
    name: "qwen35moe",
    experts: Some(Experts::WithShared),
    checkpoint: Checkpoint { other_types: &["qwen3_5_moe"], merged_tensors: &[], ..FAMILY.checkpoint },
    ..FAMILY
};
