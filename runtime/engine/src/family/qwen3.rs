//! Qwen3.

use super::{Experts, Family};

pub(super) const FAMILY: Family = Family { name: "qwen3", normalizes_heads: true, ..Family::PLAIN };

pub(super) const WITH_EXPERTS: Family = Family { name: "qwen3moe", experts: Some(Experts::Alone), ..FAMILY };
