//! One type for a matrix of any format, CQ included.

use core::fmt;
use core::ops::Range;

use crate::{Activations, Error, Matrix, Rounding, cq};

/// Either kind of matrix. Using it links in the CQ kernels, which [`Matrix`] alone does not.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum AnyMatrix<'a> {
    /// Weights in one of GGUF's formats.
    Blocks(Matrix<'a>),
    /// Weights in CQ1 to CQ4.
    Cq(cq::Matrix<'a>),
}

/// Evaluates `body` with `matrix` bound to whichever kind `any` holds.
macro_rules! either {
    ($any:expr, |$matrix:ident| $body:expr) => {
        match $any {
            AnyMatrix::Blocks($matrix) => $body,
            AnyMatrix::Cq($matrix) => $body,
        }
    };
}

impl AnyMatrix<'_> {
    /// How [`Self::round_span`] rounds the input. This gives the size of its buffer.
    #[inline]
    pub fn rounding(&self) -> Rounding {
        either!(self, |matrix| matrix.rounding())
    }

    /// Rounds one span of a token's whole `row`, for [`Activations::from_spans`]. CQ rotates it first.
    ///
    /// # Errors
    ///
    /// If `row` has another width or no such span, or `out` is not [`Rounding::span_bytes`] long.
    #[inline]
    pub fn round_span(&self, row: &[f32], span: usize, out: &mut [u8]) -> Result<(), Error> {
        either!(self, |matrix| matrix.round_span(row, span, out))
    }

    /// As [`Matrix::multiply`] and [`cq::Matrix::multiply`], with their errors.
    #[inline]
    pub fn multiply(
        &self,
        rows: Range<usize>,
        input: &Activations<'_>,
        out: &mut [f32],
    ) -> Result<(), Error> {
        either!(self, |matrix| matrix.multiply(rows, input, out))
    }

    /// As [`Matrix::decode_row`] and [`cq::Matrix::decode_row`], with their errors.
    #[inline]
    pub fn decode_row(&self, row: usize, out: &mut [f32]) -> Result<(), Error> {
        either!(self, |matrix| matrix.decode_row(row, out))
    }

    /// The bytes that so many rows take when prepacked.
    #[inline]
    pub fn prepacked_bytes(&self, rows: usize) -> usize {
        either!(self, |matrix| matrix.prepacked_bytes(rows))
    }

    /// As [`Matrix::prepack`] and [`cq::Matrix::prepack`], with their errors.
    #[inline]
    pub fn prepack(&self, rows: Range<usize>, out: &mut [u8]) -> Result<(), Error> {
        either!(self, |matrix| matrix.prepack(rows, out))
    }

    /// Names the kernel that multiplies this matrix, as in `avx2 Q4_K file-order`.
    #[inline]
    pub fn kernel(&self) -> impl fmt::Display + use<> {
        match self {
            Self::Blocks(matrix) => KernelName::Blocks(matrix.kernel()),
            Self::Cq(matrix) => KernelName::Cq(matrix.kernel()),
        }
    }
}

impl<'a> From<Matrix<'a>> for AnyMatrix<'a> {
    #[inline]
    fn from(matrix: Matrix<'a>) -> Self {
        Self::Blocks(matrix)
    }
}

impl<'a> From<cq::Matrix<'a>> for AnyMatrix<'a> {
    #[inline]
    fn from(matrix: cq::Matrix<'a>) -> Self {
        Self::Cq(matrix)
    }
}

enum KernelName {
    Blocks(crate::KernelName),
    Cq(cq::KernelName),
}

impl fmt::Display for KernelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocks(name) => name.fmt(f),
            Self::Cq(name) => name.fmt(f),
        }
    }
}
