//! Takes a file's tensors by name, checking their shapes and that none is left over.

use alloc::collections::BTreeSet;

use quernel_base::error::{Error, checked};
use quernel_base::prelude::*;
use quernel_base::printable::quoted;
use quernel_core::{AnyMatrix, Cpu, Format, Layout, cq};

use super::graph::MOST_PRODUCTS;
use super::weights::{Encoding, Weights};
use crate::file::{CqTensor, ModelFile, Tensor};

pub(super) struct Tensors<'a> {
    file: &'a ModelFile,
    cpu: Cpu,
    taken: BTreeSet<&'a str>,
    /// The CQ matrices so far.
    rotated: Vec<Weights>,
}

impl<'a> Tensors<'a> {
    pub fn new(file: &'a ModelFile, cpu: Cpu) -> Result<Self, Error> {
        file.check_tensor_types(|ty| Format::of(ty).is_some())?;
        Ok(Self { file, cpu, taken: BTreeSet::new(), rotated: Vec::new() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.file.tensor(name).is_some()
    }

    fn take(&mut self, name: &str) -> Result<&'a Tensor, Error> {
        let tensor = self.file.tensor(name).ok_or_else(|| Error::MissingTensor { name: name.into() })?;
        self.taken.insert(tensor.name());
        Ok(tensor)
    }

    /// Allows the file to have a tensor that will not be used.
    pub fn ignore(&mut self, name: &str) {
        self.taken.extend(self.file.tensor(name).map(Tensor::name));
    }

    /// Allows the file to have any tensors whose names start so.
    pub fn ignore_all(&mut self, start: &str) {
        self.taken
            .extend(self.file.tensors().iter().map(Tensor::name).filter(|name| name.starts_with(start)));
    }

    /// Refuses a CQ matrix, for one that has to be cut into rows.
    pub fn require_blocks(&mut self, name: &str) -> Result<(), Error> {
        if self.take(name)?.cq().is_none() {
            return Ok(());
        }
        Err(Error::Unsupported {
            what: format!("a CQ format for {}, which holds several matrices", quoted(name)),
            supported: "GGUF's formats for it".into(),
        })
    }

    /// The rows of a tensor.
    pub fn rows(&mut self, name: &str) -> Result<usize, Error> {
        Ok(self.take(name)?.shape()[0])
    }

    /// The matrix `{stem}.weight`, with the scale and the bias that may stand beside it.
    pub fn product(&mut self, stem: &str, rows: usize, columns: usize) -> Result<Weights, Error> {
        let mut weights = self.matrix(&format!("{stem}.weight"), rows, columns)?;
        self.add_scale_and_bias(stem, &mut weights)?;
        Ok(weights)
    }

    pub fn add_scale_and_bias(&mut self, stem: &str, weights: &mut Weights) -> Result<(), Error> {
        // It serves only to round activations to four bits.
        self.ignore(&format!("{stem}.input_scale"));
        weights.scale = self.optional_vector(&format!("{stem}.scale"), 1)?.map(|scale| scale[0]);
        weights.bias = self.optional_vector(&format!("{stem}.bias"), weights.rows)?;
        Ok(())
    }

    pub fn matrix(&mut self, name: &str, rows: usize, columns: usize) -> Result<Weights, Error> {
        let tensor = self.take(name)?;
        let found = tensor.shape();
        if found != [rows, columns] {
            return Err(Error::TensorShape { name: name.into(), expected: [rows, columns], found });
        }
        let (encoding, bytes) = match tensor.cq() {
            Some(cq) => {
                let (codec, metadata) = (cq.codec.clone(), cq.metadata.clone());
                (Encoding::Cq { codec, metadata, rotation: self.rotation_of(cq) }, cq.data.clone())
            }
            None => {
                let format = Format::of(tensor.ty()).expect("`new` checked the types");
                (Encoding::Blocks(format, Layout::FileOrder), tensor.bytes())
            }
        };
        let weights = Weights {
            name: name.into(),
            cpu: self.cpu,
            encoding,
            bytes,
            rows,
            columns,
            scale: None,
            bias: None,
            chosen_experts: None,
        };
        self.rotated.extend(weights.rotation().map(|_| weights.clone()));
        Ok(weights)
    }

    /// The number of an equal rotation, or else a new one. The matrices of a product are taken one after another.
    fn rotation_of(&self, tensor: &CqTensor) -> usize {
        let matrix = checked(cq::Matrix::new(self.cpu, &tensor.codec, &tensor.metadata, &tensor.data));
        let agrees = |other: &&Weights| matches!(other.matrix(), AnyMatrix::Cq(other) if other.shares_input_with(&matrix));
        self.rotated
            .iter()
            .rev()
            .take(MOST_PRODUCTS - 1)
            .find(agrees)
            .and_then(Weights::rotation)
            .unwrap_or(self.rotated.len())
    }

    /// The values of a small tensor, row after row.
    pub fn decoded(&mut self, name: &str, rows: usize, columns: usize) -> Result<Vec<f32>, Error> {
        let weights = self.matrix(name, rows, columns)?;
        let mut values = vec![0.0; rows * columns];
        for (row, values) in values.chunks_mut(columns).enumerate() {
            checked(weights.matrix().decode_row(row, values));
        }
        Ok(values)
    }

    pub fn vector(&mut self, name: &str, len: usize) -> Result<Vec<f32>, Error> {
        self.decoded(name, 1, len)
    }

    pub fn optional_vector(&mut self, name: &str, len: usize) -> Result<Option<Vec<f32>>, Error> {
        self.has(name).then(|| self.vector(name, len)).transpose()
    }

    /// A tensor that nothing took would have changed the model's results, so it is an error.
    pub fn finish(self, architecture: &str) -> Result<(), Error> {
        match self.file.tensors().iter().find(|tensor| !self.taken.contains(tensor.name())) {
            None => Ok(()),
            Some(tensor) => Err(Error::Unsupported {
                what: format!("the tensor {}", quoted(tensor.name())),
                supported: format!("the tensors of a plain {architecture} model"),
            }),
        }
    }
}
