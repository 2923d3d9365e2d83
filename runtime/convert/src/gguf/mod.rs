//! Writing GGUF files, and presenting other files as one.

pub(crate) mod container;
mod metadata;
mod writer;

use std::path::PathBuf;

pub use metadata::{Metadata, OwnedValue};
use quernel_engine::{FileError, ModelFile, Tensor, TensorType};
pub use writer::GgufWriter;

/// A model whose tensors, which have distinct names, lie in files of other kinds.
pub(crate) fn assemble(
    metadata: &Metadata,
    tensors: Vec<Tensor>,
    paths: Vec<PathBuf>,
) -> Result<ModelFile, FileError> {
    let header = GgufWriter::new(Vec::new(), metadata, [("", TensorType::F32, [0]); 0])
        .and_then(GgufWriter::finish)
        .map_err(|error| FileError::Read { path: paths.first().cloned(), error })?;
    Ok(ModelFile::from_bytes(header)?.with_tensors(tensors, paths))
}
