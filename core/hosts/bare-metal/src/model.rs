//! Finds the weights in a GGUF file. The matrices stay where they are, in flash.

use core::fmt;

use quernel_core::gguf::{self, Gguf};
use quernel_core::{Cpu, Format, Matrix, TensorType};

// The buffers are static, so the model's shape is fixed when the firmware is built.
pub const LAYERS: usize = 2;
pub const WIDTH: usize = 64;
pub const HIDDEN: usize = 32;
pub const HEADS: usize = 4;
pub const KV_HEADS: usize = 2;
pub const HEAD_SIZE: usize = 16;
pub const VOCABULARY: usize = 285;

pub const CPU: Cpu = Cpu::SCALAR;

/// Only the kernels of these formats are linked in.
const FORMATS: [Format; 2] = [Format::Q4_0, Format::Q8_0];

pub struct Model<'a> {
    pub embedding: Matrix<'a>,
    pub layers: [Layer<'a>; LAYERS],
    pub final_norm: [f32; WIDTH],
    pub head: Matrix<'a>,
    pub epsilon: f32,
    pub frequencies: [f32; HEAD_SIZE / 2],
}

pub struct Layer<'a> {
    pub attention_norm: [f32; WIDTH],
    pub query: Matrix<'a>,
    pub key: Matrix<'a>,
    pub value: Matrix<'a>,
    pub output: Matrix<'a>,
    pub feed_forward_norm: [f32; WIDTH],
    pub gate: Matrix<'a>,
    pub up: Matrix<'a>,
    pub down: Matrix<'a>,
}

impl<'a> Model<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        let gguf = Gguf::parse(file).map_err(Error::File)?;
        let number = |key| gguf.get(key).and_then(|value| value.as_f32()).ok_or(Error::Lacks(key));
        let tensors = Tensors { gguf, prefix: "" };

        let base = f64::from(number("llama.rope.freq_base")?);
        let divisors: [f32; HEAD_SIZE / 2] = tensors.vector("rope_freqs.weight")?;
        let frequency = |pair| libm::pow(base, -2.0 * pair as f64 / HEAD_SIZE as f64);
        Ok(Self {
            embedding: tensors.matrix("token_embd.weight")?,
            layers: [Layer::find(gguf, "blk.0.")?, Layer::find(gguf, "blk.1.")?],
            final_norm: tensors.vector("output_norm.weight")?,
            head: tensors.matrix("output.weight")?,
            epsilon: number("llama.attention.layer_norm_rms_epsilon")?,
            frequencies: core::array::from_fn(|pair| (frequency(pair) / f64::from(divisors[pair])) as f32),
        })
    }
}

impl<'a> Layer<'a> {
    fn find(gguf: Gguf<'a>, prefix: &'static str) -> Result<Self, Error> {
        let tensors = Tensors { gguf, prefix };
        Ok(Self {
            attention_norm: tensors.vector("attn_norm.weight")?,
            query: tensors.matrix("attn_q.weight")?,
            key: tensors.matrix("attn_k.weight")?,
            value: tensors.matrix("attn_v.weight")?,
            output: tensors.matrix("attn_output.weight")?,
            feed_forward_norm: tensors.vector("ffn_norm.weight")?,
            gate: tensors.matrix("ffn_gate.weight")?,
            up: tensors.matrix("ffn_up.weight")?,
            down: tensors.matrix("ffn_down.weight")?,
        })
    }
}

/// The tensors whose names start with `prefix`.
struct Tensors<'a> {
    gguf: Gguf<'a>,
    prefix: &'static str,
}

impl<'a> Tensors<'a> {
    fn find(&self, name: &'static str) -> Result<gguf::Tensor<'a>, Error> {
        let found = self.gguf.tensors().find(|tensor| tensor.name.strip_prefix(self.prefix) == Some(name));
        found.ok_or(Error::Lacks(name))
    }

    fn matrix(&self, name: &'static str) -> Result<Matrix<'a>, Error> {
        let tensor = self.find(name)?;
        let format = FORMATS.into_iter().find(|format| format.ty() == tensor.ty);
        let format = format.ok_or(quernel_core::Error::Unsupported(tensor.ty))?;
        Ok(Matrix::new(CPU, format, tensor.data, tensor.rows(), tensor.columns())?)
    }

    fn vector<const N: usize>(&self, name: &'static str) -> Result<[f32; N], Error> {
        let tensor = self.find(name)?;
        match <&[[u8; 4]; N]>::try_from(tensor.data.as_chunks().0) {
            Ok(words) if tensor.ty == TensorType::F32 => Ok(words.map(f32::from_le_bytes)),
            _ => Err(Error::Lacks(name)),
        }
    }
}

pub enum Error {
    File(gguf::Error),
    Lacks(&'static str),
    Kernel(quernel_core::Error),
}

impl From<quernel_core::Error> for Error {
    fn from(error: quernel_core::Error) -> Self {
        Self::Kernel(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(error) => error.fmt(f),
            Self::Lacks(name) => write!(f, "the model has no {name} of the type and size that was built for"),
            Self::Kernel(error) => error.fmt(f),
        }
    }
}
