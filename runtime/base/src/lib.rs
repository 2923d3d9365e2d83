//! What the layers of quernel share: errors, typed metadata keys, and showing a stranger's strings.
//!
//! Depend on `quernel`, or on `quernel-engine` and `quernel-text`. What those do not re-export may change in
//! any release.
#![cfg_attr(not(feature = "std"), no_std)]

extern crate alloc;

pub mod error;
pub mod keys;
pub mod levels;
pub mod printable;
mod setters;
#[cfg(all(target_os = "macos", feature = "std"))]
pub mod sysctl;
pub mod tokens;

/// Whether any layer was built with std, since each passes its feature down.
pub const HAS_STD: bool = cfg!(feature = "std");

/// What the standard prelude adds to that of `core`.
pub mod prelude {
    pub use alloc::borrow::ToOwned;
    pub use alloc::boxed::Box;
    pub use alloc::string::{String, ToString};
    pub use alloc::vec::Vec;
    pub use alloc::{format, vec};
}
