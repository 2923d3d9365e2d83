//! Joins a file's hyperparameters and tensors into a [`Graph`].

use quernel_base::error::{Error, FileError, checked};
use quernel_base::prelude::*;
use quernel_core::Cpu;

use super::config::{Config, HeadConfig, TOKEN_BYTES_FLOOR, WEIGHT_BYTES_PER_TOKEN_BYTE};
use super::graph::{
    Attention, CacheShape, Convolution, Graph, Heads, Layer, LayerInput, LayerInputs, Mixer, Projection,
    Residual, Rope,
};
use super::tensors::Tensors;
use crate::family::Family;
use crate::file::ModelFile;

struct Builder<'a> {
    family: &'a Family,
    config: &'a Config,
    cpu: Cpu,
    tensors: Tensors<'a>,
    caches: Vec<CacheShape>,
    /// The latest cache without a window and the latest with one: its index, and its KV heads.
    latest_caches: [Option<(usize, usize)>; 2],
}

pub(super) fn build(file: &ModelFile, family: &Family, config: &Config, cpu: Cpu) -> Result<Graph, Error> {
    let tensors = Tensors::new(file, cpu)?;
    let mut builder = Builder { family, config, cpu, tensors, caches: Vec::new(), latest_caches: [None; 2] };
    let width = config.width;
    let embedding = builder.tensors.rows_of("token_embd.weight", width)?;
    let layers = (0..config.layers.len()).map(|index| builder.layer(index)).collect::<Result<_, _>>()?;
    let has_head = builder.tensors.has("output.weight");
    let graph = Graph {
        width,
        epsilon: config.epsilon,
        gate: family.gate,
        embedding_scale: if family.scales_embedding { libm::sqrtf(width as f32) } else { 1.0 },
        layer_inputs: builder.layer_inputs(embedding.rows)?,
        ropes: builder.ropes()?,
        layers,
        final_norm: builder.tensors.vector(family.final_norm, width)?,
        head: has_head.then(|| builder.tensors.matrix("output.weight", embedding.rows, width)).transpose()?,
        embedding,
        logit_cap: config.logit_cap,
        caches: builder.caches,
    };
    builder.tensors.finish(family.name)?;
    check_proportions(&graph)?;
    Ok(graph)
}

/// Refuses a small file that would make a large, slow context, as one of width 1 with thousands of heads does.
fn check_proportions(graph: &Graph) -> Result<(), Error> {
    let matrices = graph.matrices();
    let weight_bytes: u64 = matrices.iter().map(|weights| weights.bytes.len() as u64).sum();
    let cache: u64 = graph.caches.iter().map(|cache| cache.bytes_per_position() as u64).sum();
    let attention = graph.layers.iter().map(|layer| match &layer.mixer {
        Mixer::Attention(Attention { shape, .. }) => {
            (shape.kv_heads * shape.group * shape.kernel.state_len()) as u64
        }
        Mixer::Convolution(_) => 0,
    });
    let widest = matrices.iter().map(|weights| weights.columns).fold(0, usize::max);
    let layer_inputs = graph.layer_inputs.as_ref().map_or(0, |inputs| inputs.table.columns);
    let floats = attention.sum::<u64>() + widest as u64 + layer_inputs as u64;
    let (needed, allowed) =
        (cache + 4 * floats, TOKEN_BYTES_FLOOR + weight_bytes / WEIGHT_BYTES_PER_TOKEN_BYTE);
    if needed <= allowed {
        return Ok(());
    }
    Err(Error::Unsupported {
        what: format!(
            "a model with {weight_bytes} bytes of weights that needs {needed} bytes for each token"
        ),
        supported: format!("up to {allowed}; its heads or layers are out of proportion to its width"),
    })
}

/// The name of a layer's tensor of weights.
fn name(layer: usize, part: &str) -> String {
    format!("blk.{layer}.{part}.weight")
}

impl Builder<'_> {
    fn layer(&mut self, index: usize) -> Result<Layer, Error> {
        let width = self.config.width;
        let (mixer, mixer_output) = if self.config.layers[index].kv_heads == 0 {
            (
                Mixer::Convolution(self.convolution(index)?),
                self.residual(index, "shortconv.out_proj", width, None)?,
            )
        } else {
            let attention = self.attention(index)?;
            let output = self.residual(
                index,
                "attn_output",
                attention.shape.query_width(),
                Some("post_attention_norm"),
            )?;
            (Mixer::Attention(attention), output)
        };
        // The tensors know the size of the feed-forward network better than the keys do.
        let gate = self.tensors.rows_of(&name(index, "ffn_gate"), width)?;
        Ok(Layer {
            mixer_norm: self.tensors.vector(&name(index, "attn_norm"), width)?,
            mixer,
            mixer_output,
            feed_forward_norm: self.tensors.vector(&name(index, "ffn_norm"), width)?,
            up: self.tensors.matrix(&name(index, "ffn_up"), gate.rows, width)?,
            down: self.residual(index, "ffn_down", gate.rows, Some("post_ffw_norm"))?,
            gate,
            input: self.layer_input(index)?,
            scale: self
                .tensors
                .vector_if(false, &name(index, "layer_output_scale"), 1)?
                .map(|scale| scale[0]),
        })
    }

    fn residual(
        &mut self,
        layer: usize,
        part: &str,
        columns: usize,
        norm: Option<&str>,
    ) -> Result<Residual, Error> {
        let width = self.config.width;
        let norm = norm.filter(|_| self.family.has_post_norms);
        Ok(Residual {
            weights: self.tensors.matrix(&name(layer, part), width, columns)?,
            norm: norm.map(|norm| self.tensors.vector(&name(layer, norm), width)).transpose()?,
        })
    }

    fn attention(&mut self, index: usize) -> Result<Attention, Error> {
        let layer = &self.config.layers[index];
        let kind = usize::from(layer.window.is_some());
        let size = self.config.heads[kind].size;
        let kernel = checked(quernel_core::Attention::new(self.cpu, size));
        let (mut key, mut value) = (None, None);
        if index < self.config.first_shared {
            key = Some(self.projection(index, "k", layer.kv_heads, size)?);
            if !self.family.keys_may_be_values || self.tensors.has(&name(index, "attn_v")) {
                value = Some(self.projection(index, "v", layer.kv_heads, size)?);
            }
            self.latest_caches[kind] = Some((self.caches.len(), layer.kv_heads));
            self.caches.push(CacheShape::KeysAndValues {
                kernel,
                kv_heads: layer.kv_heads,
                window: layer.window,
            });
        } else {
            ["attn_k", "attn_v", "attn_k_norm"]
                .iter()
                .for_each(|part| self.tensors.ignore(&name(index, part)));
        }
        let cache = self.latest_caches[kind].filter(|&(_, kv_heads)| kv_heads == layer.kv_heads);
        let (cache, kv_heads) = cache.ok_or_else(|| FileError::WrongValue {
            key: format!("{}.attention.shared_kv_layers", self.family.name),
            expected: format!("few enough that layer {index} has an earlier one of its kind and shape"),
            found: (self.config.layers.len() - self.config.first_shared).to_string(),
        })?;
        Ok(Attention {
            shape: Heads { kernel, size, kv_heads, group: layer.heads / kv_heads, window: layer.window },
            query: self.projection(index, "q", layer.heads, size)?,
            key,
            value,
            normalizes_values: self.family.normalizes_values,
            score_scale: if self.family.scales_scores { 1.0 / libm::sqrtf(size as f32) } else { 1.0 },
            rope: if self.family.windows_have_own_heads { kind } else { 0 },
            cache,
        })
    }

    fn projection(
        &mut self,
        layer: usize,
        letter: &str,
        heads: usize,
        size: usize,
    ) -> Result<Projection, Error> {
        let stem = format!("blk.{layer}.attn_{letter}");
        let has_norm = self.family.normalizes_heads && letter != "v";
        Ok(Projection {
            weights: self.tensors.matrix(&format!("{stem}.weight"), heads * size, self.config.width)?,
            bias: self.tensors.vector_if(self.family.needs_biases, &format!("{stem}.bias"), heads * size)?,
            norm: has_norm.then(|| self.tensors.vector(&format!("{stem}_norm.weight"), size)).transpose()?,
        })
    }

    fn convolution(&mut self, layer: usize) -> Result<Convolution, Error> {
        let (width, count) = (self.config.width, self.config.taps);
        let by_channel = self.tensors.decoded(&name(layer, "shortconv.conv"), width, count)?;
        let taps = (0..count).flat_map(|tap| by_channel[tap..].iter().step_by(count).copied()).collect();
        let input = self.tensors.matrix(&name(layer, "shortconv.in_proj"), 3 * width, width)?;
        self.caches.push(CacheShape::ConvolutionInputs { width, taps: count });
        Ok(Convolution { input, taps, cache: self.caches.len() - 1 })
    }

    fn layer_input(&mut self, layer: usize) -> Result<Option<LayerInput>, Error> {
        let slice = self.config.layer_input_width;
        if slice == 0 {
            return Ok(None);
        }
        let gate = self.tensors.matrix(&name(layer, "inp_gate"), slice, self.config.width)?;
        Ok(Some(LayerInput { gate, output: self.residual(layer, "proj", slice, Some("post_norm"))? }))
    }

    fn layer_inputs(&mut self, vocab_size: usize) -> Result<Option<LayerInputs>, Error> {
        let slice = self.config.layer_input_width;
        if slice == 0 {
            return Ok(None);
        }
        let all = slice * self.config.layers.len();
        Ok(Some(LayerInputs {
            table: self.tensors.matrix("per_layer_token_embd.weight", vocab_size, all)?,
            projection: self.tensors.matrix("per_layer_model_proj.weight", all, self.config.width)?,
            norm: self.tensors.vector("per_layer_proj_norm.weight", slice)?,
        }))
    }

    fn ropes(&mut self) -> Result<Vec<Rope>, Error> {
        let [global, sliding] = self.config.heads;
        let divisors = self.tensors.vector_if(false, "rope_freqs.weight", global.rotated / 2)?;
        let mut ropes = vec![self.rope(global, divisors.as_deref())];
        ropes.extend(self.family.windows_have_own_heads.then(|| self.rope(sliding, None)));
        Ok(ropes)
    }

    fn rope(&self, head: HeadConfig, divisors: Option<&[f32]>) -> Rope {
        let frequency = |pair: usize| {
            let plain = libm::pow(head.rope_base.into(), -2.0 * pair as f64 / head.rotated as f64);
            (plain / f64::from(head.rope_divisor * divisors.map_or(1.0, |divisors| divisors[pair]))) as f32
        };
        Rope { pairing: self.family.pairing, frequencies: (0..head.rotated / 2).map(frequency).collect() }
    }
}
