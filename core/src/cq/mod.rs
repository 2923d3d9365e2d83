//! CQ1 to CQ4: weights that are rotated until they look Gaussian, and then stored as codebook indices.
//!
//! A product never decodes them. It rotates its input instead ([`Matrix::round_span`]), and multiplies that
//! by the codebook's entries ([`Matrix::multiply`]). `docs/quantization.md` describes the files.
//!
//! ```
//! use quernel_core::cq::{Codec, Encoder, Header, Matrix};
//! use quernel_core::Cpu;
//!
//! let (cpu, scales) = (Cpu::best(), [1.0; 64]);
//! let encoder = Encoder::new(cpu, 1, 4, &scales)?;
//! let mut file = vec![0; encoder.file_bytes()];
//! let (preamble, data) = file.split_at_mut(encoder.preamble_bytes());
//! encoder.write_preamble(preamble)?;
//! encoder.encode_row(0, &[0.5; 64], data)?;
//!
//! let header = Header::parse(&file)?;
//! let codec = Codec::new(&header, &file[header.metadata()])?;
//! let matrix = Matrix::new(cpu, &codec, &file[header.metadata()], &file[header.data()])?;
//! let (mut buffer, mut out) = ([0; 512], [0.0]);
//! matrix.multiply(0..1, &matrix.round(&[1.0; 64], &mut buffer)?, &mut out)?;
//! assert!((out[0] - 32.0).abs() < 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod codec;
mod encode;
mod error;
mod header;
mod kernel;
mod matrix;
mod rotate;
mod stage;

pub use codec::Codec;
pub use encode::Encoder;
pub use error::FileError;
pub use header::{Header, Precision};
pub use matrix::{KernelName, Matrix};
