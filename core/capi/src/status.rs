//! Errors as numbers.

use core::ffi::CStr;

use quernel_core::{Error, cq};

/// What a call came to. Later releases may add errors.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Status {
    /// Success.
    Ok = 0,
    /// A pointer is null.
    NullPointer = 1,
    /// A pointer is not aligned for its type.
    Misaligned = 2,
    /// The output overlaps an input.
    Overlap = 3,
    /// The tensor type is unknown, or was left out of this build.
    UnsupportedType = 4,
    /// A length does not agree with the other arguments, or a size overflows.
    WrongSize = 5,
    /// A row is empty or not a whole number of blocks.
    PartialBlock = 6,
    /// The range of rows is not within the matrix.
    WrongRows = 7,
    /// The activations were not quantized for this tensor type and number of columns.
    WrongActivations = 8,
    /// The bytes are not one whole CQ tensor, or it is damaged.
    BadCqTensor = 9,
}

impl Status {
    /// Runs the body of an exported function.
    pub(crate) fn of(body: impl FnOnce() -> Result<(), Self>) -> Self {
        body().err().unwrap_or(Self::Ok)
    }

    /// C may pass any number for an enum, so this does not take a `Status`.
    pub(crate) fn message(number: u32) -> &'static CStr {
        const MESSAGES: &[(Status, &CStr)] = &[
            (Status::Ok, c"success"),
            (Status::NullPointer, c"a pointer is null"),
            (Status::Misaligned, c"a pointer is not aligned for its type"),
            (Status::Overlap, c"the output overlaps an input"),
            (Status::UnsupportedType, c"the tensor type is unknown, or was left out of this build"),
            (Status::WrongSize, c"a length does not agree with the other arguments, or a size overflows"),
            (Status::PartialBlock, c"a row is empty or not a whole number of blocks"),
            (Status::WrongRows, c"the range of rows is not within the matrix"),
            (Status::WrongActivations, c"the activations were not quantized for this type and width"),
            (Status::BadCqTensor, c"the bytes are not one whole CQ tensor, or it is damaged"),
        ];
        let found = MESSAGES.iter().find(|(status, _)| *status as u32 == number);
        found.map_or(c"unknown status", |(_, message)| message)
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error {
            Error::PartialBlock { .. } => Self::PartialBlock,
            Error::Unsupported(_) => Self::UnsupportedType,
            _ => Self::WrongSize,
        }
    }
}

impl From<cq::FileError> for Status {
    fn from(error: cq::FileError) -> Self {
        match error {
            cq::FileError::LeftOut => Self::UnsupportedType,
            _ => Self::BadCqTensor,
        }
    }
}
