//! SmolLM3.

use quernel_core::ops::Pairing;

use super::Family;

pub(super) const FAMILY: Family =
    Family { name: "smollm3", pairing: Pairing::Adjacent, ropeless_period: Some(4), ..Family::PLAIN };
