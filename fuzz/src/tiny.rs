//! Tiny valid models of every architecture, in any shape.

use arbitrary::Arbitrary;
use quernel::{GgufWriter, Metadata, ModelFile, OwnedValue, TensorType};
use quernel_core::Format;

use crate::{CqKind, or_good_error, pick, plausible_weights};

const ARCHITECTURES: [&str; 5] = ["llama", "qwen2", "qwen3", "lfm2", "gemma4"];
/// Around the widths of vectors, blocks and spans. Wide models are slow, so they are rare.
const WIDTHS: [usize; 24] =
    [32, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 16, 17, 31, 32, 32, 32, 33, 64, 96, 256, 257];
const HEAD_SIZES: [usize; 8] = [16, 2, 3, 6, 17, 32, 34, 64];
/// Around the free rewind and the pieces of the cache.
const WINDOWS: [usize; 6] = [1, 2, 8, 33, 127, 129];

const TOKENS: [&str; 8] = ["<unk>", "<s>", "</s>", "\u{2581}", "a", "\u{2581}a", "<0xC3>", "<0xA9>"];
const TOKEN_TYPES: [i32; 8] = [2, 3, 3, 1, 1, 1, 6, 6];
const TEMPLATE: &str = "{% for message in messages %}{{ message.content + eos_token }}{% endfor %}";

/// A tensor of [`Parts`].
pub struct Tensor {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: TensorType,
    /// Its columns and rows.
    pub dims: [usize; 2],
    /// Its blocks.
    pub data: Vec<u8>,
}

impl Tensor {
    /// A tensor of plausible weights.
    pub fn new(name: String, ty: TensorType, dims: [usize; 2]) -> Self {
        Self { name, ty, dims, data: plausible_weights(ty, dims[0] * dims[1]) }
    }
}

/// A model file taken apart.
pub struct Parts {
    /// The keys.
    pub metadata: Metadata,
    /// The tensors.
    pub tensors: Vec<Tensor>,
}

impl Parts {
    /// The bytes of a GGUF file, unless the writer refuses the parts.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        let list = self.tensors.iter().map(|tensor| (&tensor.name, tensor.ty, tensor.dims));
        let mut writer = or_good_error(GgufWriter::new(Vec::new(), &self.metadata, list))?;
        self.tensors.iter().for_each(|tensor| writer.write_data(&tensor.data).unwrap());
        Some(writer.finish().unwrap())
    }

    /// That file, if it opens.
    pub fn file(&self) -> Option<ModelFile> {
        or_good_error(ModelFile::from_bytes(self.bytes()?))
    }
}

/// Choices that always make a valid model.
#[derive(Arbitrary, Debug)]
pub struct Shape {
    architecture: u8,
    width: u8,
    vocab_size: u8,
    /// For layers that see every position, and for those with a window.
    head_sizes: [u8; 2],
    rotated: u8,
    window: u8,
    /// Matrices take these in turn.
    formats: [u8; 3],
    /// If there are any, the file is a CQ container, and its matrices take these in turn.
    cq_kinds: Option<[Option<CqKind>; 3]>,
    has_head: bool,
    has_rope_divisors: bool,
    has_yarn: bool,
    /// Whether the windows count in any family.
    has_windows: bool,
    /// Whether the head has a bias, and there is a vision tensor.
    has_optional_tensors: bool,
    layer_input_width: Option<u8>,
    /// Whether to end with a copy of the last layer that reads its cache.
    shares_cache: bool,
    layers: (Layer, [Option<Layer>; 2]),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
struct Layer {
    kv_heads: u8,
    group: u8,
    hidden: u8,
    slides: bool,
    is_convolution: bool,
    fuses_qkv: bool,
    has_optional_tensors: bool,
}

impl Shape {
    /// The architecture, which starts the names of its keys.
    pub fn architecture(&self) -> &'static str {
        ARCHITECTURES[usize::from(self.architecture) % ARCHITECTURES.len()]
    }

    /// The model, with a tokenizer and a chat template.
    pub fn build(&self) -> Parts {
        let parts = Parts { metadata: text_keys(), tensors: Vec::new() };
        let (width, is_gemma) = (*pick(&WIDTHS, self.width), self.architecture() == "gemma4");
        let mut builder = Builder { shape: self, width, is_gemma, parts };
        builder.model();
        builder.parts
    }
}

fn text_keys() -> Metadata {
    let mut metadata = Metadata::new();
    metadata
        .set("tokenizer.ggml.model", "llama")
        .set("tokenizer.ggml.tokens", TOKENS)
        .set("tokenizer.ggml.token_type", TOKEN_TYPES)
        .set("tokenizer.ggml.scores", [0f32; 8])
        .set("tokenizer.ggml.bos_token_id", 1u32)
        .set("tokenizer.ggml.eos_token_id", 2u32)
        .set("tokenizer.chat_template", TEMPLATE);
    metadata
}

struct Builder<'a> {
    shape: &'a Shape,
    width: usize,
    is_gemma: bool,
    parts: Parts,
}

impl Builder<'_> {
    fn key(&mut self, name: &str, value: impl Into<OwnedValue>) {
        self.parts.metadata.set(format!("{}.{name}", self.shape.architecture()), value);
    }

    fn count(&mut self, name: &str, count: usize) {
        self.key(name, count as u32);
    }

    /// A tensor in the next format whose blocks fit its rows.
    fn tensor(&mut self, name: String, columns: usize, rows: usize) {
        let kind = self.shape.cq_kinds.and_then(|kinds| *pick(&kinds, self.parts.tensors.len()));
        if let Some(data) =
            kind.filter(|_| rows > 1 && columns < 300).and_then(|kind| kind.file(rows, columns))
        {
            return self.parts.tensors.push(Tensor { name, ty: TensorType::I8, dims: [data.len(), 1], data });
        }
        let types = Format::ALL.iter().map(|format| format.ty());
        let fitting: Vec<_> = types.filter(|ty| ty.bytes_for(columns).is_some()).collect();
        let ty = *pick(&fitting, *pick(&self.shape.formats, self.parts.tensors.len()));
        self.parts.tensors.push(Tensor::new(name, ty, [columns, rows]));
    }

    fn weight(&mut self, stem: &str, columns: usize, rows: usize) {
        self.tensor(format!("{stem}.weight"), columns, rows);
    }

    fn head_size(&self, slides: bool) -> usize {
        *pick(&HEAD_SIZES, self.shape.head_sizes[usize::from(slides && self.is_gemma)])
    }

    fn model(&mut self) {
        let (shape, width, is_lfm2) = (self.shape, self.width, self.shape.architecture() == "lfm2");
        let mut layers: Vec<Layer> =
            [Some(shape.layers.0)].into_iter().chain(shape.layers.1).flatten().collect();
        layers.iter_mut().for_each(|layer| layer.is_convolution &= is_lfm2);
        let own_caches = layers.len();
        layers.extend(layers.last().copied().filter(|_| shape.shares_cache));

        self.parts.metadata.set("general.architecture", shape.architecture());
        if shape.cq_kinds.is_some() {
            let metadata = self.parts.metadata.set("general.architecture", "quernel-cq");
            metadata.set("quernel.architecture", shape.architecture()).set("quernel.format_version", 1u32);
        }
        self.count("embedding_length", width);
        self.count("block_count", layers.len());
        self.count("context_length", 300);
        self.key("attention.layer_norm_rms_epsilon", 1e-5f32);
        self.key("attention.head_count", layers.iter().map(Layer::heads).collect::<Vec<_>>());
        self.key("attention.head_count_kv", layers.iter().map(Layer::kv_heads).collect::<Vec<_>>());
        self.key("attention.sliding_window_pattern", layers.iter().map(|l| l.slides).collect::<Vec<_>>());
        self.count("attention.sliding_window", *pick(&WINDOWS, shape.window));
        self.count("attention.shared_kv_layers", layers.len() - own_caches);
        self.parts.metadata.set("quernel.attention.has_windows", shape.has_windows);
        if shape.has_yarn {
            self.key("rope.scaling.type", "yarn");
            self.key("rope.scaling.factor", 4f32);
        }
        self.count("shortconv.l_cache", *pick(&WINDOWS, shape.window));
        for (suffix, slides) in [("", false), ("_swa", true)] {
            let size = self.head_size(slides);
            let pairs = size / 2 - usize::from(shape.rotated) % (size / 2);
            self.count(&format!("attention.key_length{suffix}"), size);
            self.count(&format!("rope.dimension_count{suffix}"), 2 * pairs);
            if shape.has_rope_divisors && !slides {
                self.weight("rope_freqs", pairs, 1);
            }
        }

        let vocab_size = 1 + usize::from(shape.vocab_size) % 40;
        self.weight("token_embd", width, vocab_size);
        self.weight(if is_lfm2 { "token_embd_norm" } else { "output_norm" }, width, 1);
        if shape.has_head {
            self.weight("output", width, vocab_size);
        }
        if shape.has_optional_tensors {
            self.tensor("output.bias".into(), vocab_size, 1);
            self.weight("v.patch_embd", width, 2);
        }
        let slice = shape.layer_input_width.map(|choice| *pick(&WIDTHS, choice));
        if let Some(slice) = slice {
            self.count("embedding_length_per_layer_input", slice);
            self.weight("per_layer_token_embd", slice * layers.len(), vocab_size);
            self.weight("per_layer_model_proj", width, slice * layers.len());
            self.weight("per_layer_proj_norm", slice, 1);
        }
        for (index, layer) in layers.iter().enumerate() {
            self.layer(&format!("blk.{index}"), layer, index < own_caches, slice);
        }
    }

    fn layer(&mut self, stem: &str, layer: &Layer, has_cache: bool, slice: Option<usize>) {
        let (width, hidden, size) = (self.width, *pick(&WIDTHS, layer.hidden), self.head_size(layer.slides));
        let mut weights = vec![
            ("attn_norm", width, 1),
            ("ffn_norm", width, 1),
            ("ffn_gate", width, hidden),
            ("ffn_up", width, hidden),
            ("ffn_down", hidden, width),
        ];
        weights.extend(self.is_gemma.then_some(("post_ffw_norm", width, 1)));
        weights.extend(layer.has_optional_tensors.then_some(("layer_output_scale", 1, 1)));
        if let Some(slice) = slice {
            weights.extend([("inp_gate", width, slice), ("proj", slice, width)]);
            weights.extend(self.is_gemma.then_some(("post_norm", width, 1)));
        }
        if layer.is_convolution {
            weights.extend([
                ("shortconv.conv", *pick(&WINDOWS, self.shape.window), width),
                ("shortconv.in_proj", width, 3 * width),
                ("shortconv.out_proj", width, width),
            ]);
        } else {
            weights.push(("attn_output", usize::from(layer.heads()) * size, width));
            weights.extend(self.is_gemma.then_some(("post_attention_norm", width, 1)));
            self.attention_inputs(stem, layer, has_cache);
        }
        for (part, columns, rows) in weights {
            self.weight(&format!("{stem}.{part}"), columns, rows);
            if layer.has_optional_tensors && ["ffn_gate", "ffn_up", "ffn_down", "attn_output"].contains(&part)
            {
                self.scale_and_bias(&format!("{stem}.{part}"), rows);
            }
        }
    }

    fn scale_and_bias(&mut self, stem: &str, rows: usize) {
        self.tensor(format!("{stem}.scale"), 1, 1);
        self.tensor(format!("{stem}.bias"), rows, 1);
    }

    fn attention_inputs(&mut self, stem: &str, layer: &Layer, has_cache: bool) {
        let size = self.head_size(layer.slides);
        let [queries, keys] = [layer.heads(), layer.kv_heads()].map(|heads| usize::from(heads) * size);
        let has_values = layer.has_optional_tensors || !self.is_gemma;
        let count = if has_cache { 2 + usize::from(has_values) } else { 1 };
        let (fused, apart) = ([("qkv", queries + 2 * keys)], [("q", queries), ("k", keys), ("v", keys)]);
        let products = if layer.fuses_qkv { &fused } else { &apart[..count] };
        for &(letters, rows) in products {
            self.weight(&format!("{stem}.attn_{letters}"), self.width, rows);
            if layer.has_optional_tensors {
                self.scale_and_bias(&format!("{stem}.attn_{letters}"), rows);
            }
        }
        if !["llama", "qwen2"].contains(&self.shape.architecture()) {
            for letter in ["q", "k"].iter().take(1 + usize::from(has_cache)) {
                self.weight(&format!("{stem}.attn_{letter}_norm"), size, 1);
            }
        }
    }
}

impl Layer {
    fn kv_heads(&self) -> u8 {
        if self.is_convolution { 0 } else { 1 + self.kv_heads % 3 }
    }

    fn heads(&self) -> u8 {
        self.kv_heads() * (1 + self.group % 5)
    }
}
