//! Tensors and their descriptors.

use core::fmt;
use core::ops::Deref;

use super::reader::{Reader, within_limit};
use super::{Error, ErrorKind, limits};
use crate::TensorType;

/// The dimensions of a tensor in GGUF's order, columns first. None is zero, and their product fits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dims {
    /// Padded with ones.
    sizes: [usize; limits::DIMS],
    len: usize,
}

impl Dims {
    /// Values in a row.
    pub fn columns(&self) -> usize {
        self.sizes[0]
    }

    /// The product of the dimensions after the first.
    pub fn rows(&self) -> usize {
        self.sizes[1..].iter().product()
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let len =
            within_limit(reader.offset(), "the number of dimensions", reader.u32()?.into(), limits::DIMS)?;
        let mut sizes = [1; limits::DIMS];
        let mut values = 1usize;
        for size in &mut sizes[..len] {
            let offset = reader.offset();
            let overflow = Error::new(offset, ErrorKind::Overflow);
            *size = reader.u64()?.try_into().map_err(|_| overflow)?;
            values = values.checked_mul(*size).ok_or(overflow)?;
            if values == 0 {
                return Err(Error::new(offset, ErrorKind::EmptyTensor));
            }
        }
        Ok(Self { sizes, len })
    }
}

impl Deref for Dims {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        &self.sizes[..self.len]
    }
}

impl fmt::Debug for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// A tensor in a file.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Tensor<'a> {
    /// Its name.
    pub name: &'a str,
    /// The type of its elements.
    pub ty: TensorType,
    /// Its dimensions, columns first.
    pub dims: Dims,
    /// Its rows, one after another, each of whole blocks.
    pub data: &'a [u8],
    /// Where `data` starts, from the start of the file.
    pub offset: usize,
}

impl Tensor<'_> {
    /// The product of the dimensions after the first.
    pub fn rows(&self) -> usize {
        self.dims.rows()
    }

    /// Values in a row.
    pub fn columns(&self) -> usize {
        self.dims.columns()
    }
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} {:?}", self.name, self.ty, self.dims)
    }
}

/// What the header says of a tensor.
pub(super) struct Descriptor<'a> {
    pub name: &'a str,
    /// The type, or its id if it is unknown.
    pub ty: Result<TensorType, u32>,
    dims: Dims,
    /// Counted from the start of the tensor data, as is `end`.
    start: u64,
    pub end: u64,
}

impl<'a> Descriptor<'a> {
    pub fn read(reader: &mut Reader<'a>, alignment: usize) -> Result<Self, Error> {
        reader.named("the length of a tensor name", |reader, name| {
            let offset = reader.offset();
            let fault = |kind| Error::new(offset, kind);
            let dims = Dims::read(reader)?;
            let id = reader.u32()?;
            let start = reader.u64()?;
            if !start.is_multiple_of(alignment as u64) {
                return Err(fault(ErrorKind::Misaligned));
            }
            let ty = TensorType::from_id(id).ok_or(id);
            let columns = dims.columns();
            let len = match ty {
                Ok(ty) if !columns.is_multiple_of(ty.block_values()) => {
                    return Err(fault(ErrorKind::PartialBlock { columns, ty }));
                }
                Ok(ty) => ty.bytes_for(columns * dims.rows()),
                Err(_) => Some(0),
            };
            let end = len.and_then(|len| start.checked_add(len as u64)).ok_or(fault(ErrorKind::Overflow))?;
            Ok(Self { name, ty, dims, start, end })
        })
    }

    /// The tensor, if its type is known. Parsing has shown that it ends within the file.
    pub fn locate(&self, file: &'a [u8], data_start: u64) -> Option<Tensor<'a>> {
        let offset = (data_start + self.start) as usize;
        let data = file.get(offset..(data_start + self.end) as usize)?;
        Some(Tensor { name: self.name, ty: self.ty.ok()?, dims: self.dims, data, offset })
    }
}
