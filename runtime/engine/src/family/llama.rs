//! Llama 2 and 3, Mistral and SmolLM2.

use quernel_core::ops::Pairing;

use super::{Checkpoint, Family};

pub(super) const FAMILY: Family = Family {
    name: "llama",
    pairing: Pairing::Adjacent,
    checkpoint: Checkpoint {
        other_types: &["mistral", "ministral"],
        rope_scalings: &["llama3"],
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};
