//! Reading and writing files: GGUF containers, text, and names that come from strangers.

mod atomic;
mod bytes;
mod error;
mod foreign;
mod getters;
mod metadata;
mod model_file;
mod shards;
mod tensor;
#[cfg(test)]
mod tests;
mod text;
mod untrusted;
mod writer;

pub(crate) use atomic::{AtomicFile, check_output_is_not_input};
pub(crate) use bytes::Bytes;
pub use error::FileError;
pub use foreign::ForeignFile;
pub(crate) use getters::FromValue;
pub use metadata::{Metadata, OwnedValue};
pub use model_file::ModelFile;
pub(crate) use shards::KEYS as SHARD_KEYS;
pub use tensor::Tensor;
pub use text::{TextError, decode_text, read_text};
pub use untrusted::printable;
pub(crate) use untrusted::{quoted, safe_join, shown};
pub use writer::GgufWriter;
