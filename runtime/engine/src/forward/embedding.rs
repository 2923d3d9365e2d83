//! From tokens to the first rows of a pass.

use core::f32::consts::FRAC_1_SQRT_2;

use quernel_base::error::checked;
use quernel_core::ops;

use super::buffers::Buffers;
use super::products::Input;
use super::residual::layer_norm;
use super::workers::Workers;
use crate::model::graph::{Encoder, Graph, LayerInputs};

/// What a row of the buffers stands for.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub token: u32,
    pub position: usize,
    /// Whether its sequence has LongRoPE's long frequencies.
    pub is_long: bool,
    /// Whether it is in the second text of a pair.
    pub is_second: bool,
}

/// Fills the residual stream, the rotations and the layers' own inputs.
pub(super) fn embed(graph: &Graph, workers: &mut Workers, buffers: &mut Buffers, inputs: &[Row]) {
    let (Buffers { stream, rotations, layer_inputs, .. }, count) = (buffers, inputs.len());
    let (cpu, embedding) = (workers.cpu, graph.embedding.matrix());
    workers.for_each_token(stream, count, graph.width, 8, |scratch, index, row| {
        checked(embedding.decode_row(inputs[index].token as usize, row));
        ops::scale(cpu, row, graph.embedding_scale);
        let Some(Encoder { token_types, positions, norm, .. }) = graph.encoder() else { return };
        let (Row { position, is_second, .. }, term) = (inputs[index], &mut scratch.row[..graph.width]);
        // A model with one type of token has it for both texts.
        let token_type = token_types.as_ref().map(|table| (table, usize::from(is_second && table.rows > 1)));
        for (table, index) in token_type.into_iter().chain(positions.as_ref().map(|table| (table, position)))
        {
            checked(table.matrix().decode_row(index, term));
            checked(ops::add(cpu, row, term));
        }
        layer_norm(cpu, row, norm, graph.epsilon);
    });
    for (rope, rotations) in graph.ropes.iter().zip(rotations) {
        workers.for_each_token(rotations, count, 2 * rope.frequencies.len(), 32, |_, index, row| {
            let Row { position, is_long, .. } = inputs[index];
            let frequencies = rope.long_frequencies.as_ref().filter(|_| is_long).unwrap_or(&rope.frequencies);
            checked(ops::rope_turns(position, frequencies, row));
            if rope.magnitude != 1.0 {
                ops::scale(cpu, row, rope.magnitude);
            }
        });
    }

    let Some(LayerInputs { table, projection, norm }) = &graph.layer_inputs else { return };
    workers.project(Input { values: stream, tokens: count, norm: None }, [projection], [layer_inputs]);
    workers.for_each_token(layer_inputs, count, table.columns, 8, |scratch, index, row| {
        ops::scale(cpu, row, 1.0 / libm::sqrtf(graph.width as f32));
        row.chunks_mut(norm.len()).for_each(|slice| checked(ops::rms_norm(cpu, slice, norm, graph.epsilon)));
        let looked_up = &mut scratch.row[..table.columns];
        checked(table.matrix().decode_row(inputs[index].token as usize, looked_up));
        ops::scale(cpu, looked_up, libm::sqrtf(norm.len() as f32));
        checked(ops::add(cpu, row, looked_up));
        ops::scale(cpu, row, FRAC_1_SQRT_2);
    });
}
