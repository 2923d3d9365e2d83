//! A tiny model's feed-forward networks and experts.

use quernel_engine::internal::Experts;

use super::{Builder, Layer, WIDTHS};
use crate::pick;

impl Builder<'_> {
    pub(super) fn feed_forward(&mut self, stem: &str, layer: &Layer) {
        let family = self.family;
        let norm = if family.is_encoder { "layer_output_norm" } else { family.feed_forward_norm };
        self.norm(true, &format!("{stem}.{norm}"));
        self.norm(family.has_post_norms, &format!("{stem}.post_ffw_norm"));
        let Some(kind) = family.experts.filter(|_| layer.has_experts) else {
            return self.network(stem, layer, "");
        };
        let (width, experts) = (self.width, self.experts(stem, layer));
        let router = format!("{stem}.ffn_gate_inp");
        match kind {
            Experts::Alone => self.product(&router, layer, width, experts),
            Experts::WithShared => {
                self.weight(&router, width, experts);
                self.weight(&format!("{router}_shexp"), width, 1);
                self.network(stem, layer, "_shexp");
            }
            Experts::BesideDense => {
                self.weight(&router, width, experts);
                self.tensor(format!("{router}.scale"), width, 1);
                for norm in ["pre_ffw_norm_2", "post_ffw_norm_1", "post_ffw_norm_2"] {
                    self.norm(true, &format!("{stem}.{norm}"));
                }
                self.network(stem, layer, "");
            }
        }
    }

    fn network(&mut self, stem: &str, layer: &Layer, suffix: &str) {
        let (width, hidden) = (self.width, *pick(&WIDTHS, layer.hidden));
        let [gate, up, down] = ["gate", "up", "down"].map(|part| format!("{stem}.ffn_{part}{suffix}"));
        if self.family.fuses_gate_and_up {
            self.blocks(format!("{up}.weight"), width, 2 * hidden);
        } else {
            if self.family.has_gated_network {
                self.product(&gate, layer, width, hidden);
            }
            self.product(&up, layer, width, hidden);
        }
        self.product(&down, layer, hidden, width);
    }

    /// Returns how many there are.
    fn experts(&mut self, stem: &str, layer: &Layer) -> usize {
        let ([count, chosen], width) = (self.shape.experts.map(usize::from), self.width);
        let (experts, hidden) = (1 + count % 5, *pick(&WIDTHS, layer.hidden / 2));
        self.count("expert_count", experts);
        self.count("expert_used_count", 1 + chosen % experts.min(3));
        self.count("expert_gating_func", count / 5 % 3);
        let fused = [("gate_up", width, 2 * hidden), ("down", hidden, width)];
        let apart = [("gate", width, hidden), ("up", width, hidden), ("down", hidden, width)];
        for &(part, columns, rows) in if layer.fuses { &fused[..] } else { &apart } {
            self.blocks(format!("{stem}.ffn_{part}_exps.weight"), columns, rows * experts);
            if layer.has_optional_tensors {
                self.tensor(format!("{stem}.ffn_{part}_exps.scale"), experts, 1);
            }
        }
        if layer.has_optional_tensors {
            self.tensor(format!("{stem}.exp_probs_b.bias"), experts, 1);
        }
        experts
    }
}
