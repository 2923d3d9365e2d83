//! Every call that is specific to an operating system, each with a portable fallback.

pub(crate) mod buffer;
#[cfg(feature = "std")]
pub(crate) mod cpu;
#[cfg(feature = "std")]
pub(crate) mod mapping;

/// Whether there is virtual memory: files can be mapped, and reserved pages cost nothing until they are used.
#[cfg(feature = "std")]
pub(crate) const CAN_MAP: bool = cfg!(all(any(unix, windows), not(miri)));
