//! Ministral 3's text models.

use quernel_core::ops::Pairing;

use super::{Checkpoint, Family};

pub(super) const FAMILY: Family = Family {
    name: "mistral3",
    pairing: Pairing::Adjacent,
    sharpens_late_queries: true,
    checkpoint: Checkpoint {
        other_types: &["ministral3"],
        defaults: r#"{
            "num_key_value_heads": 8, "head_dim": 128, "sliding_window": null,
            "rope_parameters": {
                "rope_type": "yarn", "rope_theta": 1e6, "factor": 16, "original_max_position_embeddings": 16384,
                "mscale": 1, "mscale_all_dim": 1, "llama_4_scaling_beta": 0.1
            }
        }"#,
        epsilon: ("rms_norm_eps", 1e-5),
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};
