//! Qwen3.

use super::Family;

pub(super) const FAMILY: Family = Family { name: "qwen3", normalizes_heads: true, ..Family::PLAIN };
