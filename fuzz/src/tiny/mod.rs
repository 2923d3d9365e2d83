//! Tiny valid models of every architecture, in any shape.

mod builder;
mod feed_forward;
mod mixer;

use arbitrary::{Arbitrary, Unstructured};
use quernel::{GgufWriter, Metadata, ModelFile, TensorType};
use quernel_engine::internal::{FAMILIES, Family};

use self::builder::Builder;
use crate::{CqKind, or_good_error, pick, plausible_weights};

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

    /// Gives so many rows to the tensors that have one for each token.
    pub fn set_vocab_size(&mut self, size: usize) {
        for tensor in &mut self.tensors {
            let (ty, dims) = match &*tensor.name {
                "token_embd.weight" | "per_layer_token_embd.weight" | "output.weight" => {
                    (tensor.ty, [tensor.dims[0], size])
                }
                "output.bias" => (TensorType::F32, [size, 1]),
                _ => continue,
            };
            *tensor = Tensor::new(tensor.name.clone(), ty, dims);
        }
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
    /// How many there are, and how many are chosen.
    experts: [u8; 2],
    layers: (Layer, [Option<Layer>; 2]),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
struct Layer {
    kv_heads: u8,
    group: u8,
    hidden: u8,
    slides: bool,
    /// Whether it is a convolution or a delta-net, in a family that has those.
    lacks_attention: bool,
    has_experts: bool,
    /// Whether matrices that may be one are.
    fuses: bool,
    has_optional_tensors: bool,
}

impl Shape {
    /// The shape that these bytes choose, [without CQ](Self::without_cq). The first chooses the family.
    pub fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let bytes: Vec<_> = bytes.into_iter().take(100).collect();
        Self::arbitrary(&mut Unstructured::new(&bytes)).unwrap().without_cq()
    }

    /// With every matrix in blocks, so that any build runs it.
    pub fn without_cq(self) -> Self {
        Self { cq_kinds: None, ..self }
    }

    /// With a head of its own, which makes an encoder a reranker.
    pub fn with_head(self) -> Self {
        Self { has_head: true, ..self }
    }

    /// The number of values that stand for a token.
    pub fn width(&self) -> usize {
        *pick(&WIDTHS, self.width)
    }

    /// Whether the model has no logits.
    pub fn is_encoder(&self) -> bool {
        self.family().is_encoder
    }

    /// The architecture, which starts the names of its keys.
    pub fn architecture(&self) -> &'static str {
        self.family().name
    }

    fn family(&self) -> &'static Family {
        pick(FAMILIES, self.architecture)
    }

    /// The model, with a tokenizer and a chat template.
    pub fn build(&self) -> Parts {
        let parts = Parts { metadata: text_keys(), tensors: Vec::new() };
        let mut builder = Builder { shape: self, family: self.family(), width: self.width(), parts };
        builder.model();
        builder.parts
    }
}

impl Layer {
    fn kv_heads(&self) -> u8 {
        if self.lacks_attention { 0 } else { 1 + self.kv_heads % 3 }
    }

    fn heads(&self) -> u8 {
        self.kv_heads() * (1 + self.group % 5)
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
