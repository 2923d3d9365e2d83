//! A matrix that owns its bytes.

use quernel_core::{Cpu, Format, Layout, Matrix};

use crate::error::checked;
use crate::file::Bytes;

#[derive(Clone)]
pub(crate) struct Weights {
    pub name: String,
    pub cpu: Cpu,
    pub format: Format,
    pub layout: Layout,
    pub bytes: Bytes,
    pub rows: usize,
    pub columns: usize,
}

impl Weights {
    #[inline]
    pub fn matrix(&self) -> Matrix<'_> {
        checked(Matrix::with_layout(self.cpu, self.format, self.layout, &self.bytes, self.rows, self.columns))
    }
}
