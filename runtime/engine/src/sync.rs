//! Sharing among threads. A target without compare-and-swap has one thread, and needs none of it.

#[cfg(not(target_has_atomic = "ptr"))]
pub use alloc::rc::Rc as Arc;
#[cfg(target_has_atomic = "ptr")]
pub use {alloc::sync::Arc, core::marker::Sync as MaybeSync};

/// `Sync` wherever there can be threads.
#[cfg(not(target_has_atomic = "ptr"))]
pub trait MaybeSync {}

#[cfg(not(target_has_atomic = "ptr"))]
impl<T: ?Sized> MaybeSync for T {}
