//! Quantized block formats and SIMD kernels for language models, without std or an allocator.
#![no_std]

#[cfg(test)]
extern crate std;

pub mod encode;
mod error;
mod format;
pub mod gguf;
mod half;
mod tensor_type;
pub mod work;

pub use error::Error;
pub use format::*;
pub use half::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};
pub use tensor_type::TensorType;
