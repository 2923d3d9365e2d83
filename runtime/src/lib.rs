//! Runs quantized language models on CPUs, with the same bits everywhere.
//!
//! Open a [`Model`], make a [`Context`] of it, and ask that to [`answer`](Context::answer), where there is an
//! example. [`resolve_model`] fetches and converts models, [`quantize()`] writes them, and a [`Pool`] can be
//! used alone.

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
pub use file::{
    FileError, ForeignFile, GgufWriter, Metadata, ModelFile, OwnedValue, Tensor, TextError, decode_text,
    printable, read_text,
};
pub use generate::{GenerateOptions, Generation, StopReason, TokenCounts};
#[cfg(feature = "hub")]
pub use hub::{HubError, HubSettings};
pub use import::{Activity, ImportError, ImportOptions, ImportProgress, quantize, resolve_model};
pub use model::{LoadOptions, Model, Residency};
pub use os::levels::available_levels;
pub use pool::{Pool, PoolOptions, PoolOptionsError, ThreadChoice, work};
pub use quantize::{QuantizeError, Recipe, UnknownRecipe};
pub use quernel_core::{Level, TensorType};
pub use text::{ChatOptions, ChatTemplate, Message, Role, Sampler, Sampling, TokenError, Tokenizer};
