//! What can be wrong with a `.weights` file.

use core::fmt;

/// Why the bytes of a tensor were refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileError {
    /// They do not start as a `.weights` file does.
    Magic,
    /// They do not end where the header says.
    Length {
        /// The length that the header gives.
        expected: u64,
        /// The length that there is.
        actual: u64,
    },
    /// These flags are unknown, or stand for a layout that cannot be read.
    Flags(u32),
    /// The tensor is in the int4 format that came before CQ.
    Obsolete,
    /// A field of the header is out of range, or disagrees with the others.
    Field {
        /// The field.
        name: &'static str,
        /// What it holds.
        value: u64,
        /// What it may hold.
        rule: &'static str,
    },
    /// An entry of the codebook, the column scales, the signs or the permutation is not allowed.
    Entry {
        /// The table.
        table: &'static str,
        /// The entry's place in it.
        index: usize,
        /// What it may hold.
        rule: &'static str,
    },
    /// The tensor holds plain numbers.
    NotCq,
    /// `QUERNEL_FORMATS` left CQ out of this build.
    LeftOut,
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Magic => f.write_str("it does not start as a .weights file does"),
            Self::Length { expected, actual } => {
                write!(f, "it has {actual} bytes, but should have {expected}")
            }
            Self::Flags(flags) => write!(f, "the flags {flags:#x} stand for a layout that is not supported"),
            Self::Obsolete => f.write_str("it is in the obsolete int4 format that came before CQ"),
            Self::Field { name, value, rule } => write!(f, "its {name} is {value}, but must be {rule}"),
            Self::Entry { table, index, rule } => write!(f, "entry {index} of its {table} must be {rule}"),
            Self::NotCq => f.write_str("it holds plain numbers, not CQ1 to CQ4"),
            Self::LeftOut => f.write_str("it is in CQ, which QUERNEL_FORMATS left out of this build"),
        }
    }
}

impl core::error::Error for FileError {}
