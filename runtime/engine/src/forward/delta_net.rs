//! A gated delta-net on the pool: convolve the queries, keys and values, cross a barrier, run each head.
//!
//! Prefill takes the same steps as decode, one position after another, so both give the same bits.

use core::ops::Range;

use quernel_base::error::checked;
use quernel_core::Cpu;
use quernel_core::ops::{self, DELTA_VALUES, Gate};
use quernel_core::work::{Grid, Phase};

use super::convolution::{columns_of, ring_of, sum_taps};
use super::results::Results;
use super::routing::sigmoid;
use super::workers::{Scratch, Workers};
use crate::model::graph::DeltaNet;
use crate::sequence::cache::{FREE_REWIND, LayerCache};
use crate::sequence::recurrence::{self, Head, Recent, Step, Strip};

/// About so many channels are convolved at a time.
const CHANNELS: usize = 512;
/// A smaller decay counts as zero, before the state is full of subnormal numbers.
const LEAST_DECAY: f32 = 1e-20;

/// One layer's delta-net, for one sequence's tokens.
pub(super) struct Recur<'a> {
    pub layer: &'a DeltaNet,
    pub cpu: Cpu,
    pub epsilon: f32,
    pub inputs: &'a Results<'a>,
    /// How many of the last tokens may be guesses: those after the first whose logits are asked for.
    pub guesses: usize,
}

/// How many positions the copies of a state have seen.
struct Plan {
    /// The checkpoint, before the step and after it.
    checkpoint: Range<usize>,
    /// The recent state before the step, if it is of any use.
    recent: Option<usize>,
    /// The recent state after it. It leaves out the guesses, so that taking them back costs nothing.
    settled: usize,
}

impl Recur<'_> {
    /// Writes a row to `out` for each wanted position. `convolved` is room for a row for each position.
    pub fn run(
        &self,
        workers: &mut Workers,
        caches: &mut [LayerCache],
        convolved: &mut [f32],
        out: &mut [f32],
    ) {
        let [ring, LayerCache { bytes, recent: Some(recent), .. }] = caches else {
            unreachable!("a delta-net has a convolution's cache and a recurrence's")
        };
        let (shape, channels, tokens) = (self.layer.shape, self.layer.channels(), self.inputs.batch.len());
        let (checkpoint, heads) = recurrence::open(bytes);
        let plan = self.plan(*checkpoint, recent);
        (*checkpoint, recent.position) = (plan.checkpoint.end, plan.settled);

        let first = [ring_of(ring, channels), Grid::new(convolved, tokens, channels)];
        let first = first.map(|grid| grid.by_columns(shape.size)).with_grain(CHANNELS / shape.size);
        let second = [
            Grid::new(heads, shape.heads, recurrence::head_len(shape)).by_rows(1),
            Grid::new(bytemuck::cast_slice_mut(&mut recent.states), shape.heads, shape.state_len())
                .by_rows(1),
            Grid::new(out, self.inputs.wanted.len(), shape.heads * shape.size).by_columns(shape.size),
        ];
        workers.pool.fused(
            shape.state_bytes() * (1 + tokens as u64),
            &mut workers.scratch,
            first,
            |scratch, _, [ring, out]| self.convolve(scratch, ring, out),
            second,
            |scratch, [_, convolved], heads, [mut caches, mut states, mut out]| {
                for (index, head) in heads.enumerate() {
                    let out = out.reborrow().view(.., index * shape.size..(index + 1) * shape.size);
                    let (mut cache, state) = (Head::new(shape, caches.row_mut(index)), states.row_mut(index));
                    self.catch_up(&plan, &mut cache, state);
                    self.run_head(scratch, &plan, (head, cache, state), convolved, out);
                }
            },
        );
    }

    fn plan(&self, checkpoint: usize, recent: &Recent) -> Plan {
        let Range { start, end } = self.inputs.batch;
        let checkpoint = if start == 0 { 0 } else { checkpoint };
        Plan {
            checkpoint: checkpoint..recurrence::checkpoint_for(end, checkpoint),
            recent: Some(recent.position).filter(|position| (checkpoint.max(1)..=start).contains(position)),
            // So many are more likely a text that is being scored.
            settled: if self.guesses < FREE_REWIND { end - self.guesses } else { end },
        }
    }

    /// Convolution, SiLU and, for queries and keys, the L2 norm, for some heads' channels.
    fn convolve(&self, scratch: &mut Scratch, mut ring: Grid<'_, f32>, mut out: Grid<'_, f32>) {
        let (cpu, layer, size) = (self.cpu, self.layer, self.layer.shape.size);
        let (slots, channels) = (ring.rows(), columns_of(&ring));
        let sums = &mut scratch.row[..channels.len()];
        // The L2 norm is the RMS norm over the root of the size. Queries are divided by that root once more.
        let (epsilon, root) = (self.epsilon / size as f32, libm::sqrtf(size as f32));
        for (position, out) in self.inputs.batch.clone().zip(out.rows_mut()) {
            ring.row_mut(position % slots).copy_from_slice(&self.inputs.row(0, position)[channels.clone()]);
            sum_taps(cpu, &layer.taps, layer.channels(), &ring, position, sums);
            out.copy_from_slice(sums);
            checked(ops::gate(cpu, Gate::Sigmoid, out, sums));
            for (head, values) in (channels.start / size..2 * layer.key_heads).zip(out.chunks_exact_mut(size))
            {
                let divisor = if head < layer.key_heads { size as f32 } else { root };
                ops::scale(cpu, values, ops::inverse_rms(cpu, values, epsilon) / divisor);
            }
        }
    }

    /// Brings `state` to the start of the batch, and the checkpoint as far as the ring alone can.
    fn catch_up(&self, plan: &Plan, cache: &mut Head<'_>, state: &mut [f32]) {
        let start = self.inputs.batch.start;
        if start == 0 {
            cache.checkpoint.fill(0.0);
        }
        if plan.recent.is_none() {
            state.copy_from_slice(cache.checkpoint);
        }
        cache.ring.replay(self.cpu, state, plan.recent.unwrap_or(plan.checkpoint.start)..start);
        if plan.checkpoint.end <= start {
            cache.ring.replay(self.cpu, cache.checkpoint, plan.checkpoint.clone());
        }
    }

    fn decay_and_rate(&self, head: usize, position: usize) -> [f32; 2] {
        let [alpha, beta] =
            [self.layer.alpha, self.layer.beta].map(|it| self.inputs.head(it, position, head, 1)[0]);
        let x = alpha + self.layer.alpha_bias[head];
        let softplus = if x > 20.0 { x } else { libm::log1pf(libm::expf(x)) };
        let exponent = self.layer.decay_scale[head] * softplus;
        let decay = if x.is_finite() && exponent.is_finite() { libm::expf(exponent) } else { f32::NAN };
        [if decay < LEAST_DECAY { 0.0 } else { decay }, sigmoid(beta)]
    }

    fn run_head(
        &self,
        scratch: &mut Scratch,
        plan: &Plan,
        (head, mut cache, state): (usize, Head<'_>, &mut [f32]),
        convolved: &[f32],
        mut out: Grid<'_, f32>,
    ) {
        let (cpu, layer, Results { batch, wanted, .. }) = (self.cpu, self.layer, self.inputs);
        let (shape, size) = (layer.shape, layer.shape.size);
        let rates = &mut scratch.tiles[0].as_chunks_mut().0[..batch.len()];
        batch
            .clone()
            .zip(&mut *rates)
            .for_each(|(position, rates)| *rates = self.decay_and_rate(head, position));
        let query_and_step = |position: usize| {
            let row = &convolved[(position - batch.start) * layer.channels()..];
            let (key_head, values) = (head % layer.key_heads, 2 * layer.key_heads);
            let [query, key, value] =
                [key_head, layer.key_heads + key_head, values + head].map(|head| &row[head * size..][..size]);
            (query, Step { key, value, decay_and_rate: rates[position - batch.start] })
        };

        // A strip at a time, so that it stays in the cache for the whole batch.
        let recorded = plan.checkpoint.end.max(batch.start);
        let strips = recurrence::strips(shape, state).zip(recurrence::strips(shape, cache.checkpoint));
        for (index, (strip, checkpoint)) in strips.enumerate() {
            let columns = index * DELTA_VALUES..size.min((index + 1) * DELTA_VALUES);
            let mut advance = |strip: &mut Strip, positions: Range<usize>| {
                for position in positions {
                    let (query, step) = query_and_step(position);
                    let recalled = step.take(cpu, strip, index, query);
                    if let Some(row) = position.checked_sub(wanted.start) {
                        out.row_mut(row)[columns.clone()].copy_from_slice(&recalled[..columns.len()]);
                    }
                }
            };
            if recorded > batch.start {
                advance(strip, batch.start..recorded);
                checkpoint.copy_from_slice(strip);
            }
            advance(strip, recorded..plan.settled);
            if plan.settled < batch.end {
                let copy = &mut scratch.row.as_chunks_mut().0[..size];
                copy.copy_from_slice(strip);
                advance(copy, plan.settled..batch.end);
            }
        }
        (recorded..batch.end).for_each(|position| cache.ring.record(position, query_and_step(position).1));

        let normed = &mut scratch.row[..size];
        for (position, out) in wanted.clone().zip(out.rows_mut()) {
            normed.copy_from_slice(out);
            checked(ops::rms_norm(cpu, normed, &layer.norm, self.epsilon));
            out.copy_from_slice(self.inputs.head(layer.gate, position, head, size));
            checked(ops::gate(cpu, Gate::Silu, out, normed));
        }
    }
}
