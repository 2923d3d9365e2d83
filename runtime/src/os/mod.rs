//! Every call that is specific to an operating system, each with a portable fallback.

pub(crate) mod cpu;
pub(crate) mod levels;
pub(crate) mod memory;
