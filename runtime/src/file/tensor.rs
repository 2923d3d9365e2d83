//! A tensor that keeps its bytes alive.

use std::fmt;

use quernel_core::TensorType;
use quernel_core::gguf;

use super::Bytes;
use crate::cq::CqTensor;

/// A tensor of a [`ModelFile`](super::ModelFile). Clones share the data, and may outlive the file.
#[derive(Clone)]
pub struct Tensor {
    name: String,
    ty: TensorType,
    dims: Vec<usize>,
    data: Bytes,
    pub(super) cq: Option<CqTensor>,
}

impl Tensor {
    pub(super) fn new(tensor: &gguf::Tensor<'_>, file: &Bytes) -> Self {
        let data = file.slice(tensor.offset..tensor.offset + tensor.data.len());
        Self::from_parts(tensor.name, tensor.ty, &tensor.dims, data)
    }

    /// The caller has checked that `data` is as long as the type and the dimensions imply.
    pub(crate) fn from_parts(name: &str, ty: TensorType, dims: &[usize], data: Bytes) -> Self {
        Self { name: name.into(), ty, dims: dims.into(), data, cq: None }
    }

    /// The bytes of a `.weights` file, and the matrix that they hold.
    pub(crate) fn from_cq(name: &str, file: Bytes, cq: CqTensor) -> Self {
        Self { cq: Some(cq), ..Self::from_parts(name, TensorType::I8, &[file.len()], file) }
    }

    /// The matrix that it holds, if it is in a CQ format. The other methods then describe its bytes, as I8.
    pub fn cq(&self) -> Option<&CqTensor> {
        self.cq.as_ref()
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
        self.dims.iter().skip(1).product()
    }

    /// Values in a row.
    pub fn columns(&self) -> usize {
        self.dims.first().copied().unwrap_or(1)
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
