//! Qwen3.5's text models, in which three layers of four are gated delta-nets.

use super::{AttentionGate, Experts, Family};

pub(super) const FAMILY: Family = Family {
    name: "qwen35",
    feed_forward_norm: "post_attention_norm",
    normalizes_heads: true,
    attention_gate: Some(AttentionGate::AfterEachQuery),
    has_delta_nets: true,
    ..Family::PLAIN
};

pub(super) const WITH_EXPERTS: Family =
    Family { name: "qwen35moe", experts: Some(Experts::WithShared), ..FAMILY };
