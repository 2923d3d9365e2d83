//! The buffers of a forward pass, reserved once. Their pages take memory only when they are first used.

use core::ops::{Deref, DerefMut};

use quernel_base::error::Error;
use quernel_base::prelude::*;
use quernel_core::PIECE;

use crate::model::graph::{DeltaNet, Graph, Heads, MOST_PRODUCTS};
use crate::os::buffer::Buffer;

/// The most positions whose logits are computed at once.
pub(crate) const LOGIT_ROWS: usize = 32;
/// Tokens whose queries go over the cache together.
pub(super) const TILE_TOKENS: usize = 16;
/// Up to so many tokens are too few to share among threads, which share the pieces of the cache instead.
pub(super) const SPLIT_TOKENS: usize = 8;

/// Floats that start at a cache line.
pub(super) struct Floats(Buffer);

impl Floats {
    pub fn new(rows: usize, columns: usize) -> Result<Self, Error> {
        Buffer::of_shape(&[rows, columns, size_of::<f32>()]).map(Self)
    }
}

impl Deref for Floats {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Floats {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Each has a row for every token of a step, unless it says otherwise.
pub(super) struct Buffers {
    /// The residual stream.
    pub stream: Floats,
    /// What a layer adds to the stream, where that has a norm.
    pub update: Floats,
    /// The results of a mixer's products: queries, keys and values, or all of its inputs in the first.
    pub products: [Floats; MOST_PRODUCTS],
    /// A delta-net's queries, keys and values, after its convolution.
    pub convolved: Floats,
    /// The result of a mixer.
    pub mixed: Floats,
    /// The inner layer of a feed-forward network, or that of each chosen expert.
    pub hidden: Floats,
    /// A row for each chosen expert.
    pub expert_results: Floats,
    pub shared_gates: Floats,
    pub layer_inputs: Floats,
    /// The cosines and sines of each RoPE.
    pub rotations: Vec<Floats>,
    /// The state of each query in each piece of the cache, where threads split the pieces.
    pub partial_states: Floats,
    /// Up to [`LOGIT_ROWS`] rows.
    pub logits: Floats,
}

/// The largest `size` of any attention layer.
pub(super) fn largest_of_heads(graph: &Graph, size: impl Fn(&Heads) -> usize) -> usize {
    graph.largest(|layer| layer.mixer.heads().map(&size))
}

impl Buffers {
    pub fn new(graph: &Graph, capacity: usize, batch: usize) -> Result<Self, Error> {
        let rows = |columns| Floats::new(batch, columns);
        let product =
            |index: usize| rows(graph.largest(|layer| Some(layer.mixer.products().get(index)?.rows)));
        let hidden = graph.largest(|layer| Some(layer.feed_forward.network()?.up.rows));
        let expert_hidden =
            graph.largest(|layer| layer.feed_forward.mixture().map(|it| it.router.chosen * it.gate.rows));
        let chosen = graph.largest(|layer| Some(layer.feed_forward.mixture()?.router.chosen));
        let states = largest_of_heads(graph, |heads| heads.kv_heads * heads.group * heads.kernel.state_len());
        let slice = graph.layer_inputs.as_ref().map_or(0, |inputs| inputs.norm.len());
        Ok(Self {
            stream: rows(graph.width)?,
            update: rows(graph.width)?,
            products: [product(0)?, product(1)?, product(2)?, product(3)?],
            convolved: rows(graph.largest(|layer| layer.mixer.delta_net().map(DeltaNet::channels)))?,
            mixed: rows(graph.largest(|layer| Some(layer.mixer_output.weights.columns)))?,
            hidden: rows(hidden.max(expert_hidden).max(slice))?,
            expert_results: rows(chosen * graph.width)?,
            shared_gates: rows(1)?,
            layer_inputs: rows(slice * graph.layers.len())?,
            rotations: graph
                .ropes
                .iter()
                .map(|rope| rows(2 * rope.frequencies.len()))
                .collect::<Result<_, _>>()?,
            partial_states: Floats::new(capacity.div_ceil(PIECE) * batch.min(SPLIT_TOKENS), states)?,
            logits: Floats::new(batch.min(LOGIT_ROWS), graph.decoder().map_or(0, |_| graph.embedding.rows))?,
        })
    }
}
