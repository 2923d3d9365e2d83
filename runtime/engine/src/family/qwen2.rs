//! Qwen2 and Qwen2.5.

use super::{Checkpoint, Family};

pub(super) const FAMILY: Family = Family {
    name: "qwen2",
    checkpoint: Checkpoint { has_biases: true, ..Checkpoint::PLAIN },
    ..Family::PLAIN
};
