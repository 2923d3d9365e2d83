//! A model as data: what each layer computes, and with which weights.

mod cache;
mod feed_forward;
mod mixer;

use quernel_base::prelude::*;
use quernel_core::CacheType;
use quernel_core::ops::{Gate, Pairing};

pub(crate) use self::cache::{CacheShape, Recurrence};
pub(crate) use self::feed_forward::{
    FeedForward, LayerNorm, Mixture, Network, Residual, Router, Scoring, Stack,
};
pub(crate) use self::mixer::{
    Attention, Convolution, DeltaNet, Heads, MOST_PRODUCTS, Mixer, OutputGate, Part, Projection, Sharpening,
};
use super::weights::Weights;

pub(crate) struct Graph {
    pub width: usize,
    pub epsilon: f32,
    pub gate: Gate,
    pub embedding: Weights,
    pub embedding_scale: f32,
    pub layer_inputs: Option<LayerInputs>,
    pub ropes: Vec<Rope>,
    /// With LongRoPE, the largest context that has the short frequencies.
    pub longest_short_context: Option<usize>,
    /// What the layers keep of earlier tokens, in the order of the layers that write them. The KV caches
    /// are f16 here, and each sequence chooses its own type.
    pub caches: Vec<CacheShape>,
    pub layers: Vec<Layer>,
    pub ends: Ends,
}

/// What comes before the layers and after them, beside the embedding.
#[expect(clippy::large_enum_variant, reason = "a model has only one")]
pub(crate) enum Ends {
    Decoder(Decoder),
    Encoder(Encoder),
}

pub(crate) struct Decoder {
    pub final_norm: Vec<f32>,
    /// Absent where the embedding is the head.
    pub head: Option<Weights>,
    pub logit_cap: Option<f32>,
}

pub(crate) struct Encoder {
    /// Rows to add to the embedding: one for the first text of a pair, and perhaps one for the second.
    pub token_types: Option<Weights>,
    /// Likewise, one for each position.
    pub positions: Option<Weights>,
    /// Applied to that sum.
    pub norm: LayerNorm,
    /// A cross-encoder's score is the product of this and the first token's row.
    pub classifier: Option<Weights>,
    /// That row is first multiplied by this, and goes through tanh.
    pub pooler: Option<Weights>,
}

pub(crate) struct Layer {
    pub mixer_norm: Option<Vec<f32>>,
    pub mixer: Mixer,
    pub mixer_output: Residual,
    pub feed_forward: FeedForward,
    pub input: Option<LayerInput>,
    pub scale: Option<f32>,
}

pub(crate) struct Rope {
    pub pairing: Pairing,
    pub frequencies: Vec<f32>,
    /// LongRoPE's, for a sequence that can outgrow [`Graph::longest_short_context`].
    pub long_frequencies: Option<Vec<f32>>,
    /// What the cosines and sines are multiplied by.
    pub magnitude: f32,
}

/// Gemma 4's second embedding, which has a slice for each layer.
pub(crate) struct LayerInputs {
    /// Half of the file, and only ever looked up.
    pub table: Weights,
    pub projection: Weights,
    /// Applied to each slice of the projection, so as long as one.
    pub norm: Vec<f32>,
}

/// How a layer takes in its slice of [`LayerInputs`].
pub(crate) struct LayerInput {
    pub gate: Weights,
    pub output: Residual,
}

/// Lists every matrix that a decode step multiplies, in order, by either kind of reference.
macro_rules! matrices {
    ($graph:expr, $as_ref:ident, $($reference:tt)+) => {{
        let mut all = Vec::new();
        all.extend($graph.layer_inputs.$as_ref().map(|inputs| $($reference)+ inputs.projection));
        for Layer { mixer, mixer_output, feed_forward, input, .. } in $($reference)+ $graph.layers {
            match mixer {
                Mixer::Attention(Attention { products, .. }) | Mixer::DeltaNet(DeltaNet { products, .. }) => {
                    all.extend(products)
                }
                Mixer::Convolution(convolution) => all.push($($reference)+ convolution.input),
            }
            all.push($($reference)+ mixer_output.weights);
            let network = match feed_forward {
                FeedForward::Dense(network) => Some(network),
                FeedForward::Mixture(Mixture { router, matrices, shared, shared_gate, .. }) => {
                    all.push($($reference)+ router.weights);
                    all.extend(shared_gate);
                    all.extend(matrices);
                    shared.$as_ref()
                }
            };
            if let Some(Network { gate, up, down, .. }) = network {
                all.extend(gate);
                all.extend([up, $($reference)+ down.weights]);
            }
            if let Some(LayerInput { gate, output }) = input {
                all.extend([gate, $($reference)+ output.weights]);
            }
        }
        match $($reference)+ $graph.ends {
            Ends::Decoder(Decoder { head, .. }) => all.push(head.$as_ref().unwrap_or($($reference)+ $graph.embedding)),
            Ends::Encoder(Encoder { pooler, classifier, .. }) => all.extend([pooler, classifier].into_iter().flatten()),
        }
        all
    }};
}

impl Graph {
    /// The caches of a sequence whose keys and values have this type.
    pub fn caches_of_type(&self, cache_type: CacheType) -> Vec<CacheShape> {
        self.caches.iter().map(|shape| shape.of_type(cache_type)).collect()
    }

    /// The largest `size` of any layer.
    pub fn largest(&self, size: impl Fn(&Layer) -> Option<usize>) -> usize {
        self.layers.iter().filter_map(size).fold(0, usize::max)
    }

    pub fn decoder(&self) -> Option<&Decoder> {
        if let Ends::Decoder(decoder) = &self.ends { Some(decoder) } else { None }
    }

    pub fn encoder(&self) -> Option<&Encoder> {
        if let Ends::Encoder(encoder) = &self.ends { Some(encoder) } else { None }
    }

    /// The matrices whose rows are looked up.
    pub fn tables(&self) -> impl Iterator<Item = &Weights> {
        let of_encoder = self.encoder().into_iter().flat_map(|it| [&it.token_types, &it.positions]).flatten();
        self.layer_inputs.iter().map(|inputs| &inputs.table).chain(of_encoder).chain([&self.embedding])
    }

    /// Every matrix that a decode step multiplies, or a part of, in order.
    pub fn matrices(&self) -> Vec<&Weights> {
        matrices!(self, as_ref, &)
    }

    /// As [`Self::matrices`].
    pub fn matrices_mut(&mut self) -> Vec<&mut Weights> {
        matrices!(self, as_mut, &mut)
    }
}
