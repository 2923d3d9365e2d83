//! A model as data: what each layer computes, and with which weights.

use quernel_base::prelude::*;
use quernel_core::ops::{Gate, Pairing};
use quernel_core::{Attention as Kernel, CacheType, PIECE};

use super::weights::Weights;

pub(crate) struct Graph {
    pub width: usize,
    pub epsilon: f32,
    pub gate: Gate,
    pub embedding: Weights,
    pub embedding_scale: f32,
    pub layer_inputs: Option<LayerInputs>,
    pub ropes: Vec<Rope>,
    /// What the layers keep of earlier tokens, in the order of the layers that write them. The KV caches
    /// are f16 here, and each sequence chooses its own type.
    pub caches: Vec<CacheShape>,
    pub layers: Vec<Layer>,
    pub final_norm: Vec<f32>,
    /// Absent where the embedding is the head.
    pub head: Option<Weights>,
    pub logit_cap: Option<f32>,
}

pub(crate) struct Layer {
    pub mixer_norm: Vec<f32>,
    pub mixer: Mixer,
    pub mixer_output: Residual,
    pub feed_forward_norm: Vec<f32>,
    pub gate: Weights,
    pub up: Weights,
    pub down: Residual,
    pub input: Option<LayerInput>,
    pub scale: Option<f32>,
}

/// A product that is added to the residual stream, perhaps after a norm.
pub(crate) struct Residual {
    pub weights: Weights,
    pub norm: Option<Vec<f32>>,
}

/// The part of a layer that looks at earlier tokens.
pub(crate) enum Mixer {
    Attention(Attention),
    Convolution(Convolution),
}

pub(crate) struct Attention {
    pub shape: Heads,
    /// The one to three matrices that the layer's input is multiplied by: q, k and v, or all of them fused.
    pub products: Vec<Weights>,
    pub query: Projection,
    /// The key and the value. Absent where the layer reads the cache of an earlier one.
    pub cached: Option<[Projection; 2]>,
    /// Whether values get an RMS norm with no weight.
    pub normalizes_values: bool,
    pub score_scale: f32,
    /// An index into [`Graph::ropes`].
    pub rope: usize,
    /// An index into [`Graph::caches`].
    pub cache: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Heads {
    pub kernel: Kernel,
    pub size: usize,
    pub kv_heads: usize,
    /// Query heads for each KV head: over 1 in grouped-query attention (GQA).
    pub group: usize,
    /// How many positions a query sees, its own included.
    pub window: Option<usize>,
}

impl Heads {
    /// The values in all of a token's queries.
    pub fn query_width(&self) -> usize {
        self.kv_heads * self.group * self.size
    }
}

/// The part of a product that is cut into the heads of queries, keys or values.
pub(crate) struct Projection {
    /// An index into [`Attention::products`].
    pub product: usize,
    pub first_row: usize,
    /// Applied to each head.
    pub norm: Option<Vec<f32>>,
}

pub(crate) struct Rope {
    pub pairing: Pairing,
    pub frequencies: Vec<f32>,
    /// What the cosines and sines are multiplied by.
    pub magnitude: f32,
}

/// LFM2's gated, causal, depthwise convolution.
pub(crate) struct Convolution {
    /// Gives B, C and X. The layer's result is C times the convolution of B times X.
    pub input: Weights,
    /// A row of weights for each tap, from the oldest position to the current one.
    pub taps: Vec<f32>,
    /// An index into [`Graph::caches`].
    pub cache: usize,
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

/// What one layer keeps for each position.
#[derive(Clone, Copy)]
pub(crate) enum CacheShape {
    /// A KV cache: for each piece of [`PIECE`] positions, one KV head after another.
    KeysAndValues { kernel: Kernel, kv_heads: usize, window: Option<usize> },
    /// A row of floats for each position.
    ConvolutionInputs { width: usize, taps: usize },
}

impl CacheShape {
    /// With keys and values of this type. A convolution's inputs stay as they are.
    pub fn of_type(mut self, cache_type: CacheType) -> Self {
        if let Self::KeysAndValues { kernel, .. } = &mut self {
            *kernel = kernel.with_cache_type(cache_type);
        }
        self
    }

    pub fn bytes_per_position(self) -> usize {
        match self {
            Self::KeysAndValues { kernel, kv_heads, .. } => kv_heads * (kernel.piece_bytes() / PIECE),
            Self::ConvolutionInputs { width, .. } => width * size_of::<f32>(),
        }
    }

    /// Positions are stored in multiples of this.
    pub fn granule(self) -> usize {
        if let Self::KeysAndValues { .. } = self { PIECE } else { 1 }
    }

    /// How many positions a token reads, its own included, unless that is all of them.
    pub fn reach(self) -> Option<usize> {
        match self {
            Self::KeysAndValues { window, .. } => window,
            Self::ConvolutionInputs { taps, .. } => Some(taps),
        }
    }
}

impl Mixer {
    /// The index of the cache that it reads.
    pub fn cache(&self) -> usize {
        let (Self::Attention(Attention { cache, .. }) | Self::Convolution(Convolution { cache, .. })) = self;
        *cache
    }

    /// The matrices that the layer's input is multiplied by.
    pub fn products(&self) -> &[Weights] {
        match self {
            Self::Attention(attention) => &attention.products,
            Self::Convolution(convolution) => core::slice::from_ref(&convolution.input),
        }
    }

    /// Whether it writes a cache, so that later tokens depend on this layer having seen a token.
    pub fn writes_cache(&self) -> bool {
        !matches!(self, Self::Attention(Attention { cached: None, .. }))
    }
}

/// Lists every matrix that a decode step multiplies before the head, in order, by either kind of reference.
macro_rules! matrices {
    ($graph:expr, $as_ref:ident, $($reference:tt)+) => {{
        let mut all = Vec::new();
        all.extend($graph.layer_inputs.$as_ref().map(|inputs| $($reference)+ inputs.projection));
        for layer in $($reference)+ $graph.layers {
            match $($reference)+ layer.mixer {
                Mixer::Attention(Attention { products, .. }) => all.extend(products),
                Mixer::Convolution(convolution) => all.push($($reference)+ convolution.input),
            }
            let Layer { mixer_output, gate, up, down, input, .. } = layer;
            all.extend([$($reference)+ mixer_output.weights, gate, up, $($reference)+ down.weights]);
            if let Some(LayerInput { gate, output }) = input {
                all.extend([gate, $($reference)+ output.weights]);
            }
        }
        all
    }};
}

impl Graph {
    /// The caches of a sequence whose keys and values have this type.
    pub fn caches_of_type(&self, cache_type: CacheType) -> Vec<CacheShape> {
        self.caches.iter().map(|shape| shape.of_type(cache_type)).collect()
    }

    pub fn head(&self) -> &Weights {
        self.head.as_ref().unwrap_or(&self.embedding)
    }

    /// Every matrix that a decode step multiplies, in order.
    pub fn matrices(&self) -> Vec<&Weights> {
        let mut all = matrices!(self, as_ref, &);
        all.push(self.head());
        all
    }

    /// As [`Self::matrices`].
    pub fn matrices_mut(&mut self) -> Vec<&mut Weights> {
        let mut all = matrices!(self, as_mut, &mut);
        all.push(self.head.as_mut().unwrap_or(&mut self.embedding));
        all
    }
}
