//! A matrix that owns its bytes.

use std::ops::Range;
use std::sync::Arc;

use quernel_core::{Activations, Cpu, Format, Layout, Rounding, SPAN, cq};

use crate::error::checked;
use crate::file::Bytes;

#[derive(Clone)]
pub(crate) struct Weights {
    pub name: String,
    pub cpu: Cpu,
    pub encoding: Encoding,
    pub bytes: Bytes,
    pub rows: usize,
    pub columns: usize,
}

#[derive(Clone)]
pub(crate) enum Encoding {
    Blocks(Format, Layout),
    /// Matrices with the same number for their `rotation` turn their input alike.
    Cq {
        codec: Arc<cq::Codec>,
        metadata: Bytes,
        rotation: usize,
    },
}

impl Weights {
    #[inline]
    pub fn matrix(&self) -> Matrix<'_> {
        let Self { cpu, ref bytes, rows, columns, .. } = *self;
        checked(match self.encoding {
            Encoding::Blocks(format, layout) => {
                quernel_core::Matrix::with_layout(cpu, format, layout, bytes, rows, columns)
                    .map(Matrix::Blocks)
            }
            Encoding::Cq { ref codec, ref metadata, .. } => {
                cq::Matrix::new(cpu, codec, metadata, bytes).map(Matrix::Cq)
            }
        })
    }

    /// Equal for matrices that round alike if they can share one prepared input.
    #[inline]
    pub fn rotation(&self) -> Option<usize> {
        if let Encoding::Cq { rotation, .. } = self.encoding { Some(rotation) } else { None }
    }

    /// The encoding of the prepacked matrix, if that would be any faster.
    pub fn prepacked(&self) -> Option<Encoding> {
        match self.encoding {
            Encoding::Blocks(format, _) => {
                (format.ty().block_values() > 1).then_some(Encoding::Blocks(format, Layout::Prepacked))
            }
            Encoding::Cq { ref codec, ref metadata, rotation } => (!codec.is_prepacked()).then(|| {
                Encoding::Cq { codec: codec.prepacked().into(), metadata: metadata.clone(), rotation }
            }),
        }
    }
}

/// Either of the core's kinds of matrix.
#[derive(Clone, Copy)]
pub(crate) enum Matrix<'a> {
    Blocks(quernel_core::Matrix<'a>),
    Cq(cq::Matrix<'a>),
}

/// Defines methods that both kinds have.
macro_rules! forward {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) -> $out:ty;)*) => {$(
        #[inline]
        pub fn $name(&self, $($arg: $ty),*) -> $out {
            match self {
                Self::Blocks(matrix) => matrix.$name($($arg),*),
                Self::Cq(matrix) => matrix.$name($($arg),*),
            }
        }
    )*};
}

type Outcome = Result<(), quernel_core::Error>;

impl Matrix<'_> {
    forward! {
        fn rounding() -> Rounding;
        fn multiply(rows: Range<usize>, input: &Activations<'_>, out: &mut [f32]) -> Outcome;
        fn decode_row(row: usize, out: &mut [f32]) -> Outcome;
        fn prepacked_bytes(rows: usize) -> usize;
        fn prepack(rows: Range<usize>, out: &mut [u8]) -> Outcome;
    }

    /// Prepares one span of a token's whole `row`.
    #[inline]
    pub fn round_span(&self, cpu: Cpu, row: &[f32], span: usize, out: &mut [u8]) -> Outcome {
        match self {
            Self::Blocks(matrix) => {
                matrix.rounding().round_span(cpu, &row[span * SPAN..row.len().min((span + 1) * SPAN)], out)
            }
            Self::Cq(matrix) => matrix.round_span(row, span, out),
        }
    }

    pub fn kernel(&self) -> String {
        match self {
            Self::Blocks(matrix) => matrix.kernel().to_string(),
            Self::Cq(matrix) => matrix.kernel().to_string(),
        }
    }
}
