//! What errors take from the standard library, and what stands in for that without it.

pub use self::types::{FilePath, MemoryError};
use crate::prelude::*;

#[cfg(feature = "std")]
mod types {
    pub use std::io::Error as MemoryError;
    pub use std::path::PathBuf as FilePath;
}

#[cfg(not(feature = "std"))]
mod types {
    /// Without std no file has a path.
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub enum FilePath {}

    /// Why memory could not be reserved.
    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    pub struct MemoryError(pub(super) alloc::string::String);
}

/// The failure to reserve so many bytes, or more than can be counted.
pub fn out_of_memory(bytes: Option<usize>) -> MemoryError {
    let message = match bytes {
        Some(bytes) => format!("not enough memory for {bytes} bytes"),
        None => "the context needs more memory than can be addressed".into(),
    };
    #[cfg(feature = "std")]
    return MemoryError::new(std::io::ErrorKind::OutOfMemory, message);
    #[cfg(not(feature = "std"))]
    MemoryError(message)
}

/// What a message calls a model file.
pub(super) fn subject(path: &Option<FilePath>) -> String {
    match path {
        #[cfg(feature = "std")]
        Some(path) => crate::printable::shown(path),
        _ => "the model file".into(),
    }
}
