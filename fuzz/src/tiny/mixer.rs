//! A tiny model's attention, convolutions and delta-nets.

use quernel_engine::internal::AttentionGate;

use super::{Builder, Layer, WINDOWS};
use crate::pick;

impl Builder<'_> {
    pub(super) fn mixer(&mut self, stem: &str, layer: &Layer, has_cache: bool) {
        let (family, width, taps) = (self.family, self.width, *pick(&WINDOWS, self.shape.window));
        self.norm(
            true,
            &format!("{stem}.{}", if family.is_encoder { "attn_output_norm" } else { "attn_norm" }),
        );
        self.norm(family.has_post_norms, &format!("{stem}.post_attention_norm"));
        // Every delta-net of a model has the same shape.
        let (first, size) = (self.shape.layers.0, self.head_size(false));
        let key_heads = 1 + usize::from(first.kv_heads % 2);
        let heads = key_heads * (1 + usize::from(first.group % 2));
        let keys = [
            ("conv_kernel", taps),
            ("state_size", size),
            ("group_count", key_heads),
            ("time_step_rank", heads),
        ];
        if family.has_delta_nets {
            keys.into_iter().for_each(|(key, count)| self.count(&format!("ssm.{key}"), count));
        }
        if !layer.lacks_attention {
            self.attention(stem, layer, has_cache);
        } else if family.has_delta_nets {
            self.delta_net(stem, layer, [taps, size, key_heads, heads]);
        } else {
            self.count("shortconv.l_cache", taps);
            self.weight(&format!("{stem}.shortconv.conv"), taps, width);
            self.product(&format!("{stem}.shortconv.in_proj"), layer, width, 3 * width);
            self.product(&format!("{stem}.shortconv.out_proj"), layer, width, width);
        }
    }

    fn attention(&mut self, stem: &str, layer: &Layer, has_cache: bool) {
        let (family, size, heads) = (self.family, self.head_size(layer.slides), usize::from(layer.heads()));
        let has_gates_in_q = family.attention_gate == Some(AttentionGate::AfterEachQuery);
        let (queries, keys) =
            ((heads * size) << usize::from(has_gates_in_q), usize::from(layer.kv_heads()) * size);
        let has_values = layer.has_optional_tensors || !family.keys_may_be_values;
        let count = if has_cache { 2 + usize::from(has_values) } else { 1 };
        let (fused, apart) = ([("qkv", queries + 2 * keys)], [("q", queries), ("k", keys), ("v", keys)]);
        let gate = (family.attention_gate == Some(AttentionGate::OneForEachHead)).then_some(("gate", heads));
        for &(letters, rows) in (if layer.fuses { &fused } else { &apart[..count] }).iter().chain(&gate) {
            self.product(&format!("{stem}.attn_{letters}"), layer, self.width, rows);
        }
        if family.normalizes_heads {
            for letter in ["q", "k"].iter().take(1 + usize::from(has_cache)) {
                self.weight(&format!("{stem}.attn_{letter}_norm"), size, 1);
            }
        }
        self.product(&format!("{stem}.attn_output"), layer, heads * size, self.width);
    }

    fn delta_net(&mut self, stem: &str, layer: &Layer, [taps, size, key_heads, heads]: [usize; 4]) {
        let (channels, values) = ((2 * key_heads + heads) * size, heads * size);
        let merged = [("attn_qkv_gate", channels + values), ("ssm_beta_alpha", 2 * heads)];
        let apart =
            [("attn_qkv", channels), ("attn_gate", values), ("ssm_beta", heads), ("ssm_alpha", heads)];
        for (part, rows) in if layer.fuses { &merged[..] } else { &apart } {
            self.product(&format!("{stem}.{part}"), layer, self.width, *rows);
        }
        self.weight(&format!("{stem}.ssm_conv1d"), taps, channels);
        self.tensor(format!("{stem}.ssm_a"), heads, 1);
        self.tensor(format!("{stem}.ssm_dt.bias"), heads, 1);
        self.weight(&format!("{stem}.ssm_norm"), size, 1);
        self.product(&format!("{stem}.ssm_out"), layer, values, self.width);
    }
}
