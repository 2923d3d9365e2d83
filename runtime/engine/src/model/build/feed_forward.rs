//! Builds gated networks and mixtures of experts. Their tensors know their sizes better than the keys do.

use quernel_base::error::Error;
use quernel_base::prelude::*;

use super::{Builder, name};
use crate::family::Experts;
use crate::model::config::Routing;
use crate::model::graph::{FeedForward, Mixture, Network, Residual, Router, Stack};
use crate::model::weights::Weights;

const ROUTER: &str = "ffn_gate_inp";
const GATES_AND_UPS: &str = "ffn_gate_up_exps";

impl Builder<'_> {
    pub(super) fn feed_forward(&mut self, layer: usize) -> Result<FeedForward, Error> {
        match self.family.experts.zip(self.config.routing) {
            Some((kind, routing)) if self.tensors.has(&name(layer, ROUTER)) => {
                self.mixture(layer, kind, routing).map(FeedForward::Mixture)
            }
            _ => self.network(layer, "", "post_ffw_norm").map(FeedForward::Dense),
        }
    }

    /// The network whose matrices' names end in `suffix`.
    fn network(&mut self, layer: usize, suffix: &str, post_norm: &str) -> Result<Network, Error> {
        let [gate, up, down] = ["gate", "up", "down"].map(|part| format!("ffn_{part}{suffix}"));
        let (gate, up) = if self.family.fuses_gate_and_up {
            self.tensors.require_blocks(&name(layer, &up))?;
            let hidden = self.tensors.rows(&name(layer, &up))?.div_ceil(2);
            let both = self.product(layer, &up, 2 * hidden)?;
            (Some(both.part(0..hidden)), both.part(hidden..2 * hidden))
        } else {
            let is_gated = self.family.has_gated_network;
            let hidden = self.tensors.rows(&name(layer, if is_gated { &gate } else { &up }))?;
            (
                is_gated.then(|| self.product(layer, &gate, hidden)).transpose()?,
                self.product(layer, &up, hidden)?,
            )
        };
        let down = self.residual(layer, &down, up.rows, Some(post_norm))?;
        let down = Residual { stream_norm: self.stream_norm(layer, "layer_output_norm")?, ..down };
        Ok(Network { norm: self.pre_norm(layer, self.family.feed_forward_norm)?, gate, up, down })
    }

    fn mixture(&mut self, layer: usize, kind: Experts, routing: Routing) -> Result<Mixture, Error> {
        let (width, has_own_norms) = (self.config.width, kind == Experts::BesideDense);
        let norm =
            self.norm(layer, if has_own_norms { "pre_ffw_norm_2" } else { self.family.feed_forward_norm })?;
        let router = self.router(layer, routing, (!has_own_norms).then_some(&norm))?;
        let shared_gate = (kind == Experts::WithShared).then(|| self.product(layer, "ffn_gate_inp_shexp", 1));
        let shared = match kind {
            Experts::Alone => None,
            Experts::WithShared => Some(self.network(layer, "_shexp", "post_ffw_norm_1")?),
            Experts::BesideDense => Some(self.network(layer, "", "post_ffw_norm_1")?),
        };

        let mut matrices = Vec::new();
        let (gate, up) = if self.tensors.has(&name(layer, GATES_AND_UPS)) {
            let rows = self.tensors.rows(&name(layer, GATES_AND_UPS))?.div_ceil(2 * routing.experts);
            let both = self.stack(layer, GATES_AND_UPS, routing, [2 * rows, width], &mut matrices)?;
            (both.half(0), both.half(1))
        } else {
            let rows = self.tensors.rows(&name(layer, "ffn_gate_exps"))?.div_ceil(routing.experts);
            let mut stack = |part| self.stack(layer, part, routing, [rows, width], &mut matrices);
            (stack("ffn_gate_exps")?, stack("ffn_up_exps")?)
        };
        let down = self.stack(layer, "ffn_down_exps", routing, [width, gate.rows], &mut matrices)?;
        Ok(Mixture {
            router,
            norm,
            matrices,
            gate,
            up,
            down,
            post_norm: self.post_norm(layer, Some("post_ffw_norm_2"))?,
            shared,
            shared_gate: shared_gate.transpose()?,
            total_norm: self.post_norm(layer, Some("post_ffw_norm"))?,
        })
    }

    /// A router that shares no `norm` has one in place of its matrix's scale.
    fn router(&mut self, layer: usize, routing: Routing, norm: Option<&Vec<f32>>) -> Result<Router, Error> {
        let (Routing { experts, chosen, scoring, total }, width) = (routing, self.config.width);
        let (norm, weights) = match norm {
            Some(norm) => (norm.clone(), self.product(layer, ROUTER, experts)?),
            None => {
                let mut norm = self.tensors.vector(&format!("blk.{layer}.{ROUTER}.scale"), width)?;
                norm.iter_mut().for_each(|weight| *weight /= libm::sqrtf(width as f32));
                (norm, self.tensors.matrix(&name(layer, ROUTER), experts, width)?)
            }
        };
        let bias = self.tensors.optional_vector(&format!("blk.{layer}.exp_probs_b.bias"), experts)?;
        Ok(Router { norm, weights, scoring, bias, chosen, total })
    }

    /// Adds to `matrices` one that has so many rows and columns for each expert.
    fn stack(
        &mut self,
        layer: usize,
        part: &str,
        Routing { experts, chosen, .. }: Routing,
        [rows, columns]: [usize; 2],
        matrices: &mut Vec<Weights>,
    ) -> Result<Stack, Error> {
        self.tensors.require_blocks(&name(layer, part))?;
        let weights = self.tensors.matrix(&name(layer, part), experts.saturating_mul(rows), columns)?;
        matrices.push(Weights { chosen_experts: Some([chosen, experts]), ..weights });
        self.tensors.ignore(&format!("blk.{layer}.{part}.input_scale"));
        let scales = self.tensors.optional_vector(&format!("blk.{layer}.{part}.scale"), experts)?;
        Ok(Stack::new(matrices.len() - 1, rows, experts, scales))
    }
}
