//! LFM2, in which most layers are short gated convolutions.

use super::checkpoint::StoredExperts;
use super::{Checkpoint, Experts, Family};

pub(super) const FAMILY: Family = Family {
    name: "lfm2",
    final_norm: "token_embd_norm.weight",
    normalizes_heads: true,
    has_convolutions: true,
    has_windows: true,
    checkpoint: Checkpoint {
        epsilon: ("norm_eps", 1e-5),
        rope_base: 1e6,
        tokenizer: Some("lfm2"),
        tensor_names: &[
            ("token_embd_norm.weight", "embedding_norm.weight"),
            ("attn_norm.weight", "operator_norm.weight"),
            ("attn_q_norm.weight", "self_attn.q_layernorm.weight"),
            ("attn_k_norm.weight", "self_attn.k_layernorm.weight"),
            ("attn_output.weight", "self_attn.out_proj.weight"),
            ("ffn_norm.weight", "ffn_norm.weight"),
            ("ffn_gate.weight", "feed_forward.w1.weight"),
            ("ffn_up.weight", "feed_forward.w3.weight"),
            ("ffn_down.weight", "feed_forward.w2.weight"),
            ("ffn_gate_inp.weight", "feed_forward.gate.weight"),
        ],
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};

pub(super) const WITH_EXPERTS: Family = Family {
    name: "lfm2moe",
    experts: Some(Experts::Alone),
    has_windows: false,
    checkpoint: Checkpoint {
        other_types: &["lfm2_moe"],
        defaults: r#"{ "num_key_value_heads": 8, "num_dense_layers": 2 }"#,
        fixed: r#"{ "norm_topk_prob": true, "use_expert_bias": true, "routed_scaling_factor": 1 }"#,
        experts: StoredExperts {
            module: "feed_forward.experts",
            matrices: ["w1", "w3", "w2"],
            has_biased_sigmoid: true,
            ..StoredExperts::PLAIN
        },
        ..FAMILY.checkpoint
    },
    ..FAMILY
};
