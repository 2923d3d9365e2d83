//! One token: each block is unpacked and multiplied in registers.

use super::sums::{BlockSums, Tile};
use super::{Panel, Prefetcher, Product, Stored};
use crate::SPAN;
use crate::activation::Record;
use crate::format::unpack::{HasScheme, Sink};
use crate::isa::{Floats, Ints, Isa, Vectors};
use crate::unroll::each;

/// How far ahead of its first use a weight is asked for, in bytes.
pub(super) const PREFETCH_LEAD: usize = 4096;

#[inline(always)]
pub(super) fn multiply<'a, I: Isa, P: Panel<'a, I>>(
    isa: I,
    Product { matrix, rows, input, out }: Product<'a, P::Matrix>,
) {
    let scheme = P::Format::SCHEME;
    let (blocks, per_span) = (matrix.columns() / scheme.width, SPAN / scheme.width);
    let records: &[[Record; 1]] = bytemuck::cast_slice(input.spans);
    let first = rows.start / I::LANES * I::LANES;
    let lead = PREFETCH_LEAD + if P::SEQUENTIAL { 0 } else { blocks * P::BLOCK_BYTES };
    let mut prefetcher = Prefetcher::new(isa, matrix.bytes_of(first..rows.end), lead);

    for row in (first..rows.end).step_by(I::LANES) {
        let panel = P::open(isa, matrix, row);
        let mut total = [[isa.floats(0.0)]];
        for block in 0..blocks {
            let mut sink = Multiplier::<I, P::Format> {
                sums: BlockSums::new(isa, &records[block / per_span], block % per_span),
                total: &mut total,
                prefetcher: &mut prefetcher,
                run_bytes: P::BLOCK_BYTES.div_ceil(scheme.runs()),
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
    run_bytes: usize,
}

impl<I: Isa, S: HasScheme> Sink<I> for Multiplier<'_, I, S> {
    #[inline(always)]
    fn run<const W: usize>(&mut self, index: usize, codes: [Ints<I>; W], scale: Ints<I>) {
        self.prefetcher.advance(scale.0, self.run_bytes);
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
