//! Stopping with a message. Left to themselves, the CPUs' handlers would spin in silence.

use core::fmt::Display;

use semihosting::{eprintln, process};

/// Reports `error` and stops. It allocates nothing.
pub fn fail(error: impl Display) -> ! {
    eprintln!("error: {error}");
    process::exit(1)
}

#[cfg(target_arch = "arm")]
#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    fail(format_args!("hard fault at {:#x}", frame.pc()))
}

#[cfg(target_arch = "riscv32")]
#[unsafe(export_name = "ExceptionHandler")]
extern "C" fn exception(_: &riscv_rt::TrapFrame) -> ! {
    use riscv::register::{mcause, mepc};
    fail(format_args!("exception {} at {:#x}", mcause::read().code(), mepc::read()))
}
