//! The inner loops of [`many_tokens`](super::many_tokens): every token against one unpacked span, a tile at a time.

use core::ops::Range;

use super::flips::{self, Flips};
use super::sums::{BlockSums, Inputs};
use super::{PANELS, Prefetcher};
use crate::SPAN;
use crate::activation::Record;
use crate::format::unpack::HasScheme;
use crate::isa::{Floats, Isa, MAX_LANES, Vectors, enter};
use crate::unroll::{each, unroll};

/// Tokens that are multiplied together.
const TOKENS: usize = 4;

/// One span of [`PANELS`] panels.
pub(super) struct Unpacked<'a, I: Isa> {
    /// Apart, so that only the kernels that use them have them on their stack.
    pub(super) flips: Option<&'a mut Flips<I>>,
    pub(super) codes: [[I::I; PANELS]; SPAN / 4],
    pub(super) run_scales: [[I::I; PANELS]; SPAN / 16],
    pub(super) min_pairs: [[I::I; PANELS]; SPAN / 32],
    pub(super) scales: [[I::F; PANELS]; SPAN / 32],
    pub(super) min_scales: [[I::F; PANELS]; SPAN / 32],
}

/// Adds the product of an unpacked span and each token to that token's totals.
pub(super) struct Sweep<'a, I: Isa> {
    pub(super) unpacked: &'a Unpacked<'a, I>,
    pub(super) blocks: usize,
    /// Starts at the first token's total for the first of `lanes`.
    pub(super) out: &'a mut [f32],
    pub(super) stride: usize,
    /// The lanes of the panels whose rows are wanted.
    pub(super) lanes: Range<usize>,
}

impl<I: Isa> Sweep<'_, I> {
    /// Also asks for `upcoming` bytes of weights, a few at a time. Both layouts share this function.
    #[inline(always)]
    pub(super) fn run<S: HasScheme>(
        &mut self,
        isa: I,
        records: &[Record],
        prefetcher: &mut Prefetcher,
        upcoming: usize,
    ) {
        enter!(isa, {
            let share = upcoming.div_ceil(records.len().div_ceil(TOKENS));
            // Copies, which the compiler can keep in registers.
            let (mut ahead, mut upcoming) = (*prefetcher, upcoming);
            let mut padded = [0.0; TOKENS * PANELS * MAX_LANES];
            let (unpacked, blocks, stride, lanes) =
                (self.unpacked, self.blocks, self.stride, self.lanes.clone());
            let (mut rest, mut out) = (records, &mut *self.out);
            while !rest.is_empty() {
                ahead.advance(isa, share.min(upcoming));
                upcoming = upcoming.saturating_sub(share);
                let is_ragged = lanes.len() != PANELS * I::LANES;
                let totals = if is_ragged {
                    pad(out, stride, &lanes, &mut padded);
                    Totals { values: &mut padded, stride: PANELS * MAX_LANES }
                } else {
                    Totals { values: out, stride }
                };
                let done = if let Some(records) = rest.first_chunk() {
                    unpacked.tile::<S, TOKENS>(isa, blocks, records, totals)
                } else if let Some(records) = rest.first_chunk() {
                    unpacked.tile::<S, 2>(isa, blocks, records, totals)
                } else {
                    unpacked.tile::<S, 1>(isa, blocks, core::array::from_ref(&rest[0]), totals)
                };
                if is_ragged {
                    unpad(&padded, &lanes, out, stride);
                }
                let next = out.len().min(done * stride);
                (rest, out) = (&rest[done..], &mut out[next..]);
            }
            *prefetcher = ahead;
        });
    }
}

/// The totals of a tile: a value for each lane of the panels, and so far from one token's to the next one's.
struct Totals<'a> {
    values: &'a mut [f32],
    stride: usize,
}

impl Totals<'_> {
    #[inline(always)]
    fn load<I: Isa>(&self, isa: I, token: usize) -> [Floats<I>; PANELS] {
        let from = &self.values[token * self.stride..][..PANELS * I::LANES];
        each!(|k| isa.load(&from[k * I::LANES..]))
    }

    #[inline(always)]
    fn store<I: Isa>(&mut self, token: usize, totals: [Floats<I>; PANELS]) {
        let to = &mut self.values[token * self.stride..][..PANELS * I::LANES];
        unroll!(PANELS, |k| totals[k].store(&mut to[k * I::LANES..]));
    }
}

impl<I: Isa> Unpacked<'_, I> {
    /// Adds the product of the first `blocks` and `T` tokens to their totals, and returns `T`.
    #[inline(always)]
    fn tile<S: HasScheme, const T: usize>(
        &self,
        isa: I,
        blocks: usize,
        records: &[Record; T],
        mut totals: Totals<'_>,
    ) -> usize {
        // Registers are spent on the totals only if there are enough, and several blocks to add.
        let holds_totals = const { I::ROOMY && S::SCHEME.width < SPAN };
        let mut held = [[isa.floats(0.0); PANELS]; T];
        if holds_totals {
            held = each!(|t| totals.load(isa, t));
        }
        for block in 0..if S::SCHEME.width == SPAN { 1 } else { blocks.min(SPAN / S::SCHEME.width) } {
            let inputs = Inputs { records, block };
            let sums = self.sums::<S, T>(isa, inputs);
            unroll!(T, |t| {
                let values =
                    sums.finish(inputs, t, &self.min_pairs, &self.scales[block], &self.min_scales[block]);
                let before = if holds_totals { held[t] } else { totals.load(isa, t) };
                held[t] = each!(|k| before[k] + values[k]);
                if !holds_totals {
                    totals.store(t, held[t]);
                }
            });
        }
        if holds_totals {
            unroll!(T, |t| totals.store(t, held[t]));
        }
        T
    }

    #[inline(always)]
    fn sums<S: HasScheme, const T: usize>(
        &self,
        isa: I,
        inputs: Inputs<'_, T>,
    ) -> BlockSums<I, S, PANELS, T> {
        let (mut sums, first) = (BlockSums::new(isa), inputs.block * S::SCHEME.runs());
        if const { flips::are_used::<I, S>() } {
            let flips = self.flips.as_deref().expect("made with the span");
            sums = BlockSums::starting_at(isa, flips.starts[inputs.block]);
            for index in 0..S::SCHEME.runs() {
                let run = first + index;
                let parts = [&self.codes.as_chunks().0[run], &flips.masks.as_chunks().0[run]];
                sums.add_flipped_run::<8>(inputs, index, parts, &self.run_scales[run]);
            }
            return sums;
        }
        for index in 0..S::SCHEME.runs() {
            let run = first + index;
            if const { S::SCHEME.run == 16 } {
                sums.add_run::<4>(inputs, index, &self.codes.as_chunks().0[run], &self.run_scales[run]);
            } else {
                sums.add_run::<8>(inputs, index, &self.codes.as_chunks().0[run], &self.run_scales[run]);
            }
        }
        sums
    }
}

/// Copies the totals of a tile whose panels are not wanted whole to their `lanes` of `padded`.
#[cold]
fn pad(out: &[f32], stride: usize, lanes: &Range<usize>, padded: &mut [f32]) {
    for (padded, out) in padded.chunks_mut(PANELS * MAX_LANES).zip(out.chunks(stride)) {
        padded[lanes.clone()].copy_from_slice(&out[..lanes.len()]);
    }
}

#[cold]
fn unpad(padded: &[f32], lanes: &Range<usize>, out: &mut [f32], stride: usize) {
    for (padded, out) in padded.chunks(PANELS * MAX_LANES).zip(out.chunks_mut(stride)) {
        out[..lanes.len()].copy_from_slice(&padded[lanes.clone()]);
    }
}
