//! Writing to the disk with care: whole files or none, and only within their folder.

mod atomic;
mod lock;
mod names;
#[cfg(test)]
mod tests;
#[cfg(feature = "hub")]
mod tree;

pub use atomic::{AtomicFile, check_output_is_not_input};
pub(crate) use lock::{lock, try_lock};
pub(crate) use names::{names_in, resolved, safe_join};
#[cfg(feature = "hub")]
pub(crate) use tree::{files_under, remove_within};
