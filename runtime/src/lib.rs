//! Runs quantized language models on CPUs, with the same bits everywhere.

mod file;
#[cfg(feature = "hub")]
mod hub;
mod import;
mod os;
mod pool;
mod quantize;
mod text;

pub use file::*;
#[cfg(feature = "hub")]
pub use hub::*;
pub use import::*;
pub use pool::*;
pub use quantize::*;
pub use text::*;
