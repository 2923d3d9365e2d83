//! Writing to the disk with care: whole files or none, and only within their folder.

mod atomic;
mod names;
#[cfg(test)]
mod tests;

pub use atomic::{AtomicFile, check_output_is_not_input};
pub(crate) use names::safe_join;
