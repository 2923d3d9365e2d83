//! BERT, and Nomic's variant of it: encoders for embedding and reranking.

use quernel_core::ops::Gate;

use super::Family;

pub(super) const FAMILY: Family = Family {
    name: "bert",
    is_encoder: true,
    has_learned_positions: true,
    has_gated_network: false,
    gate: Gate::Gelu,
    ..Family::PLAIN
};

pub(super) const NOMIC: Family = Family { name: "nomic-bert", is_encoder: true, ..Family::PLAIN };
