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
use super::weights::Weights;
use crate::family::{FINAL_NORM, Family};
use crate::file::ModelFile;

const QKV: [&str; 3] = ["attn_q", "attn_k", "attn_v"];
/// The heads of rerankers and embedders, which the logits do not pass through.
const OTHER_HEADS: [&str; 3] = ["cls.output.weight", "dense_2.weight", "dense_2.bias"];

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
    let vocab_size = builder.tensors.rows("token_embd.weight")?;
    let mut embedding = builder.tensors.matrix("token_embd.weight", vocab_size, width)?;
    let layers = (0..config.layers.len()).map(|index| builder.layer(index)).collect::<Result<_, _>>()?;
    let has_head = builder.tensors.has("output.weight");
    let mut head =
        has_head.then(|| builder.tensors.matrix("output.weight", vocab_size, width)).transpose()?;
    builder.tensors.add_scale_and_bias("output", head.as_mut().unwrap_or(&mut embedding))?;
    let final_norm = if builder.tensors.has(FINAL_NORM) { FINAL_NORM } else { family.final_norm };
    OTHER_HEADS.iter().for_each(|name| builder.tensors.ignore(name));
    let graph = Graph {
        width,
        epsilon: config.epsilon,
        gate: family.gate,
        embedding_scale: if family.scales_embedding { libm::sqrtf(width as f32) } else { 1.0 },
        layer_inputs: builder.layer_inputs(vocab_size)?,
        ropes: builder.ropes()?,
        layers,
        final_norm: builder.tensors.vector(final_norm, width)?,
        head,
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
        let hidden = self.tensors.rows(&name(index, "ffn_gate"))?;
        let gate = self.product(index, "ffn_gate", hidden)?;
        Ok(Layer {
            mixer_norm: self.tensors.vector(&name(index, "attn_norm"), width)?,
            mixer,
            mixer_output,
            feed_forward_norm: self.tensors.vector(&name(index, "ffn_norm"), width)?,
            up: self.product(index, "ffn_up", hidden)?,
            down: self.residual(index, "ffn_down", hidden, Some("post_ffw_norm"))?,
            gate,
            input: self.layer_input(index)?,
            scale: self.tensors.optional_vector(&name(index, "layer_output_scale"), 1)?.map(|scale| scale[0]),
        })
    }

    /// A matrix that multiplies the residual stream.
    fn product(&mut self, layer: usize, part: &str, rows: usize) -> Result<Weights, Error> {
        self.tensors.product(&format!("blk.{layer}.{part}"), rows, self.config.width)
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
            weights: self.tensors.product(&format!("blk.{layer}.{part}"), width, columns)?,
            norm: norm.map(|norm| self.tensors.vector(&name(layer, norm), width)).transpose()?,
        })
    }

    fn attention(&mut self, index: usize) -> Result<Attention, Error> {
        let layer = &self.config.layers[index];
        let kind = usize::from(layer.window.is_some());
        let size = self.config.heads[kind].size;
        let kernel = checked(quernel_core::Attention::new(self.cpu, size));
        let writes_cache = index < self.config.first_shared;
        let rows = [layer.heads, layer.kv_heads, layer.kv_heads].map(|heads| heads * size);
        let (products, [query, key, value]) = if self.tensors.has(&name(index, "attn_qkv")) {
            (vec![self.fused_product(index, rows)?], [(0, 0), (0, rows[0]), (0, rows[0] + rows[1])])
        } else {
            let has_values = !self.family.keys_may_be_values || self.tensors.has(&name(index, "attn_v"));
            let count = if writes_cache { 2 + usize::from(has_values) } else { 1 };
            let products =
                QKV.iter().zip(rows).take(count).map(|(part, rows)| self.product(index, part, rows));
            (products.collect::<Result<_, _>>()?, [(0, 0), (1, 0), (count - 1, 0)])
        };
        let mut cached = None;
        if writes_cache {
            cached = Some([
                self.projection(index, key, Some("attn_k_norm"), size)?,
                self.projection(index, value, None, size)?,
            ]);
            self.latest_caches[kind] = Some((self.caches.len(), layer.kv_heads));
            self.caches.push(CacheShape::KeysAndValues {
                kernel,
                kv_heads: layer.kv_heads,
                window: layer.window,
            });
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
            shape: Heads { kernel, size, kv_heads, group: layer.heads / kv_heads, window: layer.window },
            products,
            query: self.projection(index, query, Some("attn_q_norm"), size)?,
            cached,
            normalizes_values: self.family.normalizes_values,
            score_scale: self.config.score_scale.unwrap_or(usual_scale),
            rope: if self.family.windows_have_own_heads { kind } else { 0 },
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
        (product, first_row): (usize, usize),
        norm: Option<&str>,
        size: usize,
    ) -> Result<Projection, Error> {
        let norm = norm.filter(|_| self.family.normalizes_heads);
        let norm = norm.map(|norm| self.tensors.vector(&name(layer, norm), size)).transpose()?;
        Ok(Projection { product, first_row, norm })
    }

    fn convolution(&mut self, layer: usize) -> Result<Convolution, Error> {
        let (width, count) = (self.config.width, self.config.taps);
        let by_channel = self.tensors.decoded(&name(layer, "shortconv.conv"), width, count)?;
        let taps = (0..count).flat_map(|tap| by_channel[tap..].iter().step_by(count).copied()).collect();
        let input = self.product(layer, "shortconv.in_proj", 3 * width)?;
        self.caches.push(CacheShape::ConvolutionInputs { width, taps: count });
        Ok(Convolution { input, taps, cache: self.caches.len() - 1 })
    }

    fn layer_input(&mut self, layer: usize) -> Result<Option<LayerInput>, Error> {
        let slice = self.config.layer_input_width;
        if slice == 0 {
            return Ok(None);
        }
        let gate = self.product(layer, "inp_gate", slice)?;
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
        let divisors = self.tensors.optional_vector("rope_freqs.weight", global.rotated / 2)?;
        let mut ropes = vec![self.rope(global, divisors.as_deref())];
        ropes.extend(self.family.windows_have_own_heads.then(|| self.rope(sliding, None)));
        Ok(ropes)
    }

    fn rope(&self, head: HeadConfig, divisors: Option<&[f32]>) -> Rope {
        let frequencies = head.scaling.frequencies(head.rope_base, head.rotated, divisors);
        Rope { pairing: self.family.pairing, frequencies, magnitude: head.scaling.magnitude }
    }
}
