//! Reading GGUF files in place.

mod bytes;
pub mod container;
mod cq_tensor;
mod foreign;
mod model_file;
#[cfg(feature = "std")]
mod shards;
mod tensor;
#[cfg(all(test, feature = "std"))]
mod tests;

pub use bytes::Bytes;
pub use cq_tensor::CqTensor;
pub use model_file::{ModelFile, SHARD_KEYS};
pub use tensor::Tensor;
