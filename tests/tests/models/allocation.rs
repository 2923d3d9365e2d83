//! Evaluating tokens allocates nothing.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use quernel::{LoadOptions, PoolOptions, Recipe};
use quernel_tests::{ARCHITECTURES, Parts, context, tokens};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn prefill_and_decode_do_not_allocate() {
    for architecture in ARCHITECTURES {
        let mut options = LoadOptions::default();
        options.pool = PoolOptions::default().threads(2).oversubscribe(true).work_per_thread(0);
        let (model, tokens) = (Parts::of(architecture, Recipe::Q8_0).load(&options).unwrap(), tokens(1, 300));
        let mut context = context(&model, 300, 32);
        let before = ALLOCATIONS.get();
        context.evaluate_prompt(&tokens[..100]).unwrap();
        for token in tokens[100..].chunks(1) {
            context.evaluate(token).unwrap();
        }
        assert!(before > 0 && ALLOCATIONS.get() == before, "{architecture}");
    }
}
