//! Quantized block formats and SIMD kernels for language models, without std or an allocator.
//!
//! Borrow weights as a [`Matrix`], round its input to [`Activations`], and multiply any range of rows.
//! [`gguf`] finds the weights in a file, [`Attention`] and [`ops`] are the rest of a forward pass, and [`work`]
//! shares it among a host's threads. Every [`Level`] gives the same bits.
#![no_std]

#[cfg(test)]
extern crate std;

mod activation;
mod any_matrix;
mod attention;
pub mod cq;
pub mod encode;
mod error;
mod format;
pub mod gguf;
mod hadamard;
mod half;
mod isa;
mod math;
mod matmul;
pub mod ops;
mod tensor_type;
mod unroll;
pub mod work;

pub use activation::{Activations, Rounding, SPAN};
pub use any_matrix::AnyMatrix;
pub use attention::{Attention, CacheType, PIECE};
pub use error::Error;
pub use format::decode;
pub use half::{bf16_to_f32, f16_to_f32, f32_to_bf16, f32_to_f16};
pub use isa::{Cpu, Level};
pub use matmul::{Format, KernelName, Layout, Matrix, PANEL_ROWS};
pub use tensor_type::TensorType;

/// False if this crate was compiled at `opt-level = 0`, where its kernels are unusably slow.
#[doc(hidden)]
pub const IS_OPTIMIZED: bool = !cfg!(unoptimized);
