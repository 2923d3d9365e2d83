//! A GGUF tensor as a view of a checkpoint's bytes. Stacking, splitting and reordering copy no matrix.

use std::ops::Range;

use quernel_core::{TensorType, decode};
use quernel_engine::internal::Bytes;
use quernel_engine::{CqTensor, Tensor};

use super::delta_net::DeltaNet;
use crate::quantize::SourceTensor;

pub(super) struct Converted {
    pub description: SourceTensor,
    /// Its rows, in order.
    pub runs: Vec<Run>,
    pub cq: Option<CqTensor>,
    /// The head size, if the two halves of each head's rows are to be interleaved.
    pub paired_head: Option<usize>,
    /// Set if each row is made of this network's value heads, which are to be reordered.
    pub value_heads: Option<DeltaNet>,
}

/// Rows that lie together in a file.
#[derive(Clone)]
pub(super) struct Run {
    pub bytes: Bytes,
    pub ty: TensorType,
    pub rows: usize,
}

impl Run {
    /// Some of the rows.
    pub fn part(&self, rows: Range<usize>) -> Self {
        let size = self.bytes.len() / self.rows;
        Self { bytes: self.bytes.slice(rows.start * size..rows.end * size), ty: self.ty, rows: rows.len() }
    }
}

impl Converted {
    /// There is at least one run.
    pub fn new(name: String, dims: Vec<usize>, runs: Vec<Run>) -> Self {
        let description = SourceTensor { name, dims, ty: runs[0].ty };
        Self { description, runs, cq: None, paired_head: None, value_heads: None }
    }

    pub fn vector(name: String, values: &[f32]) -> Self {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>().into();
        Self::new(name, vec![values.len()], vec![Run { bytes, ty: TensorType::F32, rows: 1 }])
    }

    /// A vector with each of its values changed.
    pub fn map(self, change: fn(f32) -> f32) -> Self {
        let mut values = vec![0.0; self.description.columns()];
        self.read_row(0, &mut values);
        values.iter_mut().for_each(|value| *value = change(*value));
        Self::vector(self.description.name, &values)
    }

    /// Its bytes, if they lie together and in an order that the engine can run.
    fn whole(&self) -> Option<&Bytes> {
        match &self.runs[..] {
            [run] if self.value_heads.is_none() => Some(&run.bytes),
            _ => None,
        }
    }

    /// The tensor where it lies, with its heads' rows unpaired.
    pub fn in_place(&self) -> Option<Tensor> {
        let (SourceTensor { name, dims, ty }, bytes) = (&self.description, self.whole()?.clone());
        Some(match &self.cq {
            Some(cq) => Tensor::from_cq(name, bytes, cq.clone()),
            None => Tensor::from_parts(name, *ty, dims, bytes),
        })
    }

    /// Its bytes, if they are stored just as GGUF would store them.
    pub fn stored_bytes(&self) -> Option<&[u8]> {
        self.whole().filter(|_| self.paired_head.is_none()).map(|bytes| &bytes[..])
    }

    pub fn read_row(&self, row: usize, out: &mut [f32]) {
        self.read_stored_row(self.paired_head.map_or(row, |head| unpaired(row, head)), out);
        // A bias has a value where its matrix has a row.
        if let (Some(head), [_]) = (self.paired_head, &self.description.dims[..]) {
            let stored = out.to_vec();
            out.iter_mut().enumerate().for_each(|(index, value)| *value = stored[unpaired(index, head)]);
        }
        if let Some(network) = self.value_heads {
            let (stored, size) = (out.to_vec(), out.len() / network.value_heads as usize);
            for (head, out) in network.stored_heads().zip(out.chunks_mut(size)) {
                out.copy_from_slice(&stored[head * size..][..size]);
            }
        }
    }

    fn read_stored_row(&self, mut row: usize, out: &mut [f32]) {
        if let Some(cq) = &self.cq {
            return cq.decode_row(row, out);
        }
        for Run { bytes, ty, rows } in &self.runs {
            if row < *rows {
                let size = bytes.len() / rows;
                return decode(*ty, &bytes[row * size..][..size], out)
                    .expect("the plan has checked the types, and the header's parser the sizes");
            }
            row -= rows;
        }
    }
}

/// Where a checkpoint has GGUF's row `index`: it turns row i with i + head / 2, and GGUF's llama 2i with 2i + 1.
fn unpaired(index: usize, head: usize) -> usize {
    index / head * head + index % head / 2 + index % 2 * (head / 2)
}
