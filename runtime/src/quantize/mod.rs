//! Writing a model's weights in other types. `docs/quantize.md` describes the recipes.

mod conversion;
mod error;
mod mix;
mod recipe;
mod source;
#[cfg(test)]
mod tests;
mod write;

pub use error::QuantizeError;
pub use recipe::{Recipe, UnknownRecipe};
pub(crate) use source::{Source, SourceTensor};

pub(crate) use write::{Calibration, write};
