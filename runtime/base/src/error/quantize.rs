//! What can go wrong while quantizing.

use quernel_core::TensorType;

use super::{Error, FileError};
use crate::prelude::*;
use crate::printable::quoted;

/// Why a model was not written. The output's path is then as it was before.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum QuantizeError {
    /// The input could not be used, or the output could not be written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The input holds metadata only.
    #[error("the input has no weights to quantize; name a whole model")]
    NoWeights,
    /// A weight is NaN or infinite.
    #[error(
        "the tensor {} holds {value} in row {row}; the weights are damaged: download or convert them again",
        quoted(tensor)
    )]
    NotFinite { tensor: String, row: usize, value: f32 },
    /// A weight is beyond the range of the type that its tensor would get.
    #[error(
        "the tensor {} holds {value:e} in row {row}, which is too large for {ty}; \
         if the weights are sound, choose BF16 or F32",
        quoted(tensor)
    )]
    TooLarge { tensor: String, row: usize, value: f32, ty: TensorType },
    /// The model could not be run on the calibration text.
    #[error("cannot calibrate: {0}")]
    Calibration(Box<Error>),
    /// The calibration text is empty.
    #[error("the calibration text is empty; give some text, or none to let the model write its own")]
    EmptyCalibration,
    /// The progress callback asked to stop.
    #[error("quantizing was cancelled")]
    Cancelled,
}

/// A name that is not that of a `Recipe`. Its message lists those that are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot quantize to {name:?}; choose one of {}", known.join(", "))]
pub struct UnknownRecipe {
    name: String,
    known: Vec<&'static str>,
}

#[doc(hidden)]
impl UnknownRecipe {
    pub fn new(name: &str, known: Vec<&'static str>) -> Self {
        Self { name: name.into(), known }
    }
}
