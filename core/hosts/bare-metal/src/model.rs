//! Finds the weights in a GGUF file. They stay where they are, in flash.

use core::fmt;

use quernel_core::gguf::{self, Gguf};
use quernel_core::{Cpu, Format, Matrix, TensorType};

use crate::built::{HEAD_SIZE, LAYERS, WIDTH};

pub const CPU: Cpu = Cpu::SCALAR;

/// The bytes of a norm's floats.
pub type Norm = [[u8; 4]; WIDTH];

pub struct Model<'a> {
    pub embedding: Matrix<'a>,
    pub layers: [Layer<'a>; LAYERS],
    pub final_norm: &'a Norm,
    pub head: Matrix<'a>,
    pub epsilon: f32,
    pub frequencies: [f32; HEAD_SIZE / 2],
}

#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub attention_norm: &'a Norm,
    pub query: Matrix<'a>,
    pub key: Matrix<'a>,
    pub value: Matrix<'a>,
    pub output: Matrix<'a>,
    pub feed_forward_norm: &'a Norm,
    pub gate: Matrix<'a>,
    pub up: Matrix<'a>,
    pub down: Matrix<'a>,
}

impl<'a> Model<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        let gguf = Gguf::parse(file).map_err(Error::File)?;
        let number = |key| gguf.get(key).and_then(|value| value.as_f32()).ok_or(Error::Lacks(key));
        let tensors = Tensors { gguf, layer: None };

        let mut layers = [Layer::find(gguf, 0)?; LAYERS];
        for (index, layer) in layers.iter_mut().enumerate().skip(1) {
            *layer = Layer::find(gguf, index)?;
        }
        // Small models use their embedding as the head.
        let head = if gguf.tensor("output.weight").is_some() { "output.weight" } else { "token_embd.weight" };

        // Only Llama 3 has divisors.
        let divisors = tensors.floats::<{ HEAD_SIZE / 2 }>("rope_freqs.weight").ok();
        let divisor = |pair: usize| divisors.map_or(1.0, |divisors| f32::from_le_bytes(divisors[pair]));
        let base = f64::from(number("llama.rope.freq_base").unwrap_or(10_000.0));
        let frequency = |pair| libm::pow(base, -2.0 * pair as f64 / HEAD_SIZE as f64);
        Ok(Self {
            embedding: tensors.matrix("token_embd.weight")?,
            layers,
            final_norm: tensors.floats("output_norm.weight")?,
            head: tensors.matrix(head)?,
            epsilon: number("llama.attention.layer_norm_rms_epsilon")?,
            frequencies: core::array::from_fn(|pair| (frequency(pair) / f64::from(divisor(pair))) as f32),
        })
    }
}

impl<'a> Layer<'a> {
    fn find(gguf: Gguf<'a>, index: usize) -> Result<Self, Error> {
        let tensors = Tensors { gguf, layer: Some(index) };
        Ok(Self {
            attention_norm: tensors.floats("attn_norm.weight")?,
            query: tensors.matrix("attn_q.weight")?,
            key: tensors.matrix("attn_k.weight")?,
            value: tensors.matrix("attn_v.weight")?,
            output: tensors.matrix("attn_output.weight")?,
            feed_forward_norm: tensors.floats("ffn_norm.weight")?,
            gate: tensors.matrix("ffn_gate.weight")?,
            up: tensors.matrix("ffn_up.weight")?,
            down: tensors.matrix("ffn_down.weight")?,
        })
    }
}

/// The tensors of one layer, or those outside the layers.
struct Tensors<'a> {
    gguf: Gguf<'a>,
    layer: Option<usize>,
}

impl<'a> Tensors<'a> {
    fn find(&self, name: &'static str) -> Result<gguf::Tensor<'a>, Error> {
        let is_wanted = |full: &str| match full.strip_prefix("blk.").and_then(|rest| rest.split_once('.')) {
            Some((index, rest)) => rest == name && index.parse().ok() == self.layer,
            None => full == name,
        };
        self.gguf.tensors().find(|tensor| is_wanted(tensor.name)).ok_or(Error::Lacks(name))
    }

    fn matrix(&self, name: &'static str) -> Result<Matrix<'a>, Error> {
        let tensor = self.find(name)?;
        // This links in the kernels of the formats that `QUERNEL_FORMATS` names.
        let format = Format::of(tensor.ty).ok_or(quernel_core::Error::Unsupported(tensor.ty))?;
        Ok(Matrix::new(CPU, format, tensor.data, tensor.rows(), tensor.columns())?)
    }

    fn floats<const N: usize>(&self, name: &'static str) -> Result<&'a [[u8; 4]; N], Error> {
        let tensor = self.find(name)?;
        match tensor.data.as_chunks().0.try_into() {
            Ok(words) if tensor.ty == TensorType::F32 => Ok(words),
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
