//! Adding a layer's results to the residual stream, with the norms around that.

use quernel_base::error::checked;
use quernel_core::{Cpu, ops};

use super::products::Input;
use super::workers::Workers;
use crate::model::graph::{LayerNorm, Residual};

/// Adds to each row of `stream` the product of `residual` and that row of `values`.
pub(super) fn add_residual(
    workers: &mut Workers,
    residual: &Residual,
    values: &[f32],
    update: &mut [f32],
    stream: &mut [f32],
) {
    let (cpu, epsilon, width) = (workers.cpu, workers.epsilon, residual.weights.rows);
    let input = Input { values, tokens: stream.len() / width, norm: None };
    if let Some(norm) = &residual.norm {
        workers.project(input, [&residual.weights], [update]);
        workers.for_each_token(stream, input.tokens, width, 3, |scratch, token, row| {
            let normed = &mut scratch.row[..width];
            normed.copy_from_slice(&update[token * width..][..width]);
            checked(ops::rms_norm(cpu, normed, norm, epsilon));
            checked(ops::add(cpu, row, normed));
        });
    } else {
        workers.accumulate(input, &residual.weights, stream);
    }
    if let Some(norm) = &residual.stream_norm {
        workers
            .for_each_token(stream, input.tokens, width, 4, |_, _, row| layer_norm(cpu, row, norm, epsilon));
    }
}

pub(super) fn layer_norm(cpu: Cpu, row: &mut [f32], norm: &LayerNorm, epsilon: f32) {
    ops::center(cpu, row);
    checked(ops::rms_norm(cpu, row, &norm.weights, epsilon));
    checked(ops::add(cpu, row, &norm.bias));
}
