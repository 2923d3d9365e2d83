//! A tensor that keeps its bytes alive.

use std::fmt;

use quernel_core::TensorType;
use quernel_core::gguf::{self, Dims};

use super::Bytes;

/// A tensor of a [`ModelFile`](super::ModelFile). Clones share the data, and may outlive the file.
#[derive(Clone)]
pub struct Tensor {
    name: String,
    ty: TensorType,
    dims: Dims,
    data: Bytes,
}

impl Tensor {
    pub(super) fn new(tensor: &gguf::Tensor<'_>, file: &Bytes) -> Self {
        let data = file.slice(tensor.offset..tensor.offset + tensor.data.len());
        Self { name: tensor.name.into(), ty: tensor.ty, dims: tensor.dims, data }
    }

    /// Its name, as the file spells it. Pass it through [`printable`](super::printable) for a terminal.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of its elements.
    pub fn ty(&self) -> TensorType {
        self.ty
    }

    /// Its dimensions in GGUF's order, columns first. None is zero.
    ///
    /// Some writers drop trailing ones, so `[3]` and `[3, 1]` are the same shape.
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// The product of the dimensions after the first.
    pub fn rows(&self) -> usize {
        self.dims.rows()
    }

    /// Values in a row.
    pub fn columns(&self) -> usize {
        self.dims.columns()
    }

    /// Its rows, one after another, each of whole blocks.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    pub(crate) fn bytes(&self) -> Bytes {
        self.data.clone()
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} {:?}", self.name, self.ty, self.dims)
    }
}
