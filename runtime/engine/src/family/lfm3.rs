//! LFM3: LFM2 with further norms, gated attention and windows.

use super::{AttentionGate, Checkpoint, FINAL_NORM, Family, lfm2};

pub(super) const FAMILY: Family = Family {
    name: "lfm3",
    final_norm: FINAL_NORM,
    has_post_norms: true,
    may_lack_post_norms: true,
    attention_gate: Some(AttentionGate::OneForEachHead),
    needs_window_pattern: true,
    windows_have_own_rope: true,
    checkpoint: Checkpoint {
        defaults: r#"{ "num_key_value_heads": 4, "head_dim": 128, "conv_L_cache": 7, "sliding_window": 256 }"#,
        fixed: r#"{ "use_attention_gate": true }"#,
        proportional_rope: Some(0.5),
        tensor_names: &[
            ("output_norm.weight", "embedding_norm.weight"),
            ("attn_norm.weight", "operator_norm.weight"),
            ("post_attention_norm.weight", "post_operator_norm.weight"),
            ("ffn_norm.weight", "ffn_norm.weight"),
            ("post_ffw_norm.weight", "post_ffn_norm.weight"),
            ("ffn_gate.weight", "feed_forward.w1.weight"),
            ("ffn_up.weight", "feed_forward.w3.weight"),
            ("ffn_down.weight", "feed_forward.w2.weight"),
        ],
        ..lfm2::FAMILY.checkpoint
    },
    ..lfm2::FAMILY
};
