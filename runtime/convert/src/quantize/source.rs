//! Where the weights to be quantized come from.

use std::ops::Range;
use std::path::PathBuf;

use quernel_core::{TensorType, decode};
use quernel_engine::{FileError, ModelFile};

use crate::gguf::{Metadata, container};

/// A model in GGUF's terms, whatever its files are. A tensor is known by its index in `tensors`.
pub(crate) trait Source: Sync {
    /// The files that are read, which the output must not replace.
    fn paths(&self) -> &[PathBuf];

    /// The keys for the output, but for those that describe its types.
    fn metadata(&self) -> Metadata;

    /// The model as something that can be run, with no weight copied, unless its matrices need rearranging.
    fn in_place(&self) -> Result<Option<ModelFile>, FileError>;

    /// Every tensor, or the reason that some cannot be read.
    fn tensors(&self) -> Result<Vec<SourceTensor>, FileError>;

    /// Fills `out` with these rows. It is called from several threads at once.
    fn read_rows(&self, tensor: usize, rows: Range<usize>, out: &mut [f32]);

    /// The tensor's bytes, if they are stored just as GGUF would store them.
    fn stored_bytes(&self, tensor: usize) -> Option<&[u8]>;

    /// Gives back the memory that reading the tensor has taken so far. It may be read again.
    fn release(&self, tensor: usize);
}

/// A tensor of a [`Source`].
#[derive(Clone, Debug)]
pub(crate) struct SourceTensor {
    /// Its name in GGUF.
    pub(crate) name: String,
    /// Its dimensions in GGUF's order, columns first.
    pub(crate) dims: Vec<usize>,
    /// The type that it is stored in.
    pub(crate) ty: TensorType,
}

impl SourceTensor {
    pub(crate) fn columns(&self) -> usize {
        self.dims.first().copied().unwrap_or(1)
    }

    pub(crate) fn rows(&self) -> usize {
        self.dims.iter().skip(1).product()
    }

    /// Whether it holds one matrix for each expert.
    pub(crate) fn is_stack(&self) -> bool {
        self.name.ends_with("_exps.weight")
    }
}

impl Source for ModelFile {
    fn paths(&self) -> &[PathBuf] {
        self.paths()
    }

    fn metadata(&self) -> Metadata {
        container::unwrapped(self)
    }

    fn in_place(&self) -> Result<Option<ModelFile>, FileError> {
        Ok(Some(self.clone()))
    }

    fn tensors(&self) -> Result<Vec<SourceTensor>, FileError> {
        self.check_is_language_model()?;
        self.check_tensor_types(|ty| decode(ty, &[], &mut []).is_ok())?;
        let described = self.tensors().iter().map(|tensor| SourceTensor {
            name: tensor.name().into(),
            dims: tensor.cq().map_or_else(|| tensor.dims().into(), |cq| vec![cq.columns(), cq.rows()]),
            ty: tensor.ty(),
        });
        Ok(described.collect())
    }

    fn read_rows(&self, tensor: usize, rows: Range<usize>, out: &mut [f32]) {
        self.tensors()[tensor].decode_rows(rows, out).expect("`tensors` has checked the types");
    }

    fn stored_bytes(&self, tensor: usize) -> Option<&[u8]> {
        Some(self.tensors()[tensor].data())
    }

    fn release(&self, tensor: usize) {
        self.tensors()[tensor].bytes().release();
    }
}
