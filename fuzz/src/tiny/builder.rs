//! Writes a tiny model's keys, and the tensors around its layers.

use quernel::{OwnedValue, TensorType};
use quernel_core::Format;
use quernel_engine::internal::Family;

use super::{HEAD_SIZES, Layer, Parts, Shape, Tensor, WIDTHS, WINDOWS};
use crate::pick;

const CONTEXT: usize = 300;

pub(super) struct Builder<'a> {
    pub shape: &'a Shape,
    pub family: &'a Family,
    pub width: usize,
    pub parts: Parts,
}

impl Builder<'_> {
    pub fn key(&mut self, name: &str, value: impl Into<OwnedValue>) {
        self.parts.metadata.set(format!("{}.{name}", self.family.name), value);
    }

    pub fn count(&mut self, name: &str, count: usize) {
        self.key(name, count as u32);
    }

    /// A tensor in the next CQ format, if there is one that fits, or else of [blocks](Self::blocks).
    pub fn tensor(&mut self, name: String, columns: usize, rows: usize) {
        let kind = self.shape.cq_kinds.and_then(|kinds| *pick(&kinds, self.parts.tensors.len()));
        match kind.filter(|_| rows > 1 && columns < 300).and_then(|kind| kind.file(rows, columns)) {
            Some(data) => {
                self.parts.tensors.push(Tensor { name, ty: TensorType::I8, dims: [data.len(), 1], data })
            }
            None => self.blocks(name, columns, rows),
        }
    }

    /// A tensor in the next format whose blocks fit its rows.
    pub fn blocks(&mut self, name: String, columns: usize, rows: usize) {
        let types = Format::ALL.iter().map(|format| format.ty());
        let fitting: Vec<_> = types.filter(|ty| ty.bytes_for(columns).is_some()).collect();
        let ty = *pick(&fitting, *pick(&self.shape.formats, self.parts.tensors.len()));
        self.parts.tensors.push(Tensor::new(name, ty, [columns, rows]));
    }

    pub fn weight(&mut self, stem: &str, columns: usize, rows: usize) {
        self.tensor(format!("{stem}.weight"), columns, rows);
    }

    /// A matrix that may have a scale and a bias.
    pub fn product(&mut self, stem: &str, layer: &Layer, columns: usize, rows: usize) {
        self.weight(stem, columns, rows);
        if layer.has_optional_tensors {
            self.tensor(format!("{stem}.scale"), 1, 1);
            self.tensor(format!("{stem}.bias"), rows, 1);
        }
    }

    /// A norm of the residual stream, if the model `has` it. An encoder's have a bias.
    pub fn norm(&mut self, has: bool, stem: &str) {
        if has {
            self.weight(stem, self.width, 1);
        }
        if has && self.family.is_encoder {
            self.tensor(format!("{stem}.bias"), self.width, 1);
        }
    }

    pub fn head_size(&self, slides: bool) -> usize {
        *pick(&HEAD_SIZES, self.shape.head_sizes[usize::from(slides && self.family.windows_have_own_heads)])
    }

    pub fn model(&mut self) {
        let (shape, family, width) = (self.shape, self.family, self.width);
        let mut layers: Vec<Layer> =
            [Some(shape.layers.0)].into_iter().chain(shape.layers.1).flatten().collect();
        layers
            .iter_mut()
            .for_each(|layer| layer.lacks_attention &= family.has_convolutions || family.has_delta_nets);
        let own_caches = layers.len();
        layers.extend(layers.last().copied().filter(|_| shape.shares_cache));
        self.keys(&layers, own_caches);
        self.ropes();

        let vocab_size = 1 + usize::from(shape.vocab_size) % 40;
        self.weight("token_embd", width, vocab_size);
        if family.is_encoder {
            self.encoder_ends()
        } else {
            self.decoder_ends(vocab_size)
        }
        if shape.has_optional_tensors {
            self.weight("v.patch_embd", width, 2);
        }
        // With experts too, a token could need more memory than so small a model is allowed.
        let has_experts = family.experts.is_some() && layers.iter().any(|layer| layer.has_experts);
        let slice = shape.layer_input_width.filter(|_| !has_experts).map(|choice| *pick(&WIDTHS, choice));
        if let Some(slice) = slice {
            self.count("embedding_length_per_layer_input", slice);
            self.weight("per_layer_token_embd", slice * layers.len(), vocab_size);
            self.weight("per_layer_model_proj", width, slice * layers.len());
            self.weight("per_layer_proj_norm", slice, 1);
        }
        for (index, layer) in layers.iter().enumerate() {
            let stem = format!("blk.{index}");
            self.mixer(&stem, layer, index < own_caches);
            self.feed_forward(&stem, layer);
            if let Some(slice) = slice {
                self.weight(&format!("{stem}.inp_gate"), width, slice);
                self.weight(&format!("{stem}.proj"), slice, width);
                self.norm(family.has_post_norms, &format!("{stem}.post_norm"));
            }
            if layer.has_optional_tensors {
                self.weight(&format!("{stem}.layer_output_scale"), 1, 1);
            }
        }
    }

    fn keys(&mut self, layers: &[Layer], own_caches: usize) {
        let (shape, family, width) = (self.shape, self.family, self.width);
        self.parts.metadata.set("general.architecture", shape.architecture());
        if shape.cq_kinds.is_some() {
            let metadata = self.parts.metadata.set("general.architecture", "quernel-cq");
            metadata.set("quernel.architecture", shape.architecture()).set("quernel.format_version", 1u32);
        }
        self.count("embedding_length", width);
        self.count("block_count", layers.len());
        self.count("context_length", CONTEXT);
        self.key("attention.layer_norm_rms_epsilon", 1e-5f32);
        self.key("attention.layer_norm_epsilon", 1e-5f32);
        self.key("attention.recurrent_layers", layers.iter().map(|l| l.lacks_attention).collect::<Vec<_>>());
        self.key("attention.head_count", layers.iter().map(Layer::heads).collect::<Vec<_>>());
        self.key("attention.head_count_kv", layers.iter().map(Layer::kv_heads).collect::<Vec<_>>());
        self.key("attention.sliding_window_pattern", layers.iter().map(|l| l.slides).collect::<Vec<_>>());
        self.count("attention.sliding_window", *pick(&WINDOWS, shape.window));
        self.count("attention.shared_kv_layers", layers.len() - own_caches);
        self.parts.metadata.set("quernel.attention.has_windows", shape.has_windows);
        if family.has_multipliers {
            ["embedding_scale", "residual_scale", "logit_scale"]
                .into_iter()
                .for_each(|key| self.key(key, 0.75f32));
        }
        if family.sharpens_late_queries {
            self.key("attention.temperature_scale", 0.1f32);
            self.count("rope.scaling.original_context_length", *pick(&WINDOWS, shape.window));
        }
    }

    fn ropes(&mut self) {
        let (shape, family) = (self.shape, self.family);
        if shape.has_yarn {
            self.key("rope.scaling.type", "yarn");
            self.key("rope.scaling.factor", 4f32);
        }
        for (suffix, slides) in [("", false), ("_swa", true)] {
            let size = self.head_size(slides);
            let pairs = size / 2 - usize::from(shape.rotated) % (size / 2);
            self.count(&format!("attention.key_length{suffix}"), size);
            self.count(&format!("rope.dimension_count{suffix}"), 2 * pairs);
            if shape.has_rope_divisors && !slides && !family.has_learned_positions {
                let tables =
                    if family.has_long_rope { &["factors_short", "factors_long"][..] } else { &["freqs"] };
                tables.iter().for_each(|table| self.weight(&format!("rope_{table}"), pairs, 1));
            }
        }
    }

    fn decoder_ends(&mut self, vocab_size: usize) {
        self.tensor(self.family.final_norm.into(), self.width, 1);
        if self.shape.has_head {
            self.weight("output", self.width, vocab_size);
        }
        if self.shape.has_optional_tensors {
            self.tensor("output.bias".into(), vocab_size, 1);
        }
    }

    fn encoder_ends(&mut self) {
        let (shape, width) = (self.shape, self.width);
        self.norm(true, "token_embd_norm");
        if self.family.has_learned_positions {
            self.weight("position_embd", width, CONTEXT);
        }
        if shape.has_optional_tensors {
            self.weight("token_types", width, 1 + usize::from(shape.vocab_size % 2));
            self.product("cls", &shape.layers.0, width, width);
        }
        if shape.has_head {
            self.product("cls.output", &shape.layers.0, width, 1);
        }
    }
}
