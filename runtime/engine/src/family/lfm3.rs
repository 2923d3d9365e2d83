//! LFM3: LFM2 with further norms, gated attention and windows.

use super::{AttentionGate, FINAL_NORM, Family, lfm2};

pub(super) const FAMILY: Family = Family {
    name: "lfm3",
    final_norm: FINAL_NORM,
    has_post_norms: true,
    may_lack_post_norms: true,
    attention_gate: Some(AttentionGate::OneForEachHead),
    needs_window_pattern: true,
    windows_have_own_rope: true,
    ..lfm2::FAMILY
};
