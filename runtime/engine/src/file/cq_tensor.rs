//! A CQ matrix that keeps its bytes alive.

use core::fmt;

use quernel_base::error::checked;
use quernel_core::Cpu;
use quernel_core::cq::{Codec, FileError, Header, Matrix};

use super::Bytes;
use crate::sync::Arc;

/// The matrix that a [`Tensor`](super::Tensor) of bytes holds in one of the CQ formats.
#[derive(Clone)]
pub struct CqTensor {
    pub(crate) codec: Arc<Codec>,
    pub(crate) metadata: Bytes,
    pub(crate) data: Bytes,
    pub(crate) divisor: f32,
}

impl CqTensor {
    /// Checks a `.weights` file whose values are to be divided by `divisor`.
    #[doc(hidden)]
    pub fn new(file: &Bytes, divisor: f32) -> Result<Self, FileError> {
        let header = Header::parse(file)?;
        let (metadata, data) = (file.slice(header.metadata()), file.slice(header.data()));
        Ok(Self {
            codec: Codec::new(&header, &metadata)?.divided_by(divisor).into(),
            metadata,
            data,
            divisor,
        })
    }

    /// From `CQ1` to `CQ4`.
    pub fn type_name(&self) -> &'static str {
        self.codec.name()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.codec.rows()
    }

    /// Values in a row.
    pub fn columns(&self) -> usize {
        self.codec.columns()
    }

    /// Decodes one row.
    ///
    /// # Panics
    /// If there is no such row, or `out` is not as long as one.
    pub fn decode_row(&self, row: usize, out: &mut [f32]) {
        let matrix = checked(Matrix::new(Cpu::best(), &self.codec, &self.metadata, &self.data));
        matrix.decode_row(row, out).expect("the row and its length are within the matrix");
    }
}

impl fmt::Debug for CqTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.codec.fmt(f)
    }
}
