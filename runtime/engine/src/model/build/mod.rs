//! Joins a file's hyperparameters and tensors into a [`Graph`].

mod ends;
mod feed_forward;
mod mixer;
mod proportions;

use quernel_base::error::Error;
use quernel_base::prelude::*;
use quernel_core::Cpu;

pub(crate) use self::ends::OTHER_HEADS;
use super::config::{Config, HeadConfig};
use super::graph::{CacheShape, Graph, Layer, LayerInput, LayerInputs, LayerNorm, Residual, Rope};
use super::tensors::Tensors;
use super::weights::Weights;
use crate::family::Family;
use crate::file::ModelFile;

const LONG_DIVISORS: &str = "rope_factors_long.weight";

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
    let ends = builder.ends(&mut embedding)?;
    for unused in config.layers.len()..config.layers.len() + config.unused_layers {
        builder.tensors.ignore_all(&format!("blk.{unused}."));
    }
    let graph = Graph {
        width,
        epsilon: config.epsilon,
        gate: family.gate,
        embedding_scale: config.multipliers.embedding,
        layer_inputs: builder.layer_inputs(vocab_size)?,
        ropes: builder.ropes()?,
        longest_short_context: builder.has_long_rope().then_some(config.original_context),
        layers,
        ends,
        embedding,
        caches: builder.caches,
    };
    builder.tensors.finish(family.name)?;
    proportions::check(&graph)?;
    Ok(graph)
}

/// The name of a layer's tensor of weights.
fn name(layer: usize, part: &str) -> String {
    format!("blk.{layer}.{part}.weight")
}

impl Builder<'_> {
    fn layer(&mut self, index: usize) -> Result<Layer, Error> {
        let (mixer, output, columns) = self.mixer(index)?;
        Ok(Layer {
            mixer,
            mixer_output: Residual {
                stream_norm: self.stream_norm(index, "attn_output_norm")?,
                ..self.residual(index, output, columns, Some("post_attention_norm"))?
            },
            mixer_norm: self.pre_norm(index, "attn_norm")?,
            feed_forward: self.feed_forward(index)?,
            input: self.layer_input(index)?,
            scale: self.tensors.optional_vector(&name(index, "layer_output_scale"), 1)?.map(|scale| scale[0]),
        })
    }

    /// The weights of a norm as wide as the residual stream.
    fn norm(&mut self, layer: usize, part: &str) -> Result<Vec<f32>, Error> {
        self.tensors.vector(&name(layer, part), self.config.width)
    }

    /// The same for one before a part of a layer, which an encoder lacks.
    fn pre_norm(&mut self, layer: usize, part: &str) -> Result<Option<Vec<f32>>, Error> {
        (!self.family.is_encoder).then(|| self.norm(layer, part)).transpose()
    }

    /// What an encoder has after that part instead.
    fn stream_norm(&mut self, layer: usize, part: &str) -> Result<Option<LayerNorm>, Error> {
        self.family.is_encoder.then(|| self.layer_norm(&format!("blk.{layer}.{part}"))).transpose()
    }

    fn layer_norm(&mut self, stem: &str) -> Result<LayerNorm, Error> {
        let mut vector = |end| self.tensors.vector(&format!("{stem}.{end}"), self.config.width);
        Ok(LayerNorm { weights: vector("weight")?, bias: vector("bias")? })
    }

    /// The weights of a norm that follows a product, if the model has those.
    fn post_norm(&mut self, layer: usize, part: Option<&str>) -> Result<Option<Vec<f32>>, Error> {
        let lacks_all = self.family.may_lack_post_norms && !self.tensors.has(&name(0, "post_attention_norm"));
        part.filter(|_| self.family.has_post_norms && !lacks_all)
            .map(|part| self.norm(layer, part))
            .transpose()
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
        let mut weights = self.tensors.product(&format!("blk.{layer}.{part}"), self.config.width, columns)?;
        weights.amplify(self.config.multipliers.residual);
        Ok(Residual { weights, norm: self.post_norm(layer, norm)?, stream_norm: None })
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
        if self.family.has_learned_positions {
            return Ok(Vec::new());
        }
        let [global, sliding] = self.config.heads;
        let has_two_tables = self.has_long_rope();
        let mut table = |name| self.tensors.vector(name, global.rotated / 2);
        let (divisors, long_divisors) = match has_two_tables {
            true => (Some(table("rope_factors_short.weight")?), Some(table(LONG_DIVISORS)?)),
            false => (self.tensors.optional_vector("rope_freqs.weight", global.rotated / 2)?, None),
        };
        let mut ropes = vec![self.rope(global, divisors.as_deref(), long_divisors.as_deref())];
        ropes.extend(self.family.windows_have_own_rope.then(|| self.rope(sliding, None, None)));
        Ok(ropes)
    }

    fn has_long_rope(&self) -> bool {
        self.family.has_long_rope && self.tensors.has(LONG_DIVISORS)
    }

    fn rope(&self, head: HeadConfig, divisors: Option<&[f32]>, long_divisors: Option<&[f32]>) -> Rope {
        let frequencies = |divisors| head.scaling.frequencies(head.rope_base, head.rotated, divisors);
        Rope {
            pairing: self.family.pairing,
            frequencies: frequencies(divisors),
            long_frequencies: long_divisors.map(|divisors| frequencies(Some(divisors))),
            magnitude: head.scaling.magnitude,
        }
    }
}
