//! A tensor's codebook and rotation, checked once and put in the form that the kernels use.

use core::array::from_fn;
use core::fmt;

use super::block::{field_bits, index_in_slot};
use super::header::{Layout, Shape};
use super::{FileError, Header};
use crate::{SPAN, f16_to_f32};

/// What is worked out once for a CQ tensor. It borrows nothing, and takes about 2.5 kB.
#[derive(Clone)]
pub struct Codec {
    pub(super) shape: Shape,
    /// See [`Shape::offsets`].
    pub(super) offsets: [usize; 5],
    pub(super) codebook: [f32; 16],
    /// For each index in a nibble, the codebook entry that the nibble chooses, in units of `unit`.
    pub(super) tables: [[i8; 16]; 4],
    pub(super) unit: f32,
    /// Interleaved CQ4 has its indices in slot order already.
    is_in_slot_order: bool,
    /// Not used by the orthogonal variant.
    pub(super) hadamard: Hadamard,
}

/// A signed and permuted Hadamard transform, repeated for each group of a span.
#[derive(Clone, PartialEq)]
pub(super) struct Hadamard {
    /// The signs of the inputs.
    pub before: [f32; SPAN],
    /// The signs of the outputs, over the root of the group size.
    pub after: [f32; SPAN],
    /// The output that each slot takes, unless that is the one in its own place.
    pub gather: Option<[u8; SPAN]>,
}

impl Hadamard {
    /// `sign(i)` is L and then S; `source(slot)` is P in slot order.
    pub fn new(group: usize, sign: impl Fn(usize) -> f32, source: impl Fn(usize) -> usize) -> Self {
        let gather: [u8; SPAN] = from_fn(|slot| (slot / group * group + source(slot % group)) as u8);
        let length = libm::sqrtf(group as f32);
        Self {
            before: from_fn(|i| sign(i % group)),
            after: from_fn(|i| sign(group + i % group) / length),
            gather: (gather != from_fn(|slot| slot as u8)).then_some(gather),
        }
    }
}

pub(super) fn halves(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&half| f16_to_f32(u16::from_le_bytes(half)))
}

fn require_all(
    table: &'static str,
    rule: &'static str,
    mut entries: impl Iterator<Item = bool>,
) -> Result<(), FileError> {
    entries.position(|holds| !holds).map_or(Ok(()), |index| Err(FileError::Entry { table, index, rule }))
}

impl Codec {
    /// Checks the bytes of [`Header::metadata`], except for the norms and a stored rotation matrix.
    ///
    /// # Errors
    ///
    /// If the tensor is not CQ, its codebook, scales, signs or permutation are damaged, or CQ is left out of
    /// this build.
    pub fn new(header: &Header, metadata: &[u8]) -> Result<Self, FileError> {
        let shape = header.shape.ok_or(FileError::NotCq)?;
        if !cfg!(CQ) {
            return Err(FileError::LeftOut);
        }
        let offsets @ [scales, inverses, norms, rotation, end] = shape.offsets();
        if metadata.len() != end {
            return Err(FileError::Length { expected: end as u64, actual: metadata.len() as u64 });
        }
        require_all("codebook", "finite", halves(&metadata[..scales]).map(f32::is_finite))?;
        for (table, range) in
            [("column scales", scales..inverses), ("inverse column scales", inverses..norms)]
        {
            let entries = halves(&metadata[range]).map(|scale| scale.is_finite() && scale > 0.0);
            require_all(table, "positive and finite", entries)?;
        }
        let mut codebook = [0.0; 16];
        codebook.iter_mut().zip(halves(&metadata[..scales])).for_each(|(entry, value)| *entry = value);
        let largest = codebook.iter().fold(f32::MIN_POSITIVE, |largest, entry| entry.abs().max(largest));
        let level = |index: usize| libm::rintf(codebook[index % (1 << shape.bits)] / largest * 127.0) as i8;
        let mut codec = Self {
            shape,
            offsets,
            codebook,
            tables: from_fn(|field| from_fn(|nibble| level(nibble >> (field * field_bits(shape.bits))))),
            unit: largest / 127.0,
            is_in_slot_order: shape.layout == Layout::Interleaved && shape.bits == 4,
            hadamard: Hadamard { before: [0.0; SPAN], after: [0.0; SPAN], gather: None },
        };
        if !shape.is_orthogonal {
            codec.hadamard = codec.read_hadamard(&metadata[rotation..])?;
        }
        Ok(codec)
    }

    fn read_hadamard(&self, bytes: &[u8]) -> Result<Hadamard, FileError> {
        let group = self.shape.group;
        let (signs, permutation) = bytes.split_at(2 * group);
        require_all("signs", "1 or -1", signs.iter().map(|sign| matches!(sign, 1 | 0xff)))?;
        let source = |index: usize| u32::from_le_bytes(permutation.as_chunks().0[index]) as usize;
        let mut seen = [false; SPAN];
        let is_new =
            |index| seen[..group].get_mut(source(index)).is_some_and(|s| !core::mem::replace(s, true));
        require_all("permutation", "below the group size, and not repeated", (0..group).map(is_new))?;
        Ok(Hadamard::new(group, |i| f32::from(signs[i] as i8), |slot| source(self.index_in_slot(slot))))
    }

    /// The codec of the same tensor with every weight divided by `divisor`.
    #[must_use]
    pub fn divided_by(self, divisor: f32) -> Self {
        Self { codebook: self.codebook.map(|entry| entry / divisor), unit: self.unit / divisor, ..self }
    }

    /// The codec for the data that [`Matrix::prepack`](super::Matrix::prepack) writes, with the same metadata.
    #[must_use]
    pub fn prepacked(&self) -> Self {
        Self { shape: Shape { layout: Layout::Panels, ..self.shape }, ..self.clone() }
    }

    /// Whether the data are in the order that the kernels read fastest, as those of [`Encoder`](super::Encoder) are.
    pub fn is_prepacked(&self) -> bool {
        self.shape.layout == Layout::Panels
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.shape.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.shape.columns
    }

    /// From `CQ1` to `CQ4`.
    pub fn name(&self) -> &'static str {
        ["CQ1", "CQ2", "CQ3", "CQ4"][self.shape.bits - 1]
    }

    #[inline]
    pub(super) fn index_in_slot(&self, slot: usize) -> usize {
        if self.is_in_slot_order { slot } else { index_in_slot(self.shape.bits, slot) }
    }

    /// Whether the two turn an input alike, if their stored scales and matrices are equal.
    pub(super) fn rotates_as(&self, other: &Self) -> bool {
        let kind =
            |codec: &Self| (codec.shape.group, codec.shape.is_orthogonal.then_some(codec.is_in_slot_order));
        kind(self) == kind(other) && self.hadamard == other.hadamard
    }
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape.fmt(f)
    }
}
