//! The forward pass, for every architecture.

use std::f32::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use quernel_core::ops;

use super::attention::Attend;
use super::buffers::Buffers;
use super::convolution::convolve;
use super::memory::Memories;
use super::products::Input;
use super::profile::{Profile, Step};
use super::workers::Workers;
use crate::error::checked;
use crate::model::graph::{Attention, Graph, Layer, LayerInput, LayerInputs, Mixer, Residual};

/// Everything that a forward pass writes.
pub(super) struct Engine {
    pub workers: Workers,
    pub buffers: Buffers,
    pub memories: Memories,
    pub profile: Profile,
}

/// The positions of a batch, and the last ones of those that a step works on.
#[derive(Clone)]
struct Positions {
    batch: Range<usize>,
    active: Range<usize>,
}

impl Positions {
    /// The active rows of a buffer that has a row of `width` for each position of the batch.
    fn rows(&self, width: usize) -> Range<usize> {
        (self.active.start - self.batch.start) * width..self.batch.len() * width
    }
}

impl Engine {
    /// Runs a batch through the layers. Afterwards the stream has the final rows of its last `wanted` tokens.
    pub fn forward(&mut self, graph: &Graph, tokens: &[u32], wanted: usize) {
        let batch = self.memories.len()..self.memories.len() + tokens.len();
        let mut at = Positions { batch: batch.clone(), active: batch.clone() };
        self.profile.resume();
        self.embed(graph, tokens, batch.start);
        self.profile.ended(Step::Embedding);

        // Once the last layer with a memory has seen a token, only its logits could need more work.
        let last_memory = graph.layers.iter().rposition(|layer| layer.mixer.remembers());
        for (index, layer) in graph.layers.iter().enumerate() {
            let inputs = at.clone();
            if Some(index) == last_memory {
                at.active.start = batch.end - wanted;
            }
            self.mix(graph, layer, &inputs, at.active.clone());
            if at.active.is_empty() {
                break;
            }
            self.feed_forward(graph, layer, &at);
            if let Some(input) = &layer.input {
                self.add_layer_input(graph, input, index, &at);
            }
            if let Some(scale) = layer.scale {
                ops::scale(self.workers.cpu, &mut self.buffers.stream[at.rows(graph.width)], scale);
            }
        }
        self.memories.advance(tokens.len());
    }

    /// The logits of some rows of the stream, which are at most [`LOGIT_ROWS`](super::buffers::LOGIT_ROWS).
    pub fn logits(&mut self, graph: &Graph, rows: Range<usize>) -> &[f32] {
        let Buffers { stream, logits, .. } = &mut self.buffers;
        let (cpu, head, tokens) = (self.workers.cpu, graph.head(), rows.len());
        self.profile.resume();
        let input =
            Input { values: &stream[rows.start * graph.width..], tokens, norm: Some(&graph.final_norm) };
        self.workers.project(input, [head], [logits]);
        let logits = &mut logits[..tokens * head.rows];
        if let Some(cap) = graph.logit_cap {
            ops::soft_cap(cpu, logits, cap);
        }
        self.profile.ended(Step::Head);
        logits
    }

    fn embed(&mut self, graph: &Graph, tokens: &[u32], start: usize) {
        let (workers, Buffers { stream, turns, layer_inputs, .. }) = (&mut self.workers, &mut self.buffers);
        let (cpu, count, embedding) = (workers.cpu, tokens.len(), graph.embedding.matrix());
        workers.for_each_token(stream, count, graph.width, 8, |_, index, row| {
            checked(embedding.decode_row(tokens[index] as usize, row));
            ops::scale(cpu, row, graph.embedding_scale);
        });
        for (rope, turns) in graph.ropes.iter().zip(turns) {
            workers.for_each_token(turns, count, 2 * rope.frequencies.len(), 32, |_, index, row| {
                checked(ops::rope_turns(start + index, &rope.frequencies, row));
            });
        }

        let Some(LayerInputs { table, projection, norm }) = &graph.layer_inputs else { return };
        workers.project(Input { values: stream, tokens: count, norm: None }, [projection], [layer_inputs]);
        workers.for_each_token(layer_inputs, count, table.columns, 8, |scratch, index, row| {
            ops::scale(cpu, row, 1.0 / libm::sqrtf(graph.width as f32));
            row.chunks_mut(norm.len())
                .for_each(|slice| checked(ops::rms_norm(cpu, slice, norm, graph.epsilon)));
            let looked_up = &mut scratch.row[..table.columns];
            checked(table.matrix().decode_row(tokens[index] as usize, looked_up));
            ops::scale(cpu, looked_up, libm::sqrtf(norm.len() as f32));
            checked(ops::add(cpu, row, looked_up));
            ops::scale(cpu, row, FRAC_1_SQRT_2);
        });
    }

    /// Attention or a convolution: remembers the active positions, and updates the stream at the `wanted` ones.
    fn mix(&mut self, graph: &Graph, layer: &Layer, at: &Positions, wanted: Range<usize>) {
        let Self { workers, buffers, memories, profile } = self;
        let Buffers { stream, update, queries, keys, values, mixed, turns, partial_states, .. } = buffers;
        let (tokens, batch) = (at.active.len(), at.active.clone());
        let input = Input { values: &stream[at.rows(graph.width)], tokens, norm: Some(&layer.mixer_norm) };
        match &layer.mixer {
            Mixer::Attention(layer @ Attention { query, key, value, .. }) => {
                match (&query.weights, key, value) {
                    (q, Some(k), Some(v)) => {
                        workers.project(input, [q, &k.weights, &v.weights], [queries, keys, values])
                    }
                    (q, Some(k), None) => workers.project(input, [q, &k.weights], [queries, keys]),
                    (q, None, _) => workers.project(input, [q], [queries]),
                }
                profile.ended(Step::MixerInput);
                let (cpu, epsilon, rope) = (workers.cpu, graph.epsilon, &graph.ropes[layer.rope]);
                let (pairing, turns) =
                    (rope.pairing, &turns[layer.rope][at.rows(2 * rope.frequencies.len())]);
                let wanted = wanted.clone();
                let attend =
                    Attend { layer, cpu, epsilon, pairing, batch, wanted, turns, queries, keys, values };
                attend.run(workers, &mut memories.stores[layer.memory], partial_states, mixed);
            }
            Mixer::Convolution(layer) => {
                workers.project(input, [&layer.input], [queries]);
                profile.ended(Step::MixerInput);
                convolve(
                    workers,
                    layer,
                    &mut memories.stores[layer.memory],
                    queries,
                    [batch, wanted.clone()],
                    mixed,
                );
            }
        }
        profile.ended(Step::Mixer);
        if !wanted.is_empty() {
            let rows = Positions { active: wanted, ..at.clone() }.rows(graph.width);
            add_residual(workers, &layer.mixer_output, mixed, update, &mut stream[rows]);
            profile.ended(Step::MixerOutput);
        }
    }

    fn feed_forward(&mut self, graph: &Graph, layer: &Layer, at: &Positions) {
        let Buffers { stream, update, hidden, .. } = &mut self.buffers;
        let stream = &mut stream[at.rows(graph.width)];
        let input = Input { values: stream, tokens: at.active.len(), norm: Some(&layer.feed_forward_norm) };
        self.workers.gated(input, graph.gate, [&layer.gate, &layer.up], hidden);
        self.profile.ended(Step::GateAndUp);
        add_residual(&mut self.workers, &layer.down, hidden, update, stream);
        self.profile.ended(Step::Down);
    }

    fn add_layer_input(&mut self, graph: &Graph, input: &LayerInput, layer: usize, at: &Positions) {
        let Buffers { stream, update, hidden, layer_inputs, .. } = &mut self.buffers;
        let (cpu, tokens, slice) = (self.workers.cpu, at.active.len(), input.gate.rows);
        let stream = &mut stream[at.rows(graph.width)];
        let slices = &layer_inputs[at.rows(slice * graph.layers.len())];
        self.workers.project(Input { values: stream, tokens, norm: None }, [&input.gate], [hidden]);
        self.workers.for_each_token(hidden, tokens, slice, 2, |_, token, row| {
            checked(ops::gate(
                cpu,
                graph.gate,
                row,
                &slices[(token * graph.layers.len() + layer) * slice..][..slice],
            ));
        });
        add_residual(&mut self.workers, &input.output, hidden, update, stream);
        self.profile.ended(Step::LayerInput);
    }
}

/// Adds to each row of `stream` the product of `residual` and that row of `values`.
fn add_residual(
    workers: &mut Workers,
    residual: &Residual,
    values: &[f32],
    update: &mut [f32],
    stream: &mut [f32],
) {
    let (cpu, epsilon, width) = (workers.cpu, workers.epsilon, residual.weights.rows);
    let input = Input { values, tokens: stream.len() / width, norm: None };
    let Some(norm) = &residual.norm else { return workers.accumulate(input, &residual.weights, stream) };
    workers.project(input, [&residual.weights], [update]);
    workers.for_each_token(stream, input.tokens, width, 3, |scratch, token, row| {
        let normed = &mut scratch.row[..width];
        normed.copy_from_slice(&update[token * width..][..width]);
        checked(ops::rms_norm(cpu, normed, norm, epsilon));
        checked(ops::add(cpu, row, normed));
    });
}
