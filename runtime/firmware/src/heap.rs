//! A first-fit allocator over the region that the linker script sets aside.

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use embedded_alloc::LlffHeap;

use crate::faults::fail;

unsafe extern "C" {
    static mut _heap_start: u8;
    static mut _heap_end: u8;
}

#[global_allocator]
static HEAP: Heap = Heap { blocks: LlffHeap::empty(), highest: AtomicUsize::new(0) };

struct Heap {
    blocks: LlffHeap,
    /// It is only loaded and stored, which needs no compare-and-swap.
    highest: AtomicUsize,
}

// SAFETY: every block comes from `blocks`, and goes back to it.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        let block = unsafe { self.blocks.alloc(layout) };
        // Returning null would be a panic in most callers.
        if block.is_null() {
            let (size, used, wanted) = (size(), self.blocks.used(), layout.size());
            fail(format_args!(
                "out of memory: {used} of the heap's {size} bytes are in use, and {wanted} more do not fit; \
                 raise QUERNEL_HEAP"
            ));
        }
        self.highest.store(highest().max(block.addr() + layout.size() - start()), Relaxed);
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { self.blocks.dealloc(block, layout) }
    }
}

/// # Safety
///
/// It is called once, before the first allocation.
pub unsafe fn init() {
    // SAFETY: the linker script puts nothing else in the region, and the caller hands it over only once.
    unsafe { HEAP.blocks.init(start(), size()) }
}

fn start() -> usize {
    (&raw mut _heap_start).expose_provenance()
}

/// The bytes in the heap.
pub fn size() -> usize {
    (&raw mut _heap_end).addr() - start()
}

/// How far into the heap any block has reached, in bytes.
pub fn highest() -> usize {
    HEAP.highest.load(Relaxed)
}
