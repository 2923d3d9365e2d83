//! Matrix products, a range of rows at a time.
//!
//! For quantized formats each lane of a vector holds one row. Nothing is summed across lanes, so the width
//! of the vector cannot change a result.

mod few_tokens;
mod flips;
mod floats;
mod kernels;
mod layout;
mod many_tokens;
mod matrix;
#[cfg(sme2)]
pub(crate) mod outer_products;
mod prefetch;
mod sums;
mod sweep;

use core::ops::Range;

pub use kernels::Format;
pub use matrix::{KernelName, Layout, Matrix, PANEL_ROWS};
pub(crate) use prefetch::Prefetcher;

use crate::format::unpack::{HasScheme, Sink};
use crate::isa::{Isa, enter};
use crate::{Activations, Level};

/// The most tokens that are a few.
const FEW: usize = 8;

/// Panels that many tokens are multiplied by together, so that each activation loaded is used twice.
const PANELS: usize = 2;

/// Weights that a [`Panel`] can be opened on.
pub(crate) trait Stored {
    #[cfg(sme2)]
    fn cpu(&self) -> crate::Cpu;

    /// A whole number of blocks.
    fn columns(&self) -> usize;

    /// The bytes from about where a row starts, to prefetch.
    fn bytes_from(&self, row: usize) -> &[u8];

    /// About the bytes of some rows, to prefetch.
    #[inline(always)]
    fn bytes_of(&self, rows: Range<usize>) -> &[u8] {
        let from = self.bytes_from(rows.start);
        &from[..from.len() - self.bytes_from(rows.end).len()]
    }
}

impl Stored for Matrix<'_> {
    #[cfg(sme2)]
    fn cpu(&self) -> crate::Cpu {
        self.cpu()
    }

    #[inline(always)]
    fn columns(&self) -> usize {
        self.columns()
    }

    #[inline(always)]
    fn bytes_from(&self, row: usize) -> &[u8] {
        self.bytes_from(row)
    }
}

/// The checked arguments of a product.
pub(crate) struct Product<'a, M = Matrix<'a>> {
    pub(crate) matrix: &'a M,
    pub(crate) rows: Range<usize>,
    pub(crate) input: &'a Activations<'a>,
    /// For each token, a value for each of `rows`.
    pub(crate) out: &'a mut [f32],
}

/// As many rows of a matrix as a vector has lanes, in some format and layout.
pub(crate) trait Panel<'a, I: Isa>: Copy {
    type Matrix: Stored + 'a;
    type Format: HasScheme;
    /// Bytes that one block of all the rows takes.
    const BLOCK_BYTES: usize;
    /// Whether the blocks of a panel are read in the order of their addresses.
    const SEQUENTIAL: bool;

    /// The panel that starts at `row`, a multiple of the lanes. Lanes past the last row hold anything.
    fn open(isa: I, matrix: &'a Self::Matrix, row: usize) -> Self;

    fn unpack(&self, block: usize, to: &mut impl Sink<I>);
}

/// Computes a product of quantized weights, and says with which instruction set.
#[inline(always)]
pub(crate) fn multiply_panels<'a, I: Isa, P: Panel<'a, I>>(isa: I, product: Product<'a, P::Matrix>) -> Level {
    // The matrix unit sums whole blocks as integers, which float scales do not fit.
    #[cfg(sme2)]
    if const { matches!(I::LEVEL, Level::I8mm) && !P::Format::SCHEME.float_scales }
        && let Some(unit) = outer_products::unit_for(&product)
    {
        outer_products::multiply::<I, P>(isa, unit, product);
        return Level::Sme2;
    }
    match product.input.tokens {
        0 => {}
        1 => enter!(isa, few_tokens::multiply::<I, P, 1>(isa, product)),
        // With sixteen lanes, the loop over any few is as quick as these two.
        2 if const { I::STREAMS_A_FEW && I::LANES < 16 } => {
            enter!(isa, few_tokens::multiply::<I, P, 2>(isa, product))
        }
        4 if const { I::STREAMS_A_FEW && I::LANES < 16 } => {
            enter!(isa, few_tokens::multiply::<I, P, 4>(isa, product))
        }
        2..=FEW if const { I::STREAMS_A_FEW } => enter!(isa, few_tokens::multiply::<I, P, FEW>(isa, product)),
        _ => enter!(isa, many_tokens::multiply::<I, P>(isa, product)),
    }
    I::LEVEL
}
