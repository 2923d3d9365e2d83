//! Phi-3, Phi-3.5 and Phi-4.

use super::{Checkpoint, Family};

pub(super) const FAMILY: Family = Family {
    name: "phi3",
    fuses_gate_and_up: true,
    has_long_rope: true,
    checkpoint: Checkpoint {
        defaults: r#"{
            "original_max_position_embeddings": 4096, "partial_rotary_factor": 1, "sliding_window": null
        }"#,
        fuses_qkv: true,
        epsilon: ("rms_norm_eps", 1e-5),
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};
