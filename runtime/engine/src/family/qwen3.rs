//! Qwen3.

use super::{Checkpoint, Experts, Family};

pub(super) const FAMILY: Family = Family { name: "qwen3", normalizes_heads: true, ..Family::PLAIN };

pub(super) const WITH_EXPERTS: Family = Family {
    name: "qwen3moe",
    experts: Some(Experts::Alone),
    checkpoint: Checkpoint {
        other_types: &["qwen3_moe"],
        defaults: r#"{ "num_key_value_heads": 4, "norm_topk_prob": false }"#,
        fixed: r#"{ "norm_topk_prob": true, "decoder_sparse_step": 1, "mlp_only_layers": [] }"#,
        ..Checkpoint::PLAIN
    },
    ..FAMILY
};
