//! One token or a few: each block is unpacked and multiplied in registers.
//!
//! ```text
//! for each panel of rows, for each block:
//!     for each run: unpack it; for each token: sums[token] += run scale * dot(codes, activations)
//!     for each token: total[token] += sums[token] * the block's scales
//! ```
//!
//! Memory is the limit, so the arithmetic has to hide behind it:
//!
//! - Every run asks for a few more lines in L2, a whole panel ahead. A burst of requests would stall the CPU.
//! - A panel in file order is read across its rows, so each span is asked for again in L1: see [`Refetch`].
//! - One token has code of its own, with its sums in registers, as have two and four on AVX2. Other counts share a
//!   real loop over the tokens, with their sums in memory and the run's codes in registers.

use super::prefetch::{L2Prefetcher, Refetch};
use super::sums::{BlockSums, Inputs, Scaling};
use super::{FEW, Panel, Product, Stored};
use crate::SPAN;
use crate::activation::Record;
use crate::format::unpack::{HasScheme, Sink};
use crate::isa::{Floats, Ints, Isa, Vectors};
use crate::unroll::{each, unroll};

/// How far ahead of its first use a weight is asked for, in bytes.
const PREFETCH_LEAD: usize = 4096;

/// About how many bytes [`read_ahead`] takes at once: enough to keep memory busy, and they stay in L1.
const BURST: usize = 16384;

/// Reads a byte of each cache line. These loads wait for memory together, where a kernel's would wait in turn.
fn read_ahead(weights: &[u8]) {
    core::hint::black_box(weights.as_chunks::<64>().0.iter().fold(0, |bits, line| bits | line[0]));
}

/// Takes exactly `MOST` tokens, or any number up to it if that is [`FEW`].
#[inline(always)]
pub(super) fn multiply<'a, I: Isa, P: Panel<'a, I>, const MOST: usize>(
    isa: I,
    Product { matrix, rows, input, out }: Product<'a, P::Matrix>,
) {
    let scheme = P::Format::SCHEME;
    let (blocks, per_span) = (matrix.columns() / scheme.width, SPAN / scheme.width);
    let records: &[[Record; 1]] = bytemuck::cast_slice(input.spans);
    let tokens = if MOST < FEW { MOST } else { input.tokens };
    let (row_bytes, span_bytes) = (blocks * P::BLOCK_BYTES / I::LANES, per_span * P::BLOCK_BYTES / I::LANES);
    let first = rows.start / I::LANES * I::LANES;
    let lead = PREFETCH_LEAD + if P::SEQUENTIAL { 0 } else { blocks * P::BLOCK_BYTES };
    let mut prefetcher = L2Prefetcher::new(isa, matrix.bytes_of(first..rows.end), lead);
    let burst_rows = BURST.div_ceil(1 + blocks * P::BLOCK_BYTES) * I::LANES;
    let mut run_scales = [isa.splat(0); SPAN / 16];

    for row in (first..rows.end).step_by(I::LANES) {
        // The hardware follows a panel that is read in order, and does so while the kernel computes.
        if const { I::READS_AHEAD && !P::SEQUENTIAL } && (row - first).is_multiple_of(burst_rows) {
            read_ahead(matrix.bytes_of(row..rows.end.min(row + burst_rows)));
        }
        let panel = P::open(isa, matrix, row);
        let bytes = matrix.bytes_from(row);
        let mut running: [_; MOST] =
            [Running::<I, P::Format> { sums: BlockSums::new(isa), total: isa.floats(0.0) }; MOST];
        // If the compiler knew how few they are, it would copy each loop over them that many times.
        let running =
            if MOST < FEW { &mut running[..] } else { core::hint::black_box(&mut running[..tokens]) };
        for (span, records) in records.chunks_exact(running.len()).enumerate() {
            let refetch = Refetch::pays::<I, P>(row_bytes)
                .then(|| Refetch::during::<I>(bytes, row_bytes, span_bytes, span));
            for block in 0..per_span.min(blocks - span * per_span) {
                let zero = isa.splat(0);
                let mut sink = Multiplier {
                    records,
                    running,
                    block,
                    only_run: [[zero]; 8],
                    run_scales: &mut run_scales,
                    min_pairs: [[zero]; SPAN / 32],
                    prefetcher: &mut prefetcher,
                    refetch,
                    run_bytes: P::BLOCK_BYTES.div_ceil(scheme.runs()),
                    span_bytes,
                };
                panel.unpack(span * per_span + block, &mut sink);
            }
            prefetcher.stop_at_end();
        }
        for (token, Running { total, .. }) in running.iter().enumerate() {
            let out = &mut out[token * rows.len()..][..rows.len()];
            if row >= rows.start {
                total.store_some(&mut out[row - rows.start..]);
            } else {
                let wanted = rows.len().min(row + I::LANES - rows.start);
                out[..wanted].copy_from_slice(&total.to_array()[rows.start - row..][..wanted]);
            }
        }
    }
}

/// One token's sums within the block, and over the blocks before it.
#[derive(Clone, Copy)]
struct Running<I: Isa, S> {
    sums: BlockSums<I, S, 1, 1>,
    total: Floats<I>,
}

/// Multiplies one block by each token.
struct Multiplier<'a, I: Isa, S> {
    running: &'a mut [Running<I, S>],
    records: &'a [[Record; 1]],
    /// Which block of the records' span it is.
    block: usize,
    /// A block of one run is kept to its end, so that there is one loop over the tokens.
    only_run: [[I::I; 1]; 8],
    /// Outside, since indexing it by a variable would keep this whole struct out of registers.
    run_scales: &'a mut [I::I; SPAN / 16],
    min_pairs: [[I::I; 1]; SPAN / 32],
    prefetcher: &'a mut L2Prefetcher,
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
            let run = self.block * S::SCHEME.runs() + index;
            refetch.ask(scale.0, self.span_bytes, run, SPAN / S::SCHEME.run);
        }
        if const { S::SCHEME.runs() == 1 } {
            return unroll!(W, |w| self.only_run[w] = [codes[w].1]);
        }
        let (codes, scale) = (each!(|w| [codes[w].1]), Scaling::<I, S>::arrange(scale));
        if const { Scaling::<I, S>::DEFERS_ZERO } {
            self.run_scales[index] = scale;
        }
        for (running, records) in self.running.iter_mut().zip(self.records) {
            running.sums.add_run::<W>(Inputs { records, block: self.block }, index, &codes, &[scale]);
        }
    }

    #[inline(always)]
    fn mins(&mut self, index: usize, even: Ints<I>, odd: Ints<I>) {
        self.min_pairs[index] = [(even | odd << 16).1];
    }

    #[inline(always)]
    fn finish_with_mins(&mut self, scale: Floats<I>, min_scale: Floats<I>) {
        let isa = scale.0;
        if const { Scaling::<I, S>::DEFERS_ZERO } {
            unroll!(8, |pair| if pair < Scaling::<I, S>::MIN_PAIRS {
                let [even, odd] = each!(|k| self.run_scales[2 * pair + k]);
                self.min_pairs[pair] = [Scaling::<I, S>::zero_pair(isa, even, odd)];
            });
        }
        for (running, records) in self.running.iter_mut().zip(self.records) {
            let (mut sums, inputs) = (BlockSums::new(isa), Inputs { records, block: self.block });
            if const { S::SCHEME.runs() == 1 } {
                sums.add_run(inputs, 0, &self.only_run, &self.only_run[0]);
            } else {
                (sums, running.sums) = (running.sums, sums);
            }
            let [value] = sums.finish(inputs, 0, &self.min_pairs, &[scale.1], &[min_scale.1]);
            running.total = running.total + value;
        }
    }
}
