//! Finding fixtures, and writing GGUF files.

use std::io::Write;
use std::path::{Path, PathBuf};

use quernel::{GgufWriter, Metadata, TensorType};

use crate::Result;

/// A tensor's name, type, dimensions and data.
pub type Tensor = (String, TensorType, Vec<usize>, Vec<u8>);

/// Writes a GGUF file, and gives `out` back.
pub fn write_gguf<W: Write>(out: W, metadata: &Metadata, tensors: &[Tensor]) -> Result<W> {
    let list = tensors.iter().map(|(name, ty, dims, _)| (name.as_str(), *ty, dims.as_slice()));
    let mut writer = GgufWriter::new(out, metadata, list)?;
    tensors.iter().try_for_each(|(.., data)| writer.write_data(data))?;
    Ok(writer.finish()?)
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures")
}
