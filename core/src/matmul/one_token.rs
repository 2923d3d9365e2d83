//! One token: each block is unpacked and multiplied in registers.

use super::prefetch::Refetch;
use super::sums::{BlockSums, Tile};
use super::{Panel, Prefetcher, Product, Stored};
use crate::SPAN;
use crate::activation::Record;
use crate::format::unpack::{HasScheme, Sink};
use crate::isa::{Floats, Ints, Isa, Vectors};
use crate::unroll::each;

/// How far ahead of its first use a weight is asked for, in bytes.
const PREFETCH_LEAD: usize = 4096;

/// About how many bytes [`read_ahead`] takes at once: enough to keep memory busy, and they stay in L1.
const BURST: usize = 16384;

/// Reads a byte of each cache line. These loads wait for memory together, where a kernel's would wait in turn.
fn read_ahead(weights: &[u8]) {
    core::hint::black_box(weights.as_chunks::<64>().0.iter().fold(0, |bits, line| bits | line[0]));
}

#[inline(always)]
pub(super) fn multiply<'a, I: Isa, P: Panel<'a, I>>(
    isa: I,
    Product { matrix, rows, input, out }: Product<'a, P::Matrix>,
) {
    let scheme = P::Format::SCHEME;
    let (blocks, per_span) = (matrix.columns() / scheme.width, SPAN / scheme.width);
    let records: &[[Record; 1]] = bytemuck::cast_slice(input.spans);
    let (row_bytes, span_bytes) = (blocks * P::BLOCK_BYTES / I::LANES, per_span * P::BLOCK_BYTES / I::LANES);
    // Unpacking short blocks takes longer than waiting for them.
    let refetches = !P::SEQUENTIAL && P::BLOCK_BYTES >= 32 * I::LANES;
    let first = rows.start / I::LANES * I::LANES;
    let lead = PREFETCH_LEAD + if P::SEQUENTIAL { 0 } else { blocks * P::BLOCK_BYTES };
    let mut prefetcher = Prefetcher::new(isa, matrix.bytes_of(first..rows.end), lead);
    let burst_rows = BURST.div_ceil(1 + blocks * P::BLOCK_BYTES) * I::LANES;

    for row in (first..rows.end).step_by(I::LANES) {
        if const { I::READS_AHEAD } && (row - first).is_multiple_of(burst_rows) {
            read_ahead(matrix.bytes_of(row..rows.end.min(row + burst_rows)));
        }
        let panel = P::open(isa, matrix, row);
        let bytes = matrix.bytes_from(row);
        let mut total = [[isa.floats(0.0)]];
        for block in 0..blocks {
            let mut sink = Multiplier::<I, P::Format> {
                sums: BlockSums::new(isa, &records[block / per_span], block % per_span),
                total: &mut total,
                prefetcher: &mut prefetcher,
                refetch: Refetch::during::<I>(bytes, row_bytes, span_bytes, block / per_span)
                    .filter(|_| refetches),
                run_bytes: P::BLOCK_BYTES.div_ceil(scheme.runs()),
                span_bytes,
            };
            panel.unpack(block, &mut sink);
            prefetcher.stop_at_end();
        }
        if row >= rows.start {
            total[0][0].store_some(&mut out[row - rows.start..]);
        } else {
            let wanted = rows.len().min(row + I::LANES - rows.start);
            out[..wanted].copy_from_slice(&total[0][0].to_array()[rows.start - row..][..wanted]);
        }
    }
}

struct Multiplier<'a, I: Isa, S> {
    sums: BlockSums<'a, I, S, 1, 1>,
    total: &'a mut Tile<I, 1, 1>,
    prefetcher: &'a mut Prefetcher,
    refetch: Option<Refetch>,
    /// The bytes of a run in all rows, and of a span in one.
    run_bytes: usize,
    span_bytes: usize,
}

impl<I: Isa, S: HasScheme> Sink<I> for Multiplier<'_, I, S> {
    #[inline(always)]
    fn run<const W: usize>(&mut self, index: usize, codes: [Ints<I>; W], scale: Ints<I>) {
        self.prefetcher.advance(scale.0, self.run_bytes);
        if let Some(refetch) = self.refetch {
            refetch.ask(scale.0, self.span_bytes, self.sums.run_in_span(index), SPAN / S::SCHEME.run);
        }
        self.sums.add_run::<W>(index, &each!(|w| [codes[w].1]), &[scale.1]);
    }

    #[inline(always)]
    fn mins(&mut self, index: usize, even: Ints<I>, odd: Ints<I>) {
        self.sums.add_mins(index, &[(even | odd << 16).1]);
    }

    #[inline(always)]
    fn finish_with_mins(&mut self, scale: Floats<I>, min_scale: Floats<I>) {
        self.sums.finish(&[scale.1], &[min_scale.1], self.total);
    }
}
