//! Counts allocations, in a test program that makes [`Counting`] its global allocator.
#![allow(unsafe_code, reason = "an allocator is the only way to count")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use quernel::Pool;
use quernel::work::Units;

thread_local!(static COUNTER: Cell<Option<Counter>> = const { Cell::new(None) });

/// The system's allocator, which adds to the [`Counter`] of the thread that calls it.
pub struct Counting;

/// The allocations of some threads. Those of other tests, which run at the same time, are not among them.
#[derive(Clone, Copy)]
pub struct Counter(&'static Counts);

#[derive(Default)]
struct Counts {
    allocations: AtomicUsize,
    /// Negative once more has been freed than was allocated since the start.
    bytes: AtomicIsize,
    peak_bytes: AtomicIsize,
}

impl Counter {
    /// Starts to count for this thread and every thread of `pool`.
    pub fn of(pool: &Pool) -> Self {
        let counter = Self(Box::leak(Box::default()));
        on_every_thread(pool, |_| COUNTER.set(Some(counter)));
        counter
    }

    /// How often those threads have allocated.
    pub fn count(self) -> usize {
        self.0.allocations.load(Relaxed)
    }

    /// The most bytes that they have held at once, beyond those that they held at the start.
    pub fn peak_bytes(self) -> usize {
        self.0.peak_bytes.load(Relaxed) as usize
    }
}

/// Calls `work` once on each thread of `pool`, with the thread's number. The caller's is 0.
pub fn on_every_thread(pool: &Pool, work: impl Fn(usize) + Sync) {
    // On the stack, so that this allocates nothing itself.
    let mut waiting: [_; 16] = std::array::from_fn(Some);
    let waiting = &mut waiting[..pool.threads()];
    for _ in 0..10_000 {
        pool.run(u64::MAX, waiting, Units(pool.threads()), |number, _, ()| {
            if let Some(number) = number.take() {
                work(number);
            }
            // Leaves the other units to the other threads.
            std::thread::sleep(Duration::from_millis(1));
        });
        if waiting.iter().all(Option::is_none) {
            return;
        }
    }
    panic!("a thread of the pool takes no work: {waiting:?}");
}

// SAFETY: every call goes unchanged to the system's allocator, and the counter does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(Counter(counts)) = COUNTER.get() {
            let size = layout.size() as isize;
            counts.allocations.fetch_add(1, Relaxed);
            counts.peak_bytes.fetch_max(counts.bytes.fetch_add(size, Relaxed) + size, Relaxed);
        }
        // SAFETY: the caller has the same duties towards us.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        if let Some(Counter(counts)) = COUNTER.get() {
            counts.bytes.fetch_sub(layout.size() as isize, Relaxed);
        }
        // SAFETY: `pointer` came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}
