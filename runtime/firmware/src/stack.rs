//! How much stack has been used, from the paint that is left on it.

use core::arch::asm;
use core::ops::Range;

const PAINT: u32 = 0xcccc_cccc;

unsafe extern "C" {
    static mut _stack_start: u32;
    static mut _stack_end: u32;
}

/// The stack grows down from its start.
fn words() -> Range<*mut u32> {
    &raw mut _stack_end..&raw mut _stack_start
}

/// Paints the part of the stack that is not in use.
pub fn paint() {
    let in_use: *mut u32;
    // SAFETY: it only copies the stack pointer.
    unsafe {
        #[cfg(target_arch = "arm")]
        asm!("mov {}, sp", out(reg) in_use);
        #[cfg(target_arch = "riscv32")]
        asm!("mv {}, sp", out(reg) in_use);
    }
    let mut word = words().start;
    while word < in_use {
        // SAFETY: the word is in the stack, and below the stack pointer, where neither CPU keeps anything.
        unsafe { word.write_volatile(PAINT) };
        word = word.wrapping_add(1);
    }
}

/// The bytes in the stack.
pub fn size() -> usize {
    words().end.addr() - words().start.addr()
}

/// The most bytes that the stack has held since it was painted.
pub fn deepest() -> usize {
    let Range { start: mut word, end } = words();
    // SAFETY: the linker script puts the stack between the two symbols.
    while word < end && unsafe { word.read_volatile() } == PAINT {
        word = word.wrapping_add(1);
    }
    end.addr() - word.addr()
}
