//! Which instruction sets this CPU has.

use quernel_core::{Cpu, Level};

/// The instruction sets that this CPU can run, from the slowest to the fastest.
pub fn available_levels() -> impl Iterator<Item = Level> {
    Level::ALL.iter().copied().filter(|&level| detect(level).is_some())
}

/// The fastest instruction set that this CPU has.
pub(crate) fn best() -> Cpu {
    available_levels().last().and_then(detect).unwrap_or(Cpu::SCALAR)
}

/// `level`, if this CPU has it.
pub(crate) fn detect(level: Level) -> Option<Cpu> {
    Cpu::new(level)
}
