//! Generating allocates nothing once it has started.
#![allow(unsafe_code, reason = "an allocator is the only way to count")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::support::{ARCHITECTURES, context, greedy, looping_prompt, model};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes unchanged to the system's allocator, and the counter does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller has the same duties towards us.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn tokens_are_generated_without_allocating() {
    // These models run on the caller's thread alone, so its count is the whole count.
    for model in ARCHITECTURES.map(model) {
        let (prompt, mut context) = (looping_prompt(&model), context(&model, 512));
        for temperature in [0.0, 0.1] {
            let mut options = greedy(300);
            (options.sampling.temperature, options.sampling.seed) = (temperature, Some(1));
            options.sampling.repeat_penalty = 1.0 + temperature;
            options.stop = vec!["not in the text".into()];
            let before_start = ALLOCATIONS.get();
            let mut generation = context.generate(&prompt, &options).unwrap();
            let started = ALLOCATIONS.get();
            while generation.next_text().unwrap().is_some() {}
            assert_eq!(ALLOCATIONS.get(), started, "{}", model.architecture());
            assert!(started > before_start && generation.counts().generated > 1);
        }
    }
}
