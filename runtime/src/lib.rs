//! Runs quantized language models on CPUs, with the same bits everywhere.

mod context;
mod cq;
mod error;
mod file;
mod generate;
#[cfg(feature = "hub")]
mod hub;
mod import;
mod model;
mod os;
mod pool;
mod quantize;
mod text;

pub use context::{Canceller, Context, ContextOptions};
pub use cq::CqTensor;
pub use error::Error;
pub use file::*;
pub use generate::*;
#[cfg(feature = "hub")]
pub use hub::*;
pub use import::*;
pub use model::{LoadOptions, Model, Residency};
pub use os::levels::available_levels;
pub use pool::*;
pub use quantize::*;
pub use quernel_core::{Level, TensorType};
pub use text::*;
