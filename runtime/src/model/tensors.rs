//! Takes a file's tensors by name, checking their shapes and that none is left over.

use std::collections::HashSet;

use quernel_core::{Cpu, Format, Layout};

use super::Weights;
use crate::error::checked;
use crate::file::quoted;
use crate::{Error, ModelFile, Tensor};

pub(super) struct Tensors<'a> {
    file: &'a ModelFile,
    cpu: Cpu,
    taken: HashSet<&'a str>,
}

impl<'a> Tensors<'a> {
    pub fn new(file: &'a ModelFile, cpu: Cpu) -> Result<Self, Error> {
        file.check_tensor_types(|ty| Format::of(ty).is_some())?;
        Ok(Self { file, cpu, taken: HashSet::new() })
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

    /// A matrix with any number of rows.
    pub fn rows_of(&mut self, name: &str, columns: usize) -> Result<Weights, Error> {
        let rows = self.take(name)?.rows();
        self.matrix(name, rows, columns)
    }

    pub fn matrix(&mut self, name: &str, rows: usize, columns: usize) -> Result<Weights, Error> {
        let tensor = self.take(name)?;
        let found = [tensor.rows(), tensor.columns()];
        if found != [rows, columns] {
            return Err(Error::TensorShape { name: name.into(), expected: [rows, columns], found });
        }
        let format = Format::of(tensor.ty()).expect("`new` checked the types");
        let (cpu, layout) = (self.cpu, Layout::FileOrder);
        Ok(Weights { name: name.into(), cpu, format, layout, bytes: tensor.bytes(), rows, columns })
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

    /// A vector that is taken if the file has it, and has to be there if it is `needed`.
    pub fn vector_if(&mut self, needed: bool, name: &str, len: usize) -> Result<Option<Vec<f32>>, Error> {
        (needed || self.has(name)).then(|| self.vector(name, len)).transpose()
    }

    /// A tensor that nothing took would have changed the model's results, so it is an error.
    pub fn finish(self, architecture: &str) -> Result<(), Error> {
        match self.file.tensors().iter().find(|tensor| !self.taken.contains(tensor.name())) {
            None => Ok(()),
            Some(tensor) => Err(Error::Unsupported {
                what: format!("the tensor {}", quoted(tensor.name())),
                supported: format!("the tensors of a plain, dense {architecture} model"),
            }),
        }
    }
}
