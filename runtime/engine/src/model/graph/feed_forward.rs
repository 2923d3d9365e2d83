//! The part of a layer that looks at one token: a gated network, or a choice among many.

use core::sync::atomic::{AtomicBool, Ordering};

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
    first_row: usize,
    stride: usize,
    /// Each multiplies its expert's products.
    pub scales: Option<Vec<f32>>,
    /// For each expert, whether a token has chosen it yet.
    is_populated: Vec<AtomicBool>,
}

impl Stack {
    pub fn new(matrix: usize, rows: usize, experts: usize, scales: Option<Vec<f32>>) -> Self {
        let is_populated = (0..experts).map(|_| AtomicBool::new(false)).collect();
        Self { matrix, rows, first_row: 0, stride: rows, scales, is_populated }
    }

    /// One half of each expert's rows.
    pub fn half(&self, index: usize) -> Self {
        let whole = Self::new(self.matrix, self.rows, self.is_populated.len(), self.scales.clone());
        Self { rows: self.rows / 2, first_row: index * self.rows / 2, ..whole }
    }

    /// Where an expert's rows start in `weights`. The first time, their pages are mapped in bulk, since the kernels
    /// cannot prefetch from a page that is not.
    pub fn open(&self, weights: &Weights, expert: usize) -> usize {
        let (first_row, row_bytes) =
            (self.first_row + expert * self.stride, weights.bytes.len() / weights.rows);
        if !self.is_populated[expert].load(Ordering::Relaxed) && weights.bytes.is_mapped() {
            self.is_populated[expert].store(true, Ordering::Relaxed);
            weights.bytes.slice(first_row * row_bytes..(first_row + self.rows) * row_bytes).populate();
        }
        first_row
    }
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
