//! The part of a layer that looks at earlier tokens.

use core::ops::Range;

use quernel_base::prelude::*;
use quernel_core::Attention as Kernel;

use super::Recurrence;
use crate::model::weights::Weights;

/// The most matrices that a mixer's input is multiplied by.
pub(crate) const MOST_PRODUCTS: usize = 4;

pub(crate) enum Mixer {
    Attention(Attention),
    Convolution(Convolution),
    DeltaNet(DeltaNet),
}

pub(crate) struct Attention {
    pub shape: Heads,
    /// What the layer's input is multiplied by: q, k and v, or all of them fused, and perhaps a gate.
    pub products: Vec<Weights>,
    pub query: Projection,
    /// The key and the value. Absent where the layer reads the cache of an earlier one.
    pub cached: Option<[Projection; 2]>,
    /// Whether values get an RMS norm with no weight.
    pub normalizes_values: bool,
    pub score_scale: f32,
    pub sharpening: Option<Sharpening>,
    pub gate: Option<OutputGate>,
    /// An index into [`Graph::ropes`](super::Graph::ropes), unless positions play no part.
    pub rope: Option<usize>,
    /// An index into [`Graph::caches`](super::Graph::caches).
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
    /// Whether it sees none after its own. Otherwise a text has to be whole in one step.
    pub is_causal: bool,
}

impl Heads {
    /// The values in all of a token's queries.
    pub fn query_width(&self) -> usize {
        self.kv_heads * self.group * self.size
    }
}

/// Where the heads of one kind are, among the results of a mixer's products.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    /// An index into [`Mixer::products`].
    pub product: usize,
    /// Where the first head starts, and how much later the next one does.
    pub first_row: usize,
    pub stride: usize,
}

/// Queries, keys or values.
pub(crate) struct Projection {
    pub part: Part,
    /// Applied to each head.
    pub norm: Option<Vec<f32>>,
}

/// Its sigmoid multiplies the result of attention.
#[derive(Clone, Copy)]
pub(crate) enum OutputGate {
    EachValue(Part),
    EachHead(Part),
}

/// Makes a query larger for each whole `period` of positions before it.
#[derive(Clone, Copy)]
pub(crate) struct Sharpening {
    pub strength: f32,
    pub period: usize,
}

impl Sharpening {
    pub fn at(self, position: usize) -> f32 {
        1.0 + self.strength * libm::logf((1 + position / self.period) as f32)
    }
}

/// LFM2's gated, causal, depthwise convolution.
pub(crate) struct Convolution {
    /// Gives B, C and X. The layer's result is C times the convolution of B times X.
    pub input: Weights,
    /// A row of weights for each tap, from the oldest position to the current one.
    pub taps: Vec<f32>,
    /// An index into [`Graph::caches`](super::Graph::caches).
    pub cache: usize,
}

/// A gated delta-net: each value head has a matrix for a state, which recalls values by their keys.
pub(crate) struct DeltaNet {
    pub shape: Recurrence,
    /// Value head `h` has the query and the key of head `h % key_heads`.
    pub key_heads: usize,
    /// The results of the first start with the queries, the keys and the values.
    pub products: Vec<Weights>,
    /// Its SiLU multiplies the result.
    pub gate: Part,
    /// For each head, its sigmoid is how far the state moves towards the new value.
    pub beta: Part,
    /// For each head, the state decays by `exp(decay_scale * softplus(alpha + alpha_bias))`.
    pub alpha: Part,
    pub alpha_bias: Vec<f32>,
    pub decay_scale: Vec<f32>,
    /// Of the convolution over queries, keys and values, as in [`Convolution::taps`].
    pub taps: Vec<f32>,
    /// Applied to each head's result.
    pub norm: Vec<f32>,
    /// The index in [`Graph::caches`](super::Graph::caches) of the convolution's inputs. The state is next.
    pub cache: usize,
}

impl DeltaNet {
    /// The values in all of a token's queries, keys and values.
    pub fn channels(&self) -> usize {
        (2 * self.key_heads + self.shape.heads) * self.shape.size
    }
}

impl Mixer {
    /// The indices of the caches that it reads.
    pub fn caches(&self) -> Range<usize> {
        match *self {
            Self::Attention(Attention { cache, .. }) | Self::Convolution(Convolution { cache, .. }) => {
                cache..cache + 1
            }
            Self::DeltaNet(DeltaNet { cache, .. }) => cache..cache + 2,
        }
    }

    /// The matrices that the layer's input is multiplied by.
    pub fn products(&self) -> &[Weights] {
        match self {
            Self::Attention(Attention { products, .. }) | Self::DeltaNet(DeltaNet { products, .. }) => {
                products
            }
            Self::Convolution(convolution) => core::slice::from_ref(&convolution.input),
        }
    }

    /// Whether it writes a cache, so that later tokens depend on this layer having seen a token.
    pub fn writes_cache(&self) -> bool {
        !matches!(self, Self::Attention(Attention { cached: None, .. }))
    }

    pub fn heads(&self) -> Option<&Heads> {
        if let Self::Attention(attention) = self { Some(&attention.shape) } else { None }
    }

    pub fn delta_net(&self) -> Option<&DeltaNet> {
        if let Self::DeltaNet(delta_net) = self { Some(delta_net) } else { None }
    }
}
