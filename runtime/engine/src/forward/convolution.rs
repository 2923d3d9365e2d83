//! LFM2's short convolution on the pool, with threads sharing its channels.

use core::ops::Range;

use quernel_base::error::checked;
use quernel_core::ops;
use quernel_core::work::Grid;

use super::workers::Workers;
use crate::model::graph::Convolution;
use crate::sequence::cache::LayerCache;

/// Channels that a thread takes at a time.
const CHANNELS: usize = 256;

/// Caches every position of `batch`, whose B, C and X are the rows of `inputs`, and writes a row to `out`
/// for each of its `wanted` last ones.
pub(super) fn convolve(
    workers: &mut Workers,
    layer: &Convolution,
    cache: &mut LayerCache,
    inputs: &[f32],
    [batch, wanted]: [Range<usize>; 2],
    out: &mut [f32],
) {
    let (cpu, width) = (workers.cpu, layer.input.columns);
    let taps = layer.taps.len() / width;
    let ring = Grid::new(bytemuck::cast_slice_mut::<u8, f32>(&mut cache.bytes), cache.slots, width);
    let outputs = (ring.by_columns(CHANNELS), Grid::new(out, wanted.len(), width).by_columns(CHANNELS));
    let cost = (batch.len() * width * size_of::<f32>()) as u64 * (4 + taps as u64);
    workers.pool.run(cost, &mut workers.scratch, outputs, |_, _, (mut ring, mut out)| {
        let (slots, channels) = (ring.rows(), ring.origin().1..ring.origin().1 + ring.columns());
        for (position, inputs) in batch.clone().zip(inputs.chunks_exact(3 * width)) {
            let [b, c, x] = [0, 1, 2].map(|part| &inputs[part * width..][channels.clone()]);
            let gated = ring.row_mut(position % slots);
            gated.copy_from_slice(b);
            checked(ops::weigh(cpu, gated, 1.0, x));
            let Some(row) = position.checked_sub(wanted.start) else { continue };
            let sums = out.row_mut(row);
            sums.fill(0.0);
            for (tap, weights) in layer.taps.chunks_exact(width).enumerate() {
                if let Some(earlier) = (position + tap + 1).checked_sub(taps) {
                    checked(ops::add_products(
                        cpu,
                        sums,
                        ring.row(earlier % slots),
                        &weights[channels.clone()],
                    ));
                }
            }
            checked(ops::weigh(cpu, sums, 1.0, c));
        }
    });
}
