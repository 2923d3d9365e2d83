//! A matrix that owns its bytes.

use core::ops::Range;

use quernel_base::error::checked;
use quernel_base::prelude::*;
use quernel_core::{AnyMatrix, Cpu, Format, Layout, Matrix, cq};

use crate::file::Bytes;
use crate::sync::Arc;

#[derive(Clone)]
pub(crate) struct Weights {
    pub name: String,
    pub cpu: Cpu,
    pub encoding: Encoding,
    pub bytes: Bytes,
    pub rows: usize,
    pub columns: usize,
    /// Multiplies its products.
    pub scale: Option<f32>,
    /// Is then added to each token's.
    pub bias: Option<Vec<f32>>,
    /// If it holds experts: how many of them a token reads, and of how many.
    pub chosen_experts: Option<[usize; 2]>,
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
    pub fn matrix(&self) -> AnyMatrix<'_> {
        let Self { cpu, ref bytes, rows, columns, .. } = *self;
        checked(match self.encoding {
            Encoding::Blocks(format, layout) => {
                Matrix::with_layout(cpu, format, layout, bytes, rows, columns).map(AnyMatrix::Blocks)
            }
            Encoding::Cq { ref codec, ref metadata, .. } => {
                cq::Matrix::new(cpu, codec, metadata, bytes).map(AnyMatrix::Cq)
            }
        })
    }

    /// The bytes that one token reads.
    pub fn bytes_per_token(&self) -> usize {
        self.chosen_experts.map_or(self.bytes.len(), |[chosen, all]| self.bytes.len() / all * chosen)
    }

    /// Some rows of a matrix of blocks in file order.
    pub fn part(&self, rows: Range<usize>) -> Self {
        let row_bytes = self.bytes.len() / self.rows;
        Self {
            bytes: self.bytes.slice(rows.start * row_bytes..rows.end * row_bytes),
            rows: rows.len(),
            bias: self.bias.as_ref().map(|bias| bias[rows].into()),
            ..self.clone()
        }
    }

    /// Multiplies its scale and its bias, and so its results, by `factor`.
    pub fn amplify(&mut self, factor: f32) {
        if factor != 1.0 {
            self.scale = Some(self.scale.unwrap_or(1.0) * factor);
            self.bias.iter_mut().flatten().for_each(|bias| *bias *= factor);
        }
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
