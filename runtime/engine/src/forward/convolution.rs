//! Causal, depthwise convolutions, and LFM2's gated one on the pool, with threads sharing its channels.

use core::ops::Range;

use quernel_base::error::checked;
use quernel_core::work::Grid;
use quernel_core::{Cpu, ops};

use super::results::Results;
use super::workers::Workers;
use crate::model::graph::Convolution;
use crate::sequence::cache::LayerCache;

/// Channels that a thread takes at a time.
const CHANNELS: usize = 256;

/// The latest inputs of a convolution, a row for each position.
pub(super) fn ring_of(cache: &mut LayerCache, width: usize) -> Grid<'_, f32> {
    Grid::new(bytemuck::cast_slice_mut::<u8, f32>(&mut cache.bytes), cache.slots, width)
}

pub(super) fn columns_of(grid: &Grid<'_, f32>) -> Range<usize> {
    grid.origin().1..grid.origin().1 + grid.columns()
}

/// The convolution at `position`, for those of all `width` channels that `ring` has.
pub(super) fn sum_taps(
    cpu: Cpu,
    taps: &[f32],
    width: usize,
    ring: &Grid<'_, f32>,
    position: usize,
    sums: &mut [f32],
) {
    sums.fill(0.0);
    for (tap, weights) in taps.chunks_exact(width).enumerate() {
        if let Some(earlier) = (position + tap + 1).checked_sub(taps.len() / width) {
            checked(ops::add_products(
                cpu,
                sums,
                ring.row(earlier % ring.rows()),
                &weights[columns_of(ring)],
            ));
        }
    }
}

/// Caches every position of `inputs`, which are B, C and X, and writes a row to `out` for each that is wanted.
pub(super) fn convolve(
    workers: &mut Workers,
    layer: &Convolution,
    cache: &mut LayerCache,
    inputs: &Results<'_>,
    out: &mut [f32],
) {
    let (cpu, width, Results { batch, wanted, .. }) = (workers.cpu, layer.input.columns, inputs);
    let outputs = (
        ring_of(cache, width).by_columns(CHANNELS),
        Grid::new(out, wanted.len(), width).by_columns(CHANNELS),
    );
    let cost = (batch.len() * size_of::<f32>()) as u64 * (4 * width + layer.taps.len()) as u64;
    workers.pool.run(cost, &mut workers.scratch, outputs, |_, _, (mut ring, mut out)| {
        let (slots, channels) = (ring.rows(), columns_of(&ring));
        for position in batch.clone() {
            let [b, c, x] = [0, 1, 2].map(|part| &inputs.row(0, position)[part * width..][channels.clone()]);
            let gated = ring.row_mut(position % slots);
            gated.copy_from_slice(b);
            checked(ops::weigh(cpu, gated, 1.0, x));
            let Some(row) = position.checked_sub(wanted.start) else { continue };
            sum_taps(cpu, &layer.taps, width, &ring, position, out.row_mut(row));
            checked(ops::weigh(cpu, out.row_mut(row), 1.0, c));
        }
    });
}
