//! SmolLM3.

use quernel_core::ops::Pairing;

use super::{Checkpoint, Family};

pub(super) const FAMILY: Family = Family {
    name: "smollm3",
    pairing: Pairing::Adjacent,
    ropeless_period: Some(4),
    checkpoint: Checkpoint {
        defaults: r#"{ "num_key_value_heads": 4, "no_rope_layer_interval": 4 }"#,
        rope_base: 2e6,
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};
