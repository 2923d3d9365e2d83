//! Phi-3, Phi-3.5 and Phi-4.

use super::Family;

pub(super) const FAMILY: Family =
    Family { name: "phi3", fuses_gate_and_up: true, has_long_rope: true, ..Family::PLAIN };
