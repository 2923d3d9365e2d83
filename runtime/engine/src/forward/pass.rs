//! The layers, in order.
//!
//! Every buffer has a row for each token of a step, one segment after another. Products and norms run over all
//! rows at once, and give a row the same bits whatever shares its call. Only the mixers see segments.

use core::ops::Range;

use quernel_base::error::{Error, checked};
use quernel_base::prelude::*;
use quernel_core::ops;

use super::attention::Attend;
use super::buffers::Buffers;
use super::convolution::convolve;
use super::delta_net::Recur;
use super::embedding::{Row, embed};
use super::feed_forward::Feed;
use super::products::Input;
use super::profile::{Profile, Step};
use super::residual::add_residual;
use super::results::Results;
use super::routing::Routes;
use super::workers::{Observer, Workers};
use crate::model::graph::{Decoder, Graph, Layer, LayerInput, Mixer};
use crate::model::{Model, Weights};
use crate::os::buffer::room_for;
use crate::sequence::Sequence;

/// The sequences of a step, by index. It keeps the pass from being compiled again for each caller's type.
pub(crate) trait Sequences {
    fn count(&self) -> usize;

    fn at(&mut self, index: usize) -> &mut Sequence;
}

impl<S: AsMut<Sequence>> Sequences for &mut [S] {
    fn count(&self) -> usize {
        self.len()
    }

    fn at(&mut self, index: usize) -> &mut Sequence {
        self[index].as_mut()
    }
}

/// One sequence's part of a step.
pub(crate) struct Segment {
    pub sequence: usize,
    pub positions: Range<usize>,
    /// How many of the last positions need logits.
    pub wanted: usize,
}

impl Segment {
    fn rows(&self, rows: Rows) -> Range<usize> {
        match rows {
            Rows::All => self.positions.clone(),
            Rows::Wanted => self.positions.end - self.wanted..self.positions.end,
        }
    }
}

/// The tokens that have a row in the buffers.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    All,
    /// Those that need logits.
    Wanted,
}

impl Rows {
    fn count(self, segments: &[Segment]) -> usize {
        segments.iter().map(|segment| segment.rows(self).len()).sum()
    }
}

/// Everything that a forward pass writes, but for the sequences' caches.
pub(crate) struct Pass {
    workers: Workers,
    buffers: Buffers,
    routes: Routes,
    /// The rows of the next call of [`Self::forward`].
    pub inputs: Vec<Row>,
    pub profile: Profile,
}

impl Pass {
    /// For steps of up to `batch` tokens, in sequences of about `capacity`.
    pub fn new(model: &Model, capacity: usize, batch: usize) -> Result<Self, Error> {
        Ok(Self {
            workers: Workers::new(model, batch)?,
            buffers: Buffers::new(model.graph(), capacity, batch)?,
            routes: Routes::new(model.graph(), batch)?,
            inputs: room_for(batch)?,
            profile: Profile::default(),
        })
    }

    pub fn observe(&mut self, observer: Observer) {
        self.workers.observer = Some(observer);
    }

    /// Runs the segments through the layers. Afterwards the residual stream has the rows that need logits.
    pub fn forward(&mut self, graph: &Graph, segments: &[Segment], sequences: &mut dyn Sequences) {
        self.profile.resume();
        embed(graph, &mut self.workers, &mut self.buffers, &self.inputs);
        self.inputs.clear();
        self.profile.ended(Step::Embedding);

        // During prefill, tokens whose logits are not needed stop after the last layer that writes a cache.
        let last_writer = graph.layers.iter().rposition(|layer| layer.mixer.writes_cache());
        let mut rows = Rows::All;
        for (index, layer) in graph.layers.iter().enumerate() {
            let outputs = if Some(index) == last_writer { Rows::Wanted } else { rows };
            self.mix(graph, layer, segments, sequences, [rows, outputs]);
            if outputs != rows {
                self.keep_wanted_rows(graph, segments);
                rows = outputs;
            }
            let tokens = rows.count(segments);
            if tokens == 0 {
                break;
            }
            let Buffers { stream, update, mixed, .. } = &mut self.buffers;
            add_residual(
                &mut self.workers,
                &layer.mixer_output,
                mixed,
                update,
                &mut stream[..tokens * graph.width],
            );
            self.profile.ended(Step::MixerOutput);
            let Self { workers, buffers, routes, profile, .. } = self;
            Feed { graph, workers, buffers, routes, profile, tokens }.run(&layer.feed_forward);
            if let Some(input) = &layer.input {
                self.add_layer_input(graph, input, index, tokens);
            }
            if let Some(scale) = layer.scale {
                ops::scale(self.workers.cpu, &mut self.buffers.stream[..tokens * graph.width], scale);
            }
        }
    }

    /// The rows that [`Self::forward`] left, and perhaps more.
    pub fn stream(&mut self) -> &mut [f32] {
        &mut self.buffers.stream
    }

    /// The product of a matrix and one row.
    pub fn multiply(&mut self, weights: &Weights, values: &[f32]) -> Vec<f32> {
        let mut out = vec![0.0; weights.rows];
        self.workers.project(Input { values, tokens: 1, norm: None }, [weights], [&mut out]);
        out
    }

    /// What the last call of [`Self::logits`] left, and perhaps more.
    pub fn latest_logits(&self) -> &[f32] {
        &self.buffers.logits
    }

    /// The logits of some rows of the stream, which are at most [`LOGIT_ROWS`](super::buffers::LOGIT_ROWS).
    pub fn logits(&mut self, graph: &Graph, rows: Range<usize>) -> &[f32] {
        let Decoder { final_norm, head, logit_cap } = graph.decoder().expect("only a decoder has workspaces");
        let Buffers { stream, logits, .. } = &mut self.buffers;
        let (cpu, head, tokens) = (self.workers.cpu, head.as_ref().unwrap_or(&graph.embedding), rows.len());
        self.profile.resume();
        let input = Input { values: &stream[rows.start * graph.width..], tokens, norm: Some(final_norm) };
        self.workers.project(input, [head], [logits]);
        let logits = &mut logits[..tokens * head.rows];
        if let Some(cap) = *logit_cap {
            ops::soft_cap(cpu, logits, cap);
        }
        self.profile.ended(Step::Head);
        logits
    }

    /// Runs a layer's mixer: caches the `inputs` rows of the stream, and writes the `outputs` to `mixed`.
    fn mix(
        &mut self,
        graph: &Graph,
        layer: &Layer,
        segments: &[Segment],
        sequences: &mut dyn Sequences,
        [inputs, outputs]: [Rows; 2],
    ) {
        let Self { workers, buffers, profile, .. } = self;
        let Buffers { stream, products, mixed, rotations, partial_states, convolved, .. } = buffers;
        let input =
            Input { values: stream, tokens: inputs.count(segments), norm: layer.mixer_norm.as_deref() };
        let [first, second, third, fourth] = products;
        match layer.mixer.products() {
            [q, k, v, gate] => workers.project(input, [q, k, v, gate], [first, second, third, fourth]),
            [q, k, v] => workers.project(input, [q, k, v], [first, second, third]),
            [q, k] => workers.project(input, [q, k], [first, second]),
            only => workers.project(input, [&only[0]], [first]),
        }
        profile.ended(Step::MixerInput);

        let (mut row, mut out_row) = (0, 0);
        for segment in segments.iter().filter(|segment| !segment.rows(inputs).is_empty()) {
            let positions = [inputs, outputs].map(|rows| segment.rows(rows));
            let inputs = &Results::new(products, layer.mixer.products(), row, positions);
            let sequence = sequences.at(segment.sequence);
            let (cache_type, caches) =
                (sequence.cache_type(), &mut sequence.caches.layers[layer.mixer.caches()]);
            let out = &mut mixed[out_row * layer.mixer_output.weights.columns..];
            let (cpu, epsilon) = (workers.cpu, graph.epsilon);
            match &layer.mixer {
                Mixer::Attention(layer) => {
                    let kernel = layer.shape.kernel.with_cache_type(cache_type);
                    let rope = layer.rope.map(|index| {
                        let rope = &graph.ropes[index];
                        (rope, &rotations[index][row * 2 * rope.frequencies.len()..])
                    });
                    Attend { layer, kernel, cpu, epsilon, rope, inputs }.run(
                        workers,
                        &mut caches[0],
                        partial_states,
                        out,
                    );
                }
                Mixer::Convolution(layer) => convolve(workers, layer, &mut caches[0], inputs, out),
                Mixer::DeltaNet(layer) => {
                    let guesses = segment.wanted.saturating_sub(1);
                    Recur { layer, cpu, epsilon, inputs, guesses }.run(workers, caches, convolved, out);
                }
            }
            (row, out_row) = (row + inputs.batch.len(), out_row + inputs.wanted.len());
        }
        profile.ended(if layer.mixer.delta_net().is_some() { Step::DeltaNet } else { Step::Mixer });
    }

    /// Closes the gaps that the other rows leave, in every buffer that lasts from one layer to the next.
    fn keep_wanted_rows(&mut self, graph: &Graph, segments: &[Segment]) {
        let Buffers { stream, layer_inputs, rotations, .. } = &mut self.buffers;
        let table_row = graph.layer_inputs.as_ref().map_or(0, |inputs| inputs.table.columns);
        let rotations = rotations.iter_mut().zip(graph.ropes.iter().map(|rope| 2 * rope.frequencies.len()));
        for (buffer, width) in [(stream, graph.width), (layer_inputs, table_row)].into_iter().chain(rotations)
        {
            let (mut end, mut kept) = (0, 0);
            for segment in segments {
                end += segment.positions.len();
                buffer.copy_within((end - segment.wanted) * width..end * width, kept * width);
                kept += segment.wanted;
            }
        }
    }

    fn add_layer_input(&mut self, graph: &Graph, input: &LayerInput, layer: usize, tokens: usize) {
        let Buffers { stream, update, hidden, layer_inputs, .. } = &mut self.buffers;
        let (cpu, slice) = (self.workers.cpu, input.gate.rows);
        let stream = &mut stream[..tokens * graph.width];
        let slices = &layer_inputs[..];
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
