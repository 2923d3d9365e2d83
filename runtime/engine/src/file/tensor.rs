//! A tensor that keeps its bytes alive.

use core::fmt;
use core::ops::Range;

use quernel_base::error::FileError;
use quernel_base::prelude::*;
use quernel_core::{TensorType, decode, gguf};

use super::{Bytes, CqTensor};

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
    #[doc(hidden)]
    pub fn from_parts(name: &str, ty: TensorType, dims: &[usize], data: Bytes) -> Self {
        Self { name: name.into(), ty, dims: dims.into(), data, cq: None }
    }

    /// The bytes of a `.weights` file, and the matrix that they hold.
    #[doc(hidden)]
    pub fn from_cq(name: &str, file: Bytes, cq: CqTensor) -> Self {
        Self { cq: Some(cq), ..Self::from_parts(name, TensorType::I8, &[file.len()], file) }
    }

    /// The matrix that it holds, if it is in a CQ format. The other methods then describe its bytes, as I8.
    pub fn cq(&self) -> Option<&CqTensor> {
        self.cq.as_ref()
    }

    /// Its name, as the file spells it. Pass it through `printable` for a terminal.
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

    /// The rows and columns of its values: those of its CQ matrix, if it holds one.
    pub fn shape(&self) -> [usize; 2] {
        self.cq().map_or([self.rows(), self.columns()], |cq| [cq.rows(), cq.columns()])
    }

    /// All of its values, row after row, whatever format they are stored in.
    ///
    /// # Errors
    /// If its type has no decoder, as the plain integers have none.
    pub fn decode(&self) -> Result<Vec<f32>, FileError> {
        let [rows, columns] = self.shape();
        let mut values = vec![0.0; rows * columns];
        self.decode_rows(0..rows, &mut values).map(|()| values)
    }

    /// Like [`decode`](Self::decode), for some rows.
    ///
    /// # Panics
    /// If `rows` is out of range, or `out` is not as long as they are.
    pub fn decode_rows(&self, rows: Range<usize>, out: &mut [f32]) -> Result<(), FileError> {
        let [count, columns] = self.shape();
        assert!(
            rows.end <= count && out.len() == rows.len() * columns,
            "the rows and `out` have to fit the tensor"
        );
        if let Some(cq) = self.cq() {
            rows.zip(out.chunks_mut(columns)).for_each(|(row, out)| cq.decode_row(row, out));
            return Ok(());
        }
        let row_bytes = self.data.len() / count;
        decode(self.ty, &self.data[rows.start * row_bytes..rows.end * row_bytes], out).map_err(|_| {
            let supported = TensorType::ALL.iter().copied().filter(|&ty| decode(ty, &[], &mut []).is_ok());
            FileError::TensorTypes {
                unknown: Vec::new(),
                unsupported: vec![self.ty],
                supported: supported.collect(),
            }
        })
    }

    #[doc(hidden)]
    pub fn bytes(&self) -> Bytes {
        self.data.clone()
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} {:?}", self.name, self.ty, self.dims)
    }
}
