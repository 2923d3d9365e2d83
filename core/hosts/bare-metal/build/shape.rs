//! Reads the sizes of a Llama, and refuses whatever `forward.rs` would get wrong.

use std::collections::{BTreeMap, BTreeSet};

use quernel_core::gguf::{Gguf, Tensor, Value};
use quernel_core::{Cpu, Format, Matrix, TensorType};

use crate::Result;

const ADVICE: &str = "runtime/firmware runs any model";

/// The keys that are read, here or on the board, or that change no logit.
const KNOWN_KEYS: &[&str] = &[
    "attention.head_count",
    "attention.head_count_kv",
    "attention.key_length",
    "attention.layer_norm_rms_epsilon",
    "attention.value_length",
    "block_count",
    "context_length",
    "embedding_length",
    "feed_forward_length",
    "rope.dimension_count",
    "rope.freq_base",
    "vocab_size",
];

#[derive(Clone, Copy)]
pub struct Shape {
    pub layers: usize,
    pub width: usize,
    pub hidden: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    pub vocabulary: usize,
    /// The most bytes that the input of a product takes, once it is rounded.
    pub rounded_bytes: usize,
}

impl Shape {
    pub fn read(gguf: Gguf<'_>) -> Result<Self> {
        check_keys(gguf)?;
        let count = |key: &str, default: Option<usize>| {
            let read = |value: Value<'_>| value.as_u64().and_then(|count| count.try_into().ok());
            let count = gguf.get(&format!("llama.{key}")).map_or(default, read);
            count
                .filter(|count| (1..=1 << 16).contains(count))
                .ok_or(format!("llama.{key} must be from 1 to 65536"))
        };
        let rows = |name| {
            gguf.tensor(name).map(|tensor| tensor.rows()).ok_or(format!("the model has no {name}; {ADVICE}"))
        };
        let (width, heads) = (count("embedding_length", None)?, count("attention.head_count", None)?);
        let kv_heads = count("attention.head_count_kv", Some(heads))?;
        let head_size = count("attention.key_length", Some(width / heads))?;
        if !heads.is_multiple_of(kv_heads) || !head_size.is_multiple_of(2) {
            return Err(format!(
                "{heads} heads of {head_size} values with {kv_heads} KV heads are not possible"
            )
            .into());
        }
        if count("rope.dimension_count", Some(head_size))? != head_size {
            return Err(format!("RoPE on a part of each head is not implemented here; {ADVICE}").into());
        }
        let shape = Self {
            layers: count("block_count", None)?,
            width,
            hidden: rows("blk.0.ffn_up.weight")?,
            heads,
            kv_heads,
            head_size,
            vocabulary: rows("token_embd.weight")?,
            rounded_bytes: 0,
        };
        Ok(Self { rounded_bytes: rounded_bytes(&shape.matrices(gguf)?)?, ..shape })
    }

    /// The rows and columns of every tensor that the model may have.
    fn tensors(self) -> BTreeMap<String, [usize; 2]> {
        let Self { width, hidden, head_size, vocabulary, .. } = self;
        let (queries, keys) = (self.heads * head_size, self.kv_heads * head_size);
        let of_layer = [
            ("attn_norm", [1, width]),
            ("attn_q", [queries, width]),
            ("attn_k", [keys, width]),
            ("attn_v", [keys, width]),
            ("attn_output", [width, queries]),
            ("ffn_norm", [1, width]),
            ("ffn_gate", [hidden, width]),
            ("ffn_up", [hidden, width]),
            ("ffn_down", [width, hidden]),
        ];
        let others = [
            ("token_embd", [vocabulary, width]),
            ("output", [vocabulary, width]),
            ("output_norm", [1, width]),
            ("rope_freqs", [1, head_size / 2]),
        ];
        let in_layer = |index| of_layer.map(|(name, dims)| (format!("blk.{index}.{name}.weight"), dims));
        (0..self.layers)
            .flat_map(in_layer)
            .chain(others.map(|(name, dims)| (format!("{name}.weight"), dims)))
            .collect()
    }

    /// Checks every tensor, and returns the matrices among them.
    fn matrices<'a>(self, gguf: Gguf<'a>) -> Result<Vec<Tensor<'a>>> {
        if let Some((name, id)) = gguf.unknown_tensors().next() {
            return Err(format!("the tensor {name:?} has the unknown type {id}").into());
        }
        let (mut expected, mut matrices) = (self.tensors(), Vec::new());
        for tensor in gguf.tensors() {
            let (name, found) = (tensor.name, [tensor.rows(), tensor.columns()]);
            match expected.remove(name) {
                None => return Err(format!("the tensor {name:?} is not used here; {ADVICE}").into()),
                Some(dims) if dims != found => {
                    return Err(format!("{name} is {found:?}, but must be {dims:?}").into());
                }
                Some([1, _]) if tensor.ty != TensorType::F32 => {
                    return Err(format!("{name} must be F32; {ADVICE}").into());
                }
                Some([1, _]) => {}
                Some(_) => matrices.push(tensor),
            }
        }
        match expected.keys().find(|name| !["output.weight", "rope_freqs.weight"].contains(&name.as_str())) {
            Some(name) => Err(format!("the model has no {name}").into()),
            None => Ok(matrices),
        }
    }
}

fn check_keys(gguf: Gguf<'_>) -> Result {
    let architecture = gguf.get("general.architecture").and_then(|value| value.as_str()).unwrap_or_default();
    if architecture != "llama" {
        return Err(format!(
            "the architecture is {architecture:?}, and this example has only llama; {ADVICE}"
        )
        .into());
    }
    let is_unknown = |key: &str, value: Value<'_>| match key.strip_prefix("llama.") {
        Some("rope.scaling.type") => value.as_str() != Some("none"),
        Some("rope.freq_base") => !value.as_f32().is_some_and(|base| base > 0.0),
        Some(key) => !KNOWN_KEYS.contains(&key),
        None => key.starts_with("prism."),
    };
    match gguf.metadata().find(|&(key, value)| is_unknown(key, value)) {
        Some((key, _)) => {
            Err(format!("the key {key:?} asks for what is not implemented here; {ADVICE}").into())
        }
        None => Ok(()),
    }
}

fn rounded_bytes(matrices: &[Tensor<'_>]) -> Result<usize> {
    let mut most = 0;
    for tensor in matrices {
        let Some(format) = Format::of(tensor.ty) else {
            let names: BTreeSet<_> = matrices.iter().map(|tensor| tensor.ty.name().to_lowercase()).collect();
            let names = Vec::from_iter(names).join(",");
            return Err(format!("the model needs other kernels; set QUERNEL_FORMATS={names}").into());
        };
        let matrix = Matrix::new(Cpu::SCALAR, format, tensor.data, tensor.rows(), tensor.columns())?;
        most = most.max(matrix.rounding().bytes(matrix.columns(), 1));
    }
    Ok(most)
}
