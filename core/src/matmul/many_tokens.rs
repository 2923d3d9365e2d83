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

use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::Zeroable;

use super::sums::{BlockSums, Inputs, Scaling, Tile};
use super::{Panel, Prefetcher, Product, Stored};
use crate::SPAN;
use crate::activation::Record;
use crate::format::unpack::{HasScheme, Sink};
use crate::isa::{Floats, Ints, Isa, MAX_LANES, Vectors, enter};
use crate::unroll::{each, unroll};

/// Panels that are multiplied together, so that each activation loaded is used twice.
const PANELS: usize = 2;

/// One span of [`PANELS`] panels.
struct Unpacked<I: Isa> {
    codes: [[I::I; PANELS]; SPAN / 4],
    run_scales: [[I::I; PANELS]; SPAN / 16],
    min_pairs: [[I::I; PANELS]; SPAN / 32],
    scales: [[I::F; PANELS]; SPAN / 32],
    min_scales: [[I::F; PANELS]; SPAN / 32],
}

#[inline(always)]
pub(super) fn multiply<'a, I: Isa, P: Panel<'a, I>>(
    isa: I,
    Product { matrix, rows, input, out }: Product<'a, P::Matrix>,
) {
    let width = P::Format::SCHEME.width;
    let (blocks, per_span) = (matrix.columns() / width, SPAN / width);
    let records: &[Record] = bytemuck::cast_slice(input.spans);
    let mut unpacked = Unpacked::<I> {
        codes: Zeroable::zeroed(),
        run_scales: Zeroable::zeroed(),
        min_pairs: Zeroable::zeroed(),
        scales: Zeroable::zeroed(),
        min_scales: Zeroable::zeroed(),
    };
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
                is_first_span: span == 0,
                out: &mut out[wanted.start - rows.start..],
                stride: rows.len(),
                lanes: wanted.start - row..wanted.end - row,
            };
            sweep.run::<P::Format>(isa, records, &mut prefetcher, PANELS * count * rest_of_block);
        }
    }
}

/// Keeps a block of one panel.
struct Keeper<'a, I: Isa, S> {
    to: &'a mut Unpacked<I>,
    slot: usize,
    block: usize,
    prefetcher: &'a mut Prefetcher,
    run_bytes: usize,
    scheme: PhantomData<S>,
}

impl<I: Isa, S: HasScheme> Sink<I> for Keeper<'_, I, S> {
    #[inline(always)]
    fn run<const W: usize>(&mut self, index: usize, codes: [Ints<I>; W], scale: Ints<I>) {
        self.prefetcher.advance(scale.0, self.run_bytes);
        let run = self.block * S::SCHEME.runs() + index;
        let codes = scale.0.arrange::<W>(each!(|w| codes[w].1));
        unroll!(W, |w| self.to.codes[run * W + w][self.slot] = codes[w]);
        if S::SCHEME.scaled {
            self.to.run_scales[run][self.slot] = Scaling::<I, S>::arrange(scale);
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

/// Adds the product of an unpacked span and each token to that token's totals.
struct Sweep<'a, I: Isa> {
    unpacked: &'a Unpacked<I>,
    blocks: usize,
    is_first_span: bool,
    /// Starts at the first token's total for the first of `lanes`.
    out: &'a mut [f32],
    stride: usize,
    /// The lanes of the panels whose rows are wanted.
    lanes: Range<usize>,
}

impl<I: Isa> Sweep<'_, I> {
    /// Also asks for `upcoming` bytes of weights, a few at a time. Both layouts share this function.
    #[inline(always)]
    fn run<S: HasScheme>(
        &mut self,
        isa: I,
        records: &[Record],
        prefetcher: &mut Prefetcher,
        upcoming: usize,
    ) {
        enter!(isa, {
            let share = upcoming.div_ceil(records.len().div_ceil(4));
            let (mut token, mut upcoming) = (0, upcoming);
            while token < records.len() {
                prefetcher.advance(isa, share.min(upcoming));
                upcoming = upcoming.saturating_sub(share);
                let rest = &records[token..];
                token += if let Some(records) = rest.first_chunk() {
                    self.tile::<S, 4>(isa, token, records)
                } else if let Some(records) = rest.first_chunk() {
                    self.tile::<S, 2>(isa, token, records)
                } else {
                    self.tile::<S, 1>(isa, token, core::array::from_ref(&rest[0]))
                };
            }
        });
    }

    /// Does the `T` tokens from `first`, and returns `T`.
    #[inline(always)]
    fn tile<S: HasScheme, const T: usize>(&mut self, isa: I, first: usize, records: &[Record; T]) -> usize {
        let (scheme, unpacked) = (S::SCHEME, self.unpacked);
        let mut totals: Tile<I, PANELS, T> = [[isa.floats(0.0); PANELS]; T];
        if !self.is_first_span {
            totals = each!(|t| self.load(isa, first + t));
        }
        for block in 0..self.blocks.min(SPAN / scheme.width) {
            let (mut sums, inputs) = (BlockSums::<I, S, PANELS, T>::new(isa), Inputs { records, block });
            for index in 0..scheme.runs() {
                let run = block * scheme.runs() + index;
                if const { S::SCHEME.run == 16 } {
                    sums.add_run::<4>(
                        inputs,
                        index,
                        &unpacked.codes.as_chunks().0[run],
                        &unpacked.run_scales[run],
                    );
                } else {
                    sums.add_run::<8>(
                        inputs,
                        index,
                        &unpacked.codes.as_chunks().0[run],
                        &unpacked.run_scales[run],
                    );
                }
            }
            for index in 0..Scaling::<I, S>::MIN_PAIRS {
                sums.add_mins(inputs, index, &unpacked.min_pairs[index]);
            }
            sums.finish(inputs, &unpacked.scales[block], &unpacked.min_scales[block], &mut totals);
        }
        unroll!(T, |t| self.store(first + t, totals[t]));
        T
    }

    #[inline(always)]
    fn load(&self, isa: I, token: usize) -> [Floats<I>; PANELS] {
        let mut from = &self.out[token * self.stride..][..self.lanes.len()];
        let padded;
        if from.len() != PANELS * I::LANES {
            padded = pad(from, self.lanes.start);
            from = &padded;
        }
        each!(|k| isa.load(&from[k * I::LANES..]))
    }

    #[inline(always)]
    fn store(&mut self, token: usize, totals: [Floats<I>; PANELS]) {
        let to = &mut self.out[token * self.stride..][..self.lanes.len()];
        if to.len() == PANELS * I::LANES {
            unroll!(PANELS, |k| totals[k].store(&mut to[k * I::LANES..]));
        } else {
            let mut padded = [0.0; PANELS * MAX_LANES];
            unroll!(PANELS, |k| totals[k].store(&mut padded[k * I::LANES..]));
            unpad(&padded, self.lanes.start, to);
        }
    }
}

#[cold]
fn pad(values: &[f32], at: usize) -> [f32; PANELS * MAX_LANES] {
    let mut padded = [0.0; PANELS * MAX_LANES];
    padded[at..][..values.len()].copy_from_slice(values);
    padded
}

#[cold]
fn unpad(padded: &[f32], at: usize, values: &mut [f32]) {
    values.copy_from_slice(&padded[at..][..values.len()]);
}
