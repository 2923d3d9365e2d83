//! Asking for weights before they are needed. Hardware cannot follow a panel that is read across its rows.

use super::Panel;
use crate::SPAN;
use crate::format::unpack::HasScheme;
use crate::isa::Isa;

/// The bytes of a cache line.
pub(super) const LINE: usize = 64;

#[inline(always)]
fn prefetch<I: Isa, const TO_L2: bool>(isa: I, start: *const u8, bytes: usize) {
    let mut offset = 0;
    while offset < bytes {
        let address = start.wrapping_add(offset);
        if TO_L2 {
            isa.prefetch_to_l2(address)
        } else {
            isa.prefetch(address)
        }
        offset += LINE;
    }
}

pub(crate) type Prefetcher = Lookahead<false>;

/// For a kernel that memory limits. Zen 4 reads up to half as much again when the requests are for L2.
pub(super) type L2Prefetcher = Lookahead<true>;

/// Runs ahead of a kernel through some bytes, asking for them to be brought into the cache.
#[derive(Clone, Copy)]
pub(crate) struct Lookahead<const TO_L2: bool> {
    next: *const u8,
    end: *const u8,
}

impl<const TO_L2: bool> Lookahead<TO_L2> {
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
        prefetch::<I, TO_L2>(isa, self.next, bytes);
        self.next = self.next.wrapping_add(bytes);
    }

    /// Stays at the end once it gets there, since what follows is probably another thread's to read.
    #[inline(always)]
    pub(crate) fn stop_at_end(&mut self) {
        self.next = self.next.min(self.end);
    }
}

/// A span of each row of a panel, to ask for a second time just before it is used.
///
/// Memory is fastest read in order, so an [`L2Prefetcher`] stays a whole panel ahead. A large panel is not in L1
/// by its turn, and then each load would queue behind the requests to memory.
#[derive(Clone, Copy)]
pub(super) struct Refetch {
    start: *const u8,
    row_bytes: usize,
}

impl Refetch {
    /// Up to this size, a panel and the one that is being fetched stay in an L1 that is not small.
    const SMALL_PANEL: usize = 16 << 10;
    const SPANS_AHEAD: usize = 2;

    /// Whether it is worth its instructions, for rows of so many bytes.
    #[inline(always)]
    pub(super) fn pays<'a, I: Isa, P: Panel<'a, I>>(row_bytes: usize) -> bool {
        // Unpacking short blocks, or a float for every run, takes longer than waiting for them.
        if const { P::SEQUENTIAL || P::BLOCK_BYTES < 32 * I::LANES || P::Format::SCHEME.float_scales } {
            return false;
        }
        if const { I::SMALL_L1 } {
            // So does unpacking fewer than four bits a weight.
            return const { SPAN / P::Format::SCHEME.width * P::BLOCK_BYTES / I::LANES >= SPAN / 2 };
        }
        I::LANES * row_bytes > Self::SMALL_PANEL
    }

    /// What to ask for during `span` of the panel that `bytes` starts with.
    #[inline(always)]
    pub(super) fn during<I: Isa>(bytes: &[u8], row_bytes: usize, span_bytes: usize, span: usize) -> Self {
        let ahead = (span + Self::SPANS_AHEAD) * span_bytes;
        let offset = if ahead < row_bytes { ahead } else { ahead + (I::LANES - 1) * row_bytes };
        Self { start: bytes.as_ptr().wrapping_add(offset), row_bytes }
    }

    /// Asks for one of so many equal `parts`.
    #[inline(always)]
    pub(super) fn ask<I: Isa>(self, isa: I, span_bytes: usize, part: usize, parts: usize) {
        let (rows_per_part, parts_per_row) = (I::LANES.div_ceil(parts), parts.div_ceil(I::LANES));
        let len = span_bytes.div_ceil(parts_per_row);
        let first = part / parts_per_row * rows_per_part * self.row_bytes + part % parts_per_row * len;
        prefetch::<I, false>(isa, self.start.wrapping_add(first), len);
        if rows_per_part == 2 {
            prefetch::<I, false>(isa, self.start.wrapping_add(first + self.row_bytes), len);
        }
    }
}
