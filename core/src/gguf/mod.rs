//! A borrowing parser for GGUF files of versions 2 and 3, at any address.
//!
//! ```
//! use quernel_core::gguf::{Error, Gguf};
//!
//! fn describe(file: &[u8]) -> Result<(), Error> {
//!     let gguf = Gguf::parse(file)?;
//!     println!("{:?}", gguf.get("general.architecture").and_then(|value| value.as_str()));
//!     for tensor in gguf.tensors() {
//!         println!("{}: {} x {} {}", tensor.name, tensor.rows(), tensor.columns(), tensor.ty);
//!     }
//!     Ok(())
//! }
//! # assert!(describe(b"GGUF").is_err());
//! ```

mod error;
pub mod limits;
mod reader;
mod tensor;
mod value;

pub use error::{Error, ErrorKind};
pub use tensor::{Dims, Tensor};
pub use value::{Array, Items, Value, ValueType};

use reader::Reader;
use tensor::Descriptor;

/// The first bytes of every GGUF file.
pub const MAGIC: [u8; 4] = *b"GGUF";
/// The key that sets the alignment of tensor data.
pub const ALIGNMENT_KEY: &str = "general.alignment";
/// The alignment of tensor data in a file without [`ALIGNMENT_KEY`].
pub const DEFAULT_ALIGNMENT: usize = 32;

/// A parsed file: every key, value and tensor in it lies within its bytes.
///
/// Repeated names and overlapping tensors are not detected, since that needs either memory or quadratic
/// time. They are harmless to read, and lookups find the first of a name.
#[derive(Clone, Copy)]
pub struct Gguf<'a> {
    version: u32,
    alignment: usize,
    keys: Reader<'a>,
    key_count: usize,
    descriptors: Reader<'a>,
    tensor_count: usize,
    data_start: u64,
}

/// A key and its value, as [`Gguf::parse_with`] meets them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// The key.
    pub key: &'a str,
    /// The value.
    pub value: Value<'a>,
    /// Where the value starts in the file.
    pub offset: usize,
    /// The bytes of the value, which [`Value::decode`] reads in constant time.
    pub encoded: &'a [u8],
}

impl<'a> Gguf<'a> {
    /// Checks a whole file, in one pass over its header.
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        Self::parse_with(file, |_| ())
    }

    /// Like [`parse`](Self::parse), and shows each entry of the metadata to `visit` on the way.
    ///
    /// Every later lookup walks the metadata again, so this is the quickest way to read many keys from a
    /// file with a large vocabulary.
    pub fn parse_with(file: &'a [u8], mut visit: impl FnMut(Entry<'a>)) -> Result<Self, Error> {
        let mut reader = Reader::new(file);
        let version = read_version(&mut reader)?;
        let tensor_count = reader.count("the number of tensors", limits::TENSORS)?;
        let key_count = reader.count("the number of keys", limits::KEYS)?;

        let keys = reader;
        let mut alignment = None;
        for _ in 0..key_count {
            let entry = read_entry(&mut reader)?;
            if entry.key == ALIGNMENT_KEY && alignment.is_none() {
                let invalid = Error::new(entry.offset, ErrorKind::Alignment);
                alignment = Some(entry.value.as_alignment().ok_or(invalid)?);
            }
            visit(entry);
        }
        let alignment = alignment.unwrap_or(DEFAULT_ALIGNMENT);

        let descriptors = reader;
        let mut data_len = 0;
        for _ in 0..tensor_count {
            data_len = data_len.max(Descriptor::read(&mut reader, alignment)?.end);
        }
        let data_start = (reader.offset() as u64).next_multiple_of(alignment as u64);
        let needed = data_start.saturating_add(data_len);
        // A file without tensors need not be padded.
        if tensor_count > 0 && needed > file.len() as u64 {
            return Err(reader.truncated(needed));
        }
        Ok(Self { version, alignment, keys, key_count, descriptors, tensor_count, data_start })
    }

    /// The version of the format: 2 or 3.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The keys and their values, in file order.
    pub fn metadata(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> + use<'a> {
        let mut reader = self.keys;
        (0..self.key_count).map_while(move |_| read_entry(&mut reader).ok()).map(|e| (e.key, e.value))
    }

    /// The value of a key, in time linear in the metadata before it.
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.metadata().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The tensors in file order, except for [`unknown_tensors`](Self::unknown_tensors).
    pub fn tensors(&self) -> impl Iterator<Item = Tensor<'a>> + use<'a> {
        let (file, data_start) = (self.descriptors.bytes(), self.data_start);
        self.descriptors().filter_map(move |descriptor| descriptor.locate(file, data_start))
    }

    /// The tensor with this name, in time linear in the number of tensors.
    pub fn tensor(&self, name: &str) -> Option<Tensor<'a>> {
        self.tensors().find(|tensor| tensor.name == name)
    }

    /// The name and type id of each tensor whose type, and therefore size, is unknown.
    pub fn unknown_tensors(&self) -> impl Iterator<Item = (&'a str, u32)> + use<'a> {
        self.descriptors().filter_map(|descriptor| Some((descriptor.name, descriptor.ty.err()?)))
    }

    fn descriptors(&self) -> impl Iterator<Item = Descriptor<'a>> + use<'a> {
        let (mut reader, alignment) = (self.descriptors, self.alignment);
        (0..self.tensor_count).map_while(move |_| Descriptor::read(&mut reader, alignment).ok())
    }
}

impl core::fmt::Debug for Gguf<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Gguf")
            .field("version", &self.version)
            .field("keys", &self.key_count)
            .field("tensors", &self.tensor_count)
            .finish_non_exhaustive()
    }
}

fn read_version(reader: &mut Reader<'_>) -> Result<u32, Error> {
    if reader.bytes().iter().zip(MAGIC).any(|(&found, expected)| found != expected) {
        return Err(Error::new(0, ErrorKind::NotGguf));
    }
    reader.take(MAGIC.len())?;
    let offset = reader.offset();
    match reader.u32()? {
        version @ (2 | 3) => Ok(version),
        version if matches!(version.swap_bytes(), 1..=3) => Err(Error::new(offset, ErrorKind::BigEndian)),
        version => Err(Error::new(offset, ErrorKind::Version(version))),
    }
}

fn read_entry<'a>(reader: &mut Reader<'a>) -> Result<Entry<'a>, Error> {
    reader.named("the length of a key", |reader, key| {
        let ty = ValueType::read(reader)?;
        let offset = reader.offset();
        let value = Value::read(reader, ty, 0)?;
        Ok(Entry { key, value, offset, encoded: reader.since(offset) })
    })
}
