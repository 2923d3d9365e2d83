//! The CQ formats in models: their tensors, our container for them, and calibration. See `docs/cq.md`.

mod calibrate;
pub(crate) mod container;
mod statistics;
mod tensor;

pub(crate) use calibrate::calibrate;
pub(crate) use statistics::Statistics;
pub use tensor::CqTensor;
