//! Asking for weights before they are needed. Hardware cannot follow a panel that is read across its rows.

use crate::isa::Isa;

const LINE: usize = 64;

/// Runs ahead of a kernel through some bytes, asking for them to be brought into the cache.
#[derive(Clone, Copy)]
pub(crate) struct Prefetcher {
    next: *const u8,
    end: *const u8,
}

impl Prefetcher {
    /// Starts `lead` bytes into `bytes`, after asking for those.
    #[inline(always)]
    pub(crate) fn new<I: Isa>(isa: I, bytes: &[u8], lead: usize) -> Self {
        let mut prefetcher = Self { next: bytes.as_ptr(), end: bytes.as_ptr_range().end };
        prefetcher.advance(isa, lead.min(bytes.len()));
        prefetcher
    }

    /// Asks for so many more bytes. It should be called often, for a few lines: a long burst stalls the CPU.
    #[inline(always)]
    pub(crate) fn advance<I: Isa>(&mut self, isa: I, bytes: usize) {
        let mut offset = 0;
        while offset < bytes {
            isa.prefetch(self.next.wrapping_add(offset));
            offset += LINE;
        }
        self.next = self.next.wrapping_add(bytes);
    }

    /// Stays at the end once it gets there, since what follows is probably another thread's to read.
    #[inline(always)]
    pub(crate) fn stop_at_end(&mut self) {
        self.next = self.next.min(self.end);
    }
}
