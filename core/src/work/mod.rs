//! Sharing work among threads with atomics alone.
//!
//! A [`Grid`] is split into numbered units, which makes it a [`Phase`]; a [`Cursor`] hands each
//! unit to exactly one thread. Nothing here spawns, sleeps or reads a clock: that is left to the
//! host, or to the pool of the `quernel` crate.

mod cursor;
mod grid;
mod phase;

pub use cursor::{Claim, Cursor, Progress};
pub use grid::Grid;
pub use phase::{Grained, Phase, Split, Units};

#[cfg(all(test, not(loom)))]
mod tests;
