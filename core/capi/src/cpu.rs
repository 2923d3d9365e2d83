//! Choosing the instruction set.

use core::ffi::CStr;

use quernel_core::Cpu;

/// The fastest instruction set that this CPU is known to have.
#[cfg(not(all(target_arch = "aarch64", any(target_os = "linux", target_os = "android"))))]
pub fn best() -> Cpu {
    Cpu::best()
}

/// The fastest instruction set that Linux says this CPU has. Core cannot ask, having no operating system.
#[cfg(all(target_arch = "aarch64", any(target_os = "linux", target_os = "android")))]
pub fn best() -> Cpu {
    use quernel_core::Level;

    unsafe extern "C" {
        safe fn getauxval(entry: u64) -> u64;
    }
    const AT_HWCAP: u64 = 16;
    const AT_HWCAP2: u64 = 26;
    const HWCAP_ASIMDDP: u64 = 1 << 20;
    const HWCAP2_I8MM: u64 = 1 << 13;

    let level = match (getauxval(AT_HWCAP) & HWCAP_ASIMDDP != 0, getauxval(AT_HWCAP2) & HWCAP2_I8MM != 0) {
        (true, true) => Level::I8mm,
        (true, false) => Level::Dotprod,
        (false, _) => Level::Neon,
    };
    // SAFETY: Linux reports only the extensions that every core has.
    unsafe { Cpu::assume(level) }.unwrap_or(Cpu::SCALAR)
}

/// The name of [`best`].
pub fn name() -> &'static CStr {
    const NAMES: &[&CStr] =
        &[c"scalar", c"avx2", c"avx-vnni", c"avx512", c"neon", c"dotprod", c"i8mm", c"simd128"];
    let name = best().level().name().as_bytes();
    NAMES.iter().find(|known| known.to_bytes() == name).unwrap_or(&c"unknown")
}
