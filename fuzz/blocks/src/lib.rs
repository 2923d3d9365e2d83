#![doc = include_str!("../README.md")]

mod blocks;
mod compare;
mod generate;
mod layout;
mod report;
mod scale;

pub use blocks::{Blocks, formats};
pub use compare::Allowed;
pub use quernel_core::{Error, TensorType};
pub use report::Difference;
