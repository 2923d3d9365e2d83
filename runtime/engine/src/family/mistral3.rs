//! Ministral 3's text models.

use quernel_core::ops::Pairing;

use super::Family;

pub(super) const FAMILY: Family =
    Family { name: "mistral3", pairing: Pairing::Adjacent, sharpens_late_queries: true, ..Family::PLAIN };
