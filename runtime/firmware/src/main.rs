//! Generates text from a GGUF file in flash, as `quernel run` does. See `docs/firmware.md`.
#![no_std]
#![no_main]

extern crate alloc;

mod answer;
mod faults;
mod heap;
mod stack;

#[cfg(target_arch = "riscv32")]
use riscv_rt::entry;
use semihosting::{eprintln, print, println, process};
// Naming `cortex_m` links in the critical section that the allocator needs.
#[cfg(target_arch = "arm")]
use {cortex_m as _, cortex_m_rt::entry};

use crate::answer::{Answer, Request};

/// The build script writes this from its settings.
static REQUEST: Request<'_> = include!(concat!(env!("OUT_DIR"), "/request.rs"));

#[entry]
fn main() -> ! {
    stack::paint();
    // SAFETY: `main` runs once, and nothing has been allocated yet.
    unsafe { heap::init() };

    if let Err(error) = run() {
        faults::fail(error);
    }
    eprintln!("heap:  {} of {} bytes", heap::highest(), heap::size());
    eprintln!("stack: {} of {} bytes", stack::deepest(), stack::size());
    if stack::deepest() == stack::size() {
        faults::fail("the stack overflowed; raise STACK in build/board.rs");
    }
    process::exit(0)
}

// Inlined, its frame would be in use before the stack is painted.
#[inline(never)]
fn run() -> Result<(), quernel_engine::Error> {
    Answer::start(&REQUEST)?.generate(show)?;
    println!();
    Ok(())
}

/// Escapes control characters, with which a model could steer the terminal.
fn show(text: &str) {
    for c in text.chars() {
        if c.is_control() && !matches!(c, '\n' | '\r' | '\t') {
            print!("{}", c.escape_default());
        } else {
            print!("{c}");
        }
    }
}
