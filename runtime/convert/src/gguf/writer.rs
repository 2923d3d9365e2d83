//! Writes GGUF files as a stream.

use std::collections::{HashSet, VecDeque};
use std::io::{self, Read, Write};

use quernel_base::printable::quoted;
use quernel_core::TensorType;
use quernel_core::gguf::{self, ErrorKind, Gguf, Value};

use super::Metadata;

const VERSION: u32 = 3;

/// Writes a GGUF file from start to end, without seeking or holding tensor data.
///
/// Misuse, such as a repeated name or too much data, is an error of kind [`io::ErrorKind::InvalidInput`].
///
/// ```
/// # mod quernel { pub use quernel_convert::*; pub use quernel_engine::*; }
/// use quernel::{GgufWriter, Metadata, ModelFile, TensorType};
///
/// let mut metadata = Metadata::new();
/// metadata.set("general.name", "example").set("sizes", [1u32, 2, 3]);
/// let mut writer = GgufWriter::new(Vec::new(), &metadata, [("ones", TensorType::F32, [2, 3])])?;
/// for _ in 0..6 {
///     writer.write_data(&1f32.to_le_bytes())?;
/// }
/// let file = ModelFile::from_bytes(writer.finish()?)?;
/// assert_eq!(file.tensors()[0].rows(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct GgufWriter<W: Write> {
    out: W,
    pending: VecDeque<Pending>,
}

/// A tensor that still lacks data.
#[derive(Debug)]
struct Pending {
    name: String,
    missing: usize,
    padding: u64,
}

impl<W: Write> GgufWriter<W> {
    /// Writes the header. Each tensor is a name, a type and dimensions, columns first.
    pub fn new(
        mut out: W,
        metadata: &Metadata,
        tensors: impl IntoIterator<Item = (impl AsRef<str>, TensorType, impl AsRef<[usize]>)>,
    ) -> io::Result<Self> {
        let alignment = match metadata.get(gguf::ALIGNMENT_KEY) {
            Some(value) => value.as_alignment().ok_or_else(|| misuse(ErrorKind::Alignment.to_string()))?,
            None => gguf::DEFAULT_ALIGNMENT,
        };
        let padding = |len: usize| (len.wrapping_neg() % alignment) as u64;
        let tensors: Vec<_> = tensors.into_iter().collect();
        let mut header = Header::new(metadata, tensors.len());
        let mut pending = VecDeque::new();
        let mut names = HashSet::new();
        let mut offset = 0u64;
        for (name, ty, dims) in &tensors {
            let (name, dims) = (name.as_ref(), dims.as_ref());
            if !names.insert(name) {
                return Err(misuse(format!("the tensor {} is repeated", quoted(name))));
            }
            header.describe_tensor(name, *ty, dims, offset);
            // `Header::check` explains why a tensor has no size.
            let values = dims.iter().try_fold(1usize, |product, &dim| product.checked_mul(dim));
            let len = values.and_then(|values| ty.bytes_for(values)).unwrap_or(0);
            offset = offset.saturating_add(len as u64).saturating_add(padding(len));
            pending.push_back(Pending { name: name.into(), missing: len, padding: padding(len) });
        }
        header.check()?;
        out.write_all(&header.0)?;
        write_zeros(&mut out, padding(header.0.len()))?;
        Ok(Self { out, pending })
    }

    /// Appends tensor data, in the order of the header and in pieces of any size. Padding is added here.
    pub fn write_data(&mut self, mut data: &[u8]) -> io::Result<()> {
        while !data.is_empty() {
            let Some(tensor) = self.pending.front_mut() else {
                return Err(misuse(format!("{} bytes were given after the last tensor", data.len())));
            };
            let piece;
            (piece, data) = data.split_at(data.len().min(tensor.missing));
            self.out.write_all(piece)?;
            tensor.missing -= piece.len();
            if tensor.missing == 0 {
                write_zeros(&mut self.out, tensor.padding)?;
                self.pending.pop_front();
            }
        }
        Ok(())
    }

    /// Checks that every tensor is whole, flushes, and gives the output back.
    pub fn finish(mut self) -> io::Result<W> {
        if let Some(Pending { name, missing, .. }) = self.pending.front() {
            return Err(misuse(format!("the tensor {} still lacks {missing} bytes", quoted(name))));
        }
        self.out.flush()?;
        Ok(self.out)
    }
}

struct Header(Vec<u8>);

impl Header {
    fn new(metadata: &Metadata, tensors: usize) -> Self {
        let mut header = Self(gguf::MAGIC.to_vec());
        header.put(Value::U32(VERSION));
        header.put(Value::U64(tensors as u64));
        header.put(Value::U64(metadata.iter().len() as u64));
        for (key, value) in metadata.iter() {
            header.put(Value::String(key.as_bytes()));
            header.put(Value::U32(value.ty().id()));
            header.put(value);
        }
        header
    }

    fn describe_tensor(&mut self, name: &str, ty: TensorType, dims: &[usize], offset: u64) {
        self.put(Value::String(name.as_bytes()));
        self.put(Value::U32(dims.len() as u32));
        dims.iter().for_each(|&dim| self.put(Value::U64(dim as u64)));
        self.put(Value::U32(ty.id()));
        self.put(Value::U64(offset));
    }

    fn put(&mut self, value: Value<'_>) {
        value.encode(|piece| self.0.extend_from_slice(piece));
    }

    /// Asks the parser, so that the rules are written once and nothing is written that it would refuse.
    fn check(&self) -> io::Result<()> {
        match Gguf::parse(&self.0) {
            Err(error) if !matches!(error.kind(), ErrorKind::Truncated { .. }) => {
                let name = error.name(&self.0).map(|name| format!(" ({})", quoted(name)));
                Err(misuse(format!("{}{}", error.kind(), name.unwrap_or_default())))
            }
            _ => Ok(()),
        }
    }
}

fn write_zeros(out: &mut impl Write, len: u64) -> io::Result<()> {
    io::copy(&mut io::repeat(0).take(len), out).map(drop)
}

fn misuse(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}
