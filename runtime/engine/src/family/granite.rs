//! Granite's dense models.

use quernel_core::ops::Pairing;

use super::Family;

pub(super) const FAMILY: Family = Family {
    name: "granite",
    pairing: Pairing::Adjacent,
    has_multipliers: true,
    has_rope_switch: true,
    ..Family::PLAIN
};
