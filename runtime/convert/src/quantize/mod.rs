//! Writing a model's weights in other types. `docs/quantization.md` describes the recipes.

mod conversion;
mod mix;
mod recipe;
mod source;
#[cfg(test)]
mod tests;
mod write;

use quernel_base::error::QuantizeError;
pub use recipe::Recipe;
pub(crate) use source::{Source, SourceTensor};

pub(crate) use write::{Calibration, write};
