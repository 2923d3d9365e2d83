//! What can go wrong with the pool's settings.

use std::ffi::OsString;
use std::ops::RangeInclusive;

/// An environment variable of the pool has a value that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{variable} is {value:?}: set it to a whole number of {unit} from {} to {}, or unset it", .range.start(), .range.end())]
pub struct PoolOptionsError {
    variable: &'static str,
    value: OsString,
    unit: &'static str,
    range: RangeInclusive<u64>,
}

#[doc(hidden)]
impl PoolOptionsError {
    pub fn new(
        variable: &'static str,
        value: OsString,
        unit: &'static str,
        range: RangeInclusive<u64>,
    ) -> Self {
        Self { variable, value, unit, range }
    }
}
