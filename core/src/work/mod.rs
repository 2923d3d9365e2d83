//! Sharing work among threads with atomics alone.
//!
//! A [`Grid`] is split into numbered units, which makes it a [`Phase`]; a [`Cursor`] hands each
//! unit to exactly one thread. Nothing here spawns, sleeps or reads a clock: that is left to the
//! host, or to the pool of the `quernel` crate.
//!
//! On a CPU without compare-and-swap, the cursor exists only if the final binary tells `portable-atomic` how
//! to do without.

#[cfg(target_has_atomic = "ptr")]
mod cursor;
mod grid;
mod phase;

// Only `portable-atomic` knows whether it was told how to do without compare-and-swap. The declaration above
// stays outside its macro so that rustfmt finds the file.
portable_atomic::cfg_has_atomic_cas! {
    #[cfg(not(target_has_atomic = "ptr"))]
    mod cursor;
    pub use cursor::{Claim, Cursor, Progress};
}
pub use grid::Grid;
pub use phase::{Grained, Phase, Split, Units};

#[cfg(all(test, not(loom)))]
mod tests;
