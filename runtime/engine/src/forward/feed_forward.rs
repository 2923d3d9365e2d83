//! The second half of a layer: a gated network or a mixture of experts, added to the residual stream.

use quernel_base::error::checked;
use quernel_base::prelude::*;
use quernel_core::ops;

use super::buffers::Buffers;
use super::products::Input;
use super::profile::{Profile, Step};
use super::residual::add_residual;
use super::routing::{Routes, sigmoid};
use super::workers::Workers;
use crate::model::graph::{FeedForward, Graph, Mixture};

/// What it needs of a pass.
pub(super) struct Feed<'a> {
    pub graph: &'a Graph,
    pub workers: &'a mut Workers,
    pub buffers: &'a mut Buffers,
    pub routes: &'a mut Routes,
    pub profile: &'a mut Profile,
    pub tokens: usize,
}

impl Feed<'_> {
    pub fn run(mut self, layer: &FeedForward) {
        let Buffers { stream, update, hidden, .. } = self.buffers;
        let stream = &mut stream[..self.tokens * self.graph.width];
        if let Some(network) = layer.network() {
            let input = Input { values: stream, tokens: self.tokens, norm: network.norm.as_deref() };
            match &network.gate {
                Some(gate) => self.workers.gated(input, self.graph.gate, [gate, &network.up], hidden),
                None => self.workers.ungated(input, &network.up, hidden),
            }
            self.profile.ended(Step::GateAndUp);
            if layer.mixture().is_some() {
                let input = Input { values: hidden, tokens: self.tokens, norm: None };
                self.workers.project(input, [&network.down.weights], [update]);
            } else {
                add_residual(self.workers, &network.down, hidden, update, stream);
            }
            self.profile.ended(Step::Down);
        }
        if let Some(mixture) = layer.mixture() {
            self.run_experts(mixture);
            self.add_experts(mixture);
        }
    }

    fn run_experts(&mut self, mixture: &Mixture) {
        let Self { workers, routes, profile, tokens, .. } = self;
        let (Buffers { stream, hidden, expert_results, shared_gates, .. }, router) =
            (&mut *self.buffers, &mixture.router);
        let input = Input { values: stream, tokens: *tokens, norm: Some(&router.norm) };
        match &mixture.shared_gate {
            Some(gate) => workers.project(input, [&router.weights, gate], [&mut routes.scores, shared_gates]),
            None => workers.project(input, [&router.weights], [&mut routes.scores]),
        }
        routes.choose(workers, router, *tokens);
        profile.ended(Step::Router);
        workers.experts_gated(
            Input { norm: Some(&mixture.norm), ..input },
            self.graph.gate,
            mixture,
            routes,
            hidden,
        );
        profile.ended(Step::GateAndUp);
        workers.experts_down(hidden, mixture, routes, expert_results);
    }

    /// Sums a token's results from its best expert down, whichever threads made them.
    fn add_experts(&mut self, mixture: &Mixture) {
        let (cpu, Graph { width, epsilon, .. }, chosen) =
            (self.workers.cpu, self.graph, mixture.router.chosen);
        let (Buffers { stream, update, expert_results, shared_gates, .. }, width) =
            (&mut *self.buffers, *width);
        let (update, results, gates, choices) =
            (&update[..], &expert_results[..], &shared_gates[..], &self.routes.choices);
        let normalize = |values: &mut [f32], norm: &Option<Vec<f32>>| {
            norm.as_deref().into_iter().for_each(|norm| checked(ops::rms_norm(cpu, values, norm, *epsilon)));
        };
        self.workers.for_each_token(stream, self.tokens, width, 3 + chosen, |scratch, token, row| {
            let (sum, term) = scratch.row[..2 * width].split_at_mut(width);
            sum.fill(0.0);
            for choice in &choices[token * chosen..][..chosen] {
                let result = &results[choice.slot * width..][..width];
                sum.iter_mut().zip(result).for_each(|(sum, value)| *sum += value * choice.weight);
            }
            normalize(sum, &mixture.post_norm);
            if let Some(shared) = &mixture.shared {
                term.copy_from_slice(&update[token * width..][..width]);
                normalize(term, &shared.down.norm);
                if mixture.shared_gate.is_some() {
                    ops::scale(cpu, term, sigmoid(gates[token]));
                }
                checked(ops::add(cpu, sum, term));
            }
            normalize(sum, &mixture.total_norm);
            checked(ops::add(cpu, row, sum));
        });
        self.profile.ended(Step::Down);
    }
}
