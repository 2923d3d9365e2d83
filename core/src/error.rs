//! What can be wrong with the arguments of a kernel.

use core::fmt;
use core::ops::Range;

use crate::TensorType;

/// Why an operation refused its arguments. Unless it says otherwise, it has then written nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A slice has the wrong length.
    Length {
        /// The argument.
        what: &'static str,
        /// The length that it needs.
        expected: usize,
        /// The length that it has.
        actual: usize,
    },
    /// A row does not hold a whole number of blocks.
    PartialBlock {
        /// Values in the row.
        columns: usize,
        /// Values in a block.
        block: usize,
    },
    /// An argument is out of range, or does not suit the others.
    Invalid(&'static str),
    /// The operation is not available for this tensor type.
    Unsupported(TensorType),
}

impl Error {
    /// Succeeds if the argument called `what` has the expected length.
    pub(crate) fn check_length(what: &'static str, expected: usize, actual: usize) -> Result<(), Self> {
        if expected == actual { Ok(()) } else { Err(Self::Length { what, expected, actual }) }
    }

    /// Succeeds if `rows` are among a matrix's `count`.
    pub(crate) fn check_rows(rows: &Range<usize>, count: usize) -> Result<(), Self> {
        let is_within = rows.start <= rows.end && rows.end <= count;
        if is_within { Ok(()) } else { Err(Self::Invalid("the rows are not within the matrix")) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { what, expected, actual } => {
                write!(f, "{what} has length {actual}, but needs {expected}")
            }
            Self::PartialBlock { columns, block } => {
                write!(f, "a row of {columns} values is not a whole number of blocks of {block}")
            }
            Self::Invalid(reason) => f.write_str(reason),
            Self::Unsupported(ty) => write!(f, "tensor type {ty} is not supported here"),
        }
    }
}

impl core::error::Error for Error {}
