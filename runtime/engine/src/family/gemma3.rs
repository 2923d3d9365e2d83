//! Gemma 3's text models.

use quernel_core::ops::Gate;

use super::Family;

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
    ..Family::PLAIN
};
