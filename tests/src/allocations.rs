//! Counts allocations, in a test program that makes [`Counting`] its global allocator.
#![allow(unsafe_code, reason = "an allocator is the only way to count")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });

/// The system's allocator, with a count for each thread.
pub struct Counting;

/// How often this thread has allocated.
pub fn count() -> usize {
    COUNT.get()
}

// SAFETY: every call goes unchanged to the system's allocator, and the counter does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: the caller has the same duties towards us.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}
