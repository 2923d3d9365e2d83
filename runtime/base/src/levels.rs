//! Which instruction sets this CPU has.
#![allow(unsafe_code)]

use quernel_core::{Cpu, Level};

/// The instruction sets that this CPU can run, from the slowest to the fastest.
pub fn available_levels() -> impl Iterator<Item = Level> {
    Level::ALL.iter().copied().filter(|&level| detect(level).is_some())
}

/// The fastest instruction set that this CPU has.
pub fn best() -> Cpu {
    available_levels().last().and_then(detect).unwrap_or(Cpu::SCALAR)
}

/// `level`, if this CPU has it.
pub fn detect(level: Level) -> Option<Cpu> {
    #[cfg(all(target_arch = "aarch64", feature = "std"))]
    {
        use std::arch::is_aarch64_feature_detected as has;
        if has!("dotprod") && (level != Level::I8mm || has!("i8mm")) {
            // SAFETY: the operating system reports the extensions that all of its cores have.
            return unsafe { Cpu::assume(level) };
        }
    }
    Cpu::new(level)
}
