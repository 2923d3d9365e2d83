//! What can be wrong with a GGUF file.

use core::fmt;

use super::{ALIGNMENT_KEY, limits};
use crate::TensorType;

/// Why a file was refused, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    offset: usize,
    kind: ErrorKind,
    /// The start and length of the key or tensor name concerned.
    name: Option<(usize, usize)>,
}

/// The fault in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// It does not start with `GGUF`.
    NotGguf,
    /// Its numbers are big-endian.
    BigEndian,
    /// Its version is neither 2 nor 3.
    Version(u32),
    /// It ends too early.
    Truncated {
        /// The bytes that it needs; a lower bound if the header itself is cut.
        needed: u64,
        /// The bytes that it has.
        present: u64,
    },
    /// A number is above one of the [`limits`].
    Limit {
        /// What the number counts.
        what: &'static str,
        /// The number.
        found: u64,
        /// The most that is allowed.
        limit: usize,
    },
    /// A key or the name of a tensor is not UTF-8.
    NameNotUtf8,
    /// A value has a type id that GGUF does not define.
    ValueType(u32),
    /// `general.alignment` is not a power of two within the limit.
    Alignment,
    /// A tensor's data does not start at a multiple of the alignment.
    Misaligned,
    /// A tensor has a dimension of zero.
    EmptyTensor,
    /// A tensor's size or end is more than this machine can address.
    Overflow,
    /// A tensor's rows do not hold whole blocks.
    PartialBlock {
        /// Values in a row.
        columns: usize,
        /// The tensor's type.
        ty: TensorType,
    },
}

impl Error {
    pub(super) fn new(offset: usize, kind: ErrorKind) -> Self {
        Self { offset, kind, name: None }
    }

    pub(super) fn with_name(self, start: usize, len: usize) -> Self {
        Self { name: Some((start, len)), ..self }
    }

    /// The byte of the file at which the fault shows.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The key or tensor concerned, given the file that was parsed. It may hold control characters.
    pub fn name<'a>(&self, file: &'a [u8]) -> Option<&'a str> {
        let (start, len) = self.name?;
        str::from_utf8(file.get(start..)?.get(..len)?).ok()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at byte {}, {}", self.offset, self.kind)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotGguf => f.write_str("the file does not start with GGUF"),
            Self::BigEndian => f.write_str("the file is big-endian"),
            Self::Version(version) => write!(f, "the GGUF version is {version}, not 2 or 3"),
            Self::Truncated { needed, present } => {
                write!(f, "the file is truncated: it needs at least {needed} bytes and has {present}")
            }
            Self::Limit { what, found, limit } => write!(f, "{what} is {found}, above the limit of {limit}"),
            Self::NameNotUtf8 => f.write_str("a key or tensor name is not UTF-8"),
            Self::ValueType(id) => write!(f, "a value has the unknown type {id}"),
            Self::Alignment => write!(f, "{ALIGNMENT_KEY} is not a power of two up to {}", limits::ALIGNMENT),
            Self::Misaligned => f.write_str("a tensor's offset is not a multiple of the alignment"),
            Self::EmptyTensor => f.write_str("a tensor has a dimension of zero"),
            Self::Overflow => write!(f, "a tensor's size or offset overflows {} bits", usize::BITS),
            Self::PartialBlock { columns, ty } => {
                write!(f, "a row of {columns} values is not whole {ty} blocks of {}", ty.block_values())
            }
        }
    }
}

impl core::error::Error for Error {}
