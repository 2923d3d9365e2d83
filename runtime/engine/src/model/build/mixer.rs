//! Builds attention, convolutions and delta-nets.

use quernel_base::error::{Error, FileError, checked};
use quernel_base::prelude::*;

use super::{Builder, name};
use crate::family::AttentionGate;
use crate::model::config::DeltaConfig;
use crate::model::graph::{
    Attention, CacheShape, Convolution, DeltaNet, Heads, Mixer, OutputGate, Part, Projection,
};
use crate::model::weights::Weights;

const QKV: [&str; 3] = ["attn_q", "attn_k", "attn_v"];

impl Builder<'_> {
    /// A layer's mixer, with the name and the columns of the matrix that follows it.
    pub(super) fn mixer(&mut self, layer: usize) -> Result<(Mixer, &'static str, usize), Error> {
        if self.config.layers[layer].kv_heads > 0 {
            let attention = self.attention(layer)?;
            let columns = attention.shape.query_width();
            Ok((Mixer::Attention(attention), "attn_output", columns))
        } else if let Some(config) = self.config.delta_net {
            let columns = config.shape.heads * config.shape.size;
            Ok((Mixer::DeltaNet(self.delta_net(layer, config)?), "ssm_out", columns))
        } else {
            Ok((Mixer::Convolution(self.convolution(layer)?), "shortconv.out_proj", self.config.width))
        }
    }

    fn attention(&mut self, index: usize) -> Result<Attention, Error> {
        let layer = &self.config.layers[index];
        let kind = usize::from(layer.window.is_some());
        let size = self.config.heads[kind].size;
        let kernel = checked(quernel_core::Attention::new(self.cpu, size));
        let (writes_cache, is_causal) = (index < self.config.first_shared, !self.family.is_encoder);
        let has_gates_in_q = self.family.attention_gate == Some(AttentionGate::AfterEachQuery);
        let query_stride = if has_gates_in_q { 2 * size } else { size };
        let rows = [layer.heads * query_stride, layer.kv_heads * size, layer.kv_heads * size];
        let (mut products, starts) = if self.tensors.has(&name(index, "attn_qkv")) {
            (vec![self.fused_product(index, rows)?], [(0, 0), (0, rows[0]), (0, rows[0] + rows[1])])
        } else {
            let has_values = !self.family.keys_may_be_values || self.tensors.has(&name(index, "attn_v"));
            let count = if writes_cache { 2 + usize::from(has_values) } else { 1 };
            let products =
                QKV.iter().zip(rows).take(count).map(|(part, rows)| self.product(index, part, rows));
            (products.collect::<Result<_, _>>()?, [(0, 0), (1, 0), (count - 1, 0)])
        };
        let [query, key, value] =
            starts.map(|(product, first_row)| Part { product, first_row, stride: size });
        let query = Part { stride: query_stride, ..query };
        let gate = match self.family.attention_gate {
            Some(AttentionGate::AfterEachQuery) => {
                Some(OutputGate::EachValue(Part { first_row: size, ..query }))
            }
            Some(AttentionGate::OneForEachHead) => {
                products.push(self.product(index, "attn_gate", layer.heads)?);
                Some(OutputGate::EachHead(Part { product: products.len() - 1, first_row: 0, stride: 1 }))
            }
            None => None,
        };
        let mut cached = None;
        if writes_cache {
            cached = Some([
                self.projection(index, key, Some("attn_k_norm"), size)?,
                self.projection(index, value, None, size)?,
            ]);
            // An encoder keeps nothing from one layer to the next, so its layers take turns with one cache.
            if is_causal || self.latest_caches[kind].is_none_or(|(_, kv_heads)| kv_heads != layer.kv_heads) {
                self.latest_caches[kind] = Some((self.caches.len(), layer.kv_heads));
                self.caches.push(CacheShape::KeysAndValues {
                    kernel,
                    kv_heads: layer.kv_heads,
                    window: layer.window,
                });
            }
        } else {
            for part in ["attn_k", "attn_v", "attn_k_norm"] {
                self.tensors.ignore(&name(index, part));
            }
        }
        let cache = self.latest_caches[kind].filter(|&(_, kv_heads)| kv_heads == layer.kv_heads);
        let (cache, kv_heads) = cache.ok_or_else(|| FileError::WrongValue {
            key: format!("{}.attention.shared_kv_layers", self.family.name),
            expected: format!("few enough that layer {index} has an earlier one of its kind and shape"),
            found: (self.config.layers.len() - self.config.first_shared).to_string(),
        })?;
        let usual_scale = if self.family.scales_scores { 1.0 / libm::sqrtf(size as f32) } else { 1.0 };
        Ok(Attention {
            shape: Heads {
                kernel,
                size,
                kv_heads,
                group: layer.heads / kv_heads,
                window: layer.window,
                is_causal,
            },
            products,
            query: self.projection(index, query, Some("attn_q_norm"), size)?,
            cached,
            normalizes_values: self.family.normalizes_values,
            score_scale: self.config.score_scale.unwrap_or(usual_scale),
            sharpening: self.config.sharpening,
            gate,
            rope: layer.has_rope.then_some(if self.family.windows_have_own_rope { kind } else { 0 }),
            cache,
        })
    }

    /// One matrix with so many rows of q, k and v. Their biases may still be three.
    fn fused_product(&mut self, layer: usize, rows: [usize; 3]) -> Result<Weights, Error> {
        let mut fused = self.product(layer, "attn_qkv", rows.iter().sum())?;
        let biases = QKV.map(|part| format!("blk.{layer}.{part}.bias"));
        if fused.bias.is_none() && biases.iter().any(|name| self.tensors.has(name)) {
            let joined = fused.bias.insert(Vec::new());
            for (name, rows) in biases.iter().zip(rows) {
                joined.extend(self.tensors.optional_vector(name, rows)?.unwrap_or_else(|| vec![0.0; rows]));
            }
        }
        Ok(fused)
    }

    fn projection(
        &mut self,
        layer: usize,
        part: Part,
        norm: Option<&str>,
        size: usize,
    ) -> Result<Projection, Error> {
        let norm = norm.filter(|_| self.family.normalizes_heads);
        let norm = norm.map(|norm| self.tensors.vector(&name(layer, norm), size)).transpose()?;
        Ok(Projection { part, norm })
    }

    fn convolution(&mut self, layer: usize) -> Result<Convolution, Error> {
        let (width, cache) = (self.config.width, self.caches.len());
        let taps = self.taps(layer, "shortconv.conv", width, self.config.taps)?;
        Ok(Convolution { input: self.product(layer, "shortconv.in_proj", 3 * width)?, taps, cache })
    }

    /// A convolution's weights, a tap after another. Its inputs become the next cache.
    fn taps(&mut self, layer: usize, part: &str, width: usize, taps: usize) -> Result<Vec<f32>, Error> {
        let by_channel = self.tensors.decoded(&name(layer, part), width, taps)?;
        self.caches.push(CacheShape::ConvolutionInputs { width, taps });
        Ok((0..taps).flat_map(|tap| by_channel[tap..].iter().step_by(taps).copied()).collect())
    }

    fn delta_net(&mut self, layer: usize, config: DeltaConfig) -> Result<DeltaNet, Error> {
        let (DeltaConfig { shape, key_heads, .. }, cache) = (config, self.caches.len());
        let (heads, size) = (shape.heads, shape.size);
        let channels = (2 * key_heads + heads) * size;
        let mut products = Vec::new();
        // Two matrices, or one that has the rows of both. Gives where each starts.
        let mut pair = |merged: &str, [first, second]: [(&str, usize); 2], stride: usize| {
            let part = |product: usize, first_row: usize| Part { product, first_row, stride };
            let at = products.len();
            if self.tensors.has(&name(layer, merged)) {
                products.push(self.product(layer, merged, first.1 + second.1)?);
                return Ok::<_, Error>([part(at, 0), part(at, first.1)]);
            }
            products
                .extend([self.product(layer, first.0, first.1)?, self.product(layer, second.0, second.1)?]);
            Ok([part(at, 0), part(at + 1, 0)])
        };
        let [_, gate] = pair("attn_qkv_gate", [("attn_qkv", channels), ("attn_gate", heads * size)], size)?;
        let [beta, alpha] = pair("ssm_beta_alpha", [("ssm_beta", heads), ("ssm_alpha", heads)], 1)?;
        let taps = self.taps(layer, "ssm_conv1d", channels, config.taps)?;
        self.caches.push(CacheShape::Recurrence(shape));
        Ok(DeltaNet {
            shape,
            key_heads,
            products,
            gate,
            beta,
            alpha,
            alpha_bias: self.tensors.vector(&format!("blk.{layer}.ssm_dt.bias"), heads)?,
            decay_scale: self.tensors.vector(&format!("blk.{layer}.ssm_a"), heads)?,
            taps,
            norm: self.tensors.vector(&name(layer, "ssm_norm"), size)?,
            cache,
        })
    }
}
