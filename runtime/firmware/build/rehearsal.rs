//! Finds the size of the heap by making the firmware's allocations here, and adding them up.
//!
//! Nothing that is freed is taken off, so the sum is enough however the heap fragments. No block is smaller here
//! than on the board, whose pointers are no wider.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use quernel_engine::{ContextOptions, Model};

use crate::Result;
use crate::answer::{Answer, Request};

/// The board's allocator deals in units of up to this size, and leaves no smaller gap.
const GRAIN: usize = 8;
/// No board has the RAM for a larger KV cache, so the host is spared it.
const LARGEST_CACHE: u64 = 1 << 30;

static ALLOCATED: AtomicU64 = AtomicU64::new(0);

#[global_allocator]
static COUNTER: Counter = Counter;

struct Counter;

// SAFETY: every block comes from `System`, and goes back to it.
unsafe impl GlobalAlloc for Counter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let padding = if layout.align() > GRAIN { layout.align() + GRAIN } else { 0 };
        ALLOCATED.fetch_add((layout.size().next_multiple_of(GRAIN) + padding) as u64, Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes of heap that `request` takes. It is for `model`.
pub fn heap_bytes(model: &Model, request: &Request<'_>) -> Result<u64> {
    let cache = model.cache_bytes(&ContextOptions::default().size(request.max_tokens.max(1)).batch(1))?;
    if cache > LARGEST_CACHE {
        return Err(format!("the KV cache alone needs {cache} bytes of RAM; lower QUERNEL_MAX_TOKENS").into());
    }
    let logits = vec![0.0; model.vocab_size()];

    let before = ALLOCATED.load(Relaxed);
    let Answer { tokenizer, mut decoder, mut sequence, .. } = Answer::start(request)?;
    // A forward pass allocates nothing, and the decoder only for its first token.
    if let Some((tokens, wanted)) = decoder.propose(&tokenizer) {
        sequence.set_tokens(tokens, wanted)?;
        decoder.accept(&logits)?;
        decoder.next_text(&tokenizer);
    }
    Ok(ALLOCATED.load(Relaxed) - before)
}
