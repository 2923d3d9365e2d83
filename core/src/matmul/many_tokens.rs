//! Many tokens: a span of two panels is unpacked once, and every token is swept over it while it is in L1.
//!
//! ```text
//! for each two panels of rows, for each span of columns:
//!     unpack the span                                                    Keeper
//!     for each four tokens, for each block:                              Sweep
//!         for each run: sums += run scale * dot(codes, activations)      BlockSums, Isa::dot
//!         totals += sums * the block's scales
//! ```
//!
//! Arithmetic is the limit, so all else is shared:
//!
//! - Unpacking is paid once for all the tokens.
//! - In a tile of two panels and four tokens, a vector of codes is used four times and an activation twice.
//! - Between spans the totals wait in the output, so the stack does not grow with the tokens.
//! - Where signed codes are slow to multiply, their signs are split off while unpacking: see [`flips`].

use core::marker::PhantomData;

use bytemuck::Zeroable;

use super::flips::{self, Flips};
use super::sums::Scaling;
use super::sweep::{Sweep, Unpacked};
use super::{PANELS, Panel, Prefetcher, Product, Stored};
use crate::SPAN;
use crate::activation::Record;
use crate::format::unpack::{HasScheme, Sink};
use crate::isa::{Floats, Ints, Isa};
use crate::unroll::{each, unroll};

#[inline(always)]
pub(super) fn multiply<'a, I: Isa, P: Panel<'a, I>>(
    isa: I,
    Product { matrix, rows, input, out }: Product<'a, P::Matrix>,
) {
    let width = P::Format::SCHEME.width;
    let (blocks, per_span) = (matrix.columns() / width, SPAN / width);
    let records: &[Record] = bytemuck::cast_slice(input.spans);
    let mut unpacked = Unpacked::<I> {
        flips: if const { flips::are_used::<I, P::Format>() } { Some(&mut Flips::new()) } else { None },
        codes: Zeroable::zeroed(),
        run_scales: Zeroable::zeroed(),
        min_pairs: Zeroable::zeroed(),
        scales: Zeroable::zeroed(),
        min_scales: Zeroable::zeroed(),
    };
    out.fill(0.0);
    let first = rows.start / I::LANES * I::LANES;
    let mut prefetcher = Prefetcher::new(isa, matrix.bytes_from(first), PANELS * blocks * P::BLOCK_BYTES);
    // Half of the next weights are asked for while unpacking and half while sweeping, which keeps memory busy
    // even when there are only a few tokens.
    let run_bytes = P::BLOCK_BYTES / 2 / P::Format::SCHEME.runs();
    let rest_of_block = P::BLOCK_BYTES - run_bytes * P::Format::SCHEME.runs();

    for row in (first..rows.end).step_by(PANELS * I::LANES) {
        let last = (rows.end - 1) / I::LANES * I::LANES;
        let panels: [P; PANELS] = each!(|k| P::open(isa, matrix, last.min(row + k * I::LANES)));
        let wanted = row.max(rows.start)..rows.end.min(row + PANELS * I::LANES);
        for (span, records) in records.chunks_exact(input.tokens).enumerate() {
            let count = per_span.min(blocks - span * per_span);
            for (slot, panel) in panels.iter().enumerate() {
                for block in 0..count {
                    let mut sink = Keeper::<I, P::Format> {
                        to: &mut unpacked,
                        slot,
                        block,
                        prefetcher: &mut prefetcher,
                        run_bytes,
                        scheme: PhantomData,
                    };
                    panel.unpack(span * per_span + block, &mut sink);
                }
            }
            let mut sweep = Sweep {
                unpacked: &unpacked,
                blocks: count,
                out: &mut out[wanted.start - rows.start..],
                stride: rows.len(),
                lanes: wanted.start - row..wanted.end - row,
            };
            sweep.run::<P::Format>(isa, records, &mut prefetcher, PANELS * count * rest_of_block);
        }
    }
}

/// Keeps a block of one panel.
struct Keeper<'a, 'f, I: Isa, S> {
    to: &'a mut Unpacked<'f, I>,
    slot: usize,
    block: usize,
    prefetcher: &'a mut Prefetcher,
    run_bytes: usize,
    scheme: PhantomData<S>,
}

impl<I: Isa, S: HasScheme> Sink<I> for Keeper<'_, '_, I, S> {
    #[inline(always)]
    fn run<const W: usize>(&mut self, index: usize, codes: [Ints<I>; W], scale: Ints<I>) {
        self.prefetcher.advance(scale.0, self.run_bytes);
        let run = self.block * S::SCHEME.runs() + index;
        let (isa, scale, mut codes) = (scale.0, Scaling::<I, S>::arrange(scale), codes);
        if const { flips::are_used::<I, S>() } {
            let flips = self.to.flips.as_mut().expect("made with the span");
            codes = flips.split::<S, W>(self.slot, run, codes, scale);
        }
        let codes = isa.arrange::<W>(each!(|w| codes[w].1));
        unroll!(W, |w| self.to.codes[run * W + w][self.slot] = codes[w]);
        if S::SCHEME.scaled {
            self.to.run_scales[run][self.slot] = scale;
        }
    }

    #[inline(always)]
    fn mins(&mut self, index: usize, even: Ints<I>, odd: Ints<I>) {
        self.to.min_pairs[index][self.slot] = (even | odd << 16).1;
    }

    #[inline(always)]
    fn finish_with_mins(&mut self, scale: Floats<I>, min_scale: Floats<I>) {
        self.to.scales[self.block][self.slot] = scale.1;
        if const { Scaling::<I, S>::DEFERS_ZERO } {
            for pair in 0..Scaling::<I, S>::MIN_PAIRS {
                let [even, odd] = each!(|k| self.to.run_scales[2 * pair + k][self.slot]);
                self.to.min_pairs[pair][self.slot] = Scaling::<I, S>::zero_pair(scale.0, even, odd);
            }
        }
        if S::SCHEME.mins {
            self.to.min_scales[self.block][self.slot] = min_scale.1;
        }
    }
}
