//! The part of a layer that looks at one token: a gated network, or a choice among many.

use quernel_base::prelude::*;

use crate::model::weights::Weights;

#[expect(clippy::large_enum_variant, reason = "a model has few layers, and most have the same kind")]
pub(crate) enum FeedForward {
    Dense(Network),
    Mixture(Mixture),
}

pub(crate) struct Network {
    pub norm: Option<Vec<f32>>,
    /// Without one, the results of `up` go through the exact GELU.
    pub gate: Option<Weights>,
    pub up: Weights,
    pub down: Residual,
}

/// A product that is added to the residual stream, perhaps after a norm.
pub(crate) struct Residual {
    pub weights: Weights,
    pub norm: Option<Vec<f32>>,
    /// Is then applied to the stream.
    pub stream_norm: Option<LayerNorm>,
}

/// Subtracts the mean, applies an RMS norm and adds a bias.
pub(crate) struct LayerNorm {
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

/// A mixture of experts: a token goes through the few networks that the router chooses for it.
pub(crate) struct Mixture {
    pub router: Router,
    /// Applied to the experts' input.
    pub norm: Vec<f32>,
    /// Each has the rows of one expert after another's. Gate and up may be in one.
    pub matrices: Vec<Weights>,
    pub gate: Stack,
    pub up: Stack,
    pub down: Stack,
    /// Applied to the weighted sum of the experts' results.
    pub post_norm: Option<Vec<f32>>,
    /// A network that every token goes through. Its result is added to that sum.
    pub shared: Option<Network>,
    /// One row, over the router's input, whose sigmoid multiplies the shared network's result.
    pub shared_gate: Option<Weights>,
    /// Applied to the total.
    pub total_norm: Option<Vec<f32>>,
}

pub(crate) struct Router {
    pub norm: Vec<f32>,
    /// A row for each expert.
    pub weights: Weights,
    pub scoring: Scoring,
    /// Is added to the scores for choosing, and not for weighting.
    pub bias: Option<Vec<f32>>,
    /// The experts for each token.
    pub chosen: usize,
    /// What their weights add up to.
    pub total: f32,
}

#[derive(Clone, Copy)]
pub(crate) enum Scoring {
    Softmax,
    Sigmoid,
}

/// Where each expert has one of its three matrices.
pub(crate) struct Stack {
    /// An index into [`Mixture::matrices`].
    pub matrix: usize,
    pub rows: usize,
    /// Where the first expert's rows start, and how much later the next one's do.
    pub first_row: usize,
    pub stride: usize,
    /// Each multiplies its expert's products.
    pub scales: Option<Vec<f32>>,
}

impl FeedForward {
    /// The network that every token goes through.
    pub fn network(&self) -> Option<&Network> {
        match self {
            Self::Dense(network) => Some(network),
            Self::Mixture(mixture) => mixture.shared.as_ref(),
        }
    }

    pub fn mixture(&self) -> Option<&Mixture> {
        if let Self::Mixture(mixture) = self { Some(mixture) } else { None }
    }
}
