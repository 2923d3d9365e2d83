//! Qwen2 and Qwen2.5.

use super::Family;

pub(super) const FAMILY: Family = Family { name: "qwen2", needs_biases: true, ..Family::PLAIN };
