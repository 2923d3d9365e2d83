//! Which instruction sets this CPU has.
#![allow(unsafe_code)]

use quernel_core::{Cpu, Level};

/// The instruction sets that this CPU can run, from the slowest to the fastest.
///
/// [`Level::Sme2`] has never been timed, and is never the last.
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
        if level == Level::Sme2 && has!("dotprod") && has!("i8mm") && has_sme2() {
            // SAFETY: the operating system reports the extensions that all of its cores have, and it has enabled.
            return unsafe { Cpu::assume_sme2() };
        }
        if has!("dotprod") && (level != Level::I8mm || has!("i8mm")) {
            // SAFETY: the operating system reports the extensions that all of its cores have.
            return unsafe { Cpu::assume(level) };
        }
    }
    Cpu::new(level)
}

/// Stable Rust cannot ask for this extension.
#[cfg(all(target_arch = "aarch64", feature = "std"))]
fn has_sme2() -> bool {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    {
        use core::ffi::c_ulong;

        unsafe extern "C" {
            safe fn getauxval(entry: c_ulong) -> c_ulong;
        }
        const AT_HWCAP2: c_ulong = 26;
        const HWCAP2_SME2: c_ulong = 1 << 37;
        getauxval(AT_HWCAP2) & HWCAP2_SME2 != 0
    }
    #[cfg(target_os = "macos")]
    {
        crate::sysctl::sysctl("hw.optional.arm.FEAT_SME2")
            .is_some_and(|value| value.iter().any(|&byte| byte != 0))
    }
    #[cfg(not(any(target_os = "linux", target_os = "android", target_os = "macos")))]
    false
}
