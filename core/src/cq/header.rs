//! The header of a `.weights` file, which holds one tensor.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::FileError;
use super::block::{LANES, block_bytes};
use crate::isa::read;

const CACTUS_MAGIC: [u8; 4] = *b"CACT";
/// Marks the tensors of our own container, which are in [`Layout::Panels`].
const PANELS_MAGIC: [u8; 4] = *b"QNCQ";

const ORTHOGONAL: u32 = 0x2;
const INTERLEAVED: u32 = 0x4;
/// For plain numbers: that they have scales, and that they start at a page.
const HARMLESS: u32 = 0x1 | 0x2;
const OBSOLETE_INT4: u32 = 0x9;

/// The header as it is stored.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Fields {
    magic: [u8; 4],
    flags: u32,
    alignment: u32,
    rank: u32,
    dims: [u64; 4],
    precision: u32,
    data_bytes: u64,
    metadata_bytes: u64,
    group: u32,
    groups: u32,
    rows: u64,
}

/// What the data of a `.weights` file are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// Signed bytes. The metadata are their f16 scales.
    Int8,
    /// IEEE half-precision floats.
    F16,
    /// 32-bit floats.
    F32,
    /// Codebook indices of so many bits.
    Cq(u8),
}

/// The order of a CQ tensor's indices and norms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    Plain,
    /// Four rows together.
    Interleaved,
    /// The blocks that the kernels read.
    Panels,
}

/// The checked geometry of a CQ tensor. No size that follows from it overflows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub bits: usize,
    /// Weights that are rotated together, and have one norm.
    pub group: usize,
    /// Whether the rotation is a stored matrix, and a group is a whole row.
    pub is_orthogonal: bool,
    pub layout: Layout,
}

impl Shape {
    pub fn check(self) -> Result<Self, FileError> {
        let Self { rows, columns, bits, group, .. } = self;
        require("bit width", bits, (1..=4).contains(&bits), "from 1 to 4")?;
        require("number of columns", columns, (1..=1 << 24).contains(&columns), "from 1 to 2^24")?;
        let most = |count: usize| count.checked_mul(columns + 32).is_some_and(|size| size < usize::MAX / 8);
        require(
            "number of rows",
            rows,
            rows > 0 && most(rows.saturating_add(LANES)),
            "positive and addressable",
        )?;
        if self.is_orthogonal {
            require("bit width", bits, bits == 4, "4 with an orthogonal rotation")?;
            require("group size", group, group == columns, "a whole row with an orthogonal rotation")?;
            let fills_bytes = group.is_multiple_of(if self.layout == Layout::Plain { 2 } else { 8 });
            require(
                "group size",
                group,
                fills_bytes && most(group),
                "even, or a multiple of 8 if interleaved",
            )?;
        } else {
            let is_usual = group.is_power_of_two() && (32..=256).contains(&group);
            let divides = is_usual && columns.is_multiple_of(group);
            require("group size", group, divides, "32, 64, 128 or 256, and divide the columns")?;
        }
        let is_whole = self.layout != Layout::Interleaved || rows.is_multiple_of(4);
        require("number of rows", rows, is_whole, "a multiple of 4 when rows are interleaved")?;
        Ok(self)
    }

    /// Groups in a row.
    #[inline]
    pub fn groups(&self) -> usize {
        self.columns / self.group
    }

    /// Weights in a block. An orthogonal group is cut into blocks, the last of which may be padded.
    #[inline]
    pub fn width(&self) -> usize {
        1 << self.group.trailing_zeros().clamp(5, 8)
    }

    /// The bytes of [`LANES`] rows in [`Layout::Panels`].
    #[inline]
    pub fn panel_bytes(&self) -> usize {
        self.columns.div_ceil(self.width()) * block_bytes(self.bits, self.width())
    }

    #[inline]
    pub fn data_bytes(&self) -> usize {
        match self.layout {
            Layout::Panels => self.rows.div_ceil(LANES) * self.panel_bytes(),
            _ => self.rows * (self.columns * self.bits / 8),
        }
    }

    /// Where the parts of the metadata start: scales, their inverses, norms, the rotation, and the end.
    pub fn offsets(&self) -> [usize; 5] {
        let norms = if self.layout == Layout::Panels { 0 } else { self.rows * self.groups() };
        let rotation = self.group * if self.is_orthogonal { 2 * self.group } else { 6 };
        let mut offset = 0;
        [2 << self.bits, 2 * self.columns, 2 * self.columns, 2 * norms, rotation].map(|len| {
            offset += len;
            offset
        })
    }
}

fn require(name: &'static str, value: usize, holds: bool, rule: &'static str) -> Result<(), FileError> {
    if holds { Ok(()) } else { Err(FileError::Field { name, value: value as u64, rule }) }
}

/// A field as a size. What does not fit is too large for every rule.
fn size(field: u64) -> usize {
    field.try_into().unwrap_or(usize::MAX)
}

/// What a `.weights` file holds, and where. Its sizes agree with each other and with the file's.
#[derive(Clone, Debug)]
pub struct Header {
    precision: Precision,
    dims: [usize; 4],
    rank: usize,
    metadata: Range<usize>,
    data: Range<usize>,
    pub(super) shape: Option<Shape>,
}

impl Header {
    /// Whether `file` starts as a `.weights` file does.
    pub fn recognizes(file: &[u8]) -> bool {
        file.starts_with(&CACTUS_MAGIC) || file.starts_with(&PANELS_MAGIC)
    }

    /// Reads the header of a whole file, in constant time.
    ///
    /// # Errors
    ///
    /// If the file is damaged, or has a flag or a precision that is not known.
    pub fn parse(file: &[u8]) -> Result<Self, FileError> {
        let length = |expected| FileError::Length { expected, actual: file.len() as u64 };
        if !Self::recognizes(file) {
            return Err(FileError::Magic);
        }
        let fields: Fields = read(file.get(..size_of::<Fields>()).ok_or(length(size_of::<Fields>() as u64))?);
        let [metadata, data] = fields.sections();
        if data.end != file.len() as u64 {
            return Err(length(data.end));
        }
        let [metadata, data] = [metadata, data].map(|range| size(range.start)..size(range.end));

        let (rank, dims) = (fields.rank as usize, { fields.dims }.map(size));
        require("rank", rank, (1..=4).contains(&rank), "from 1 to 4")?;
        dims[..rank].iter().try_for_each(|&dim| require("dimension", dim, dim > 0, "positive"))?;
        let rows = dims[..rank - 1].iter().fold(1usize, |rows, &dim| rows.saturating_mul(dim));
        let (columns, precision) = (dims[rank - 1], fields.precision()?);
        let shape = if let Precision::Cq(bits) = precision {
            Some(fields.shape(rows, columns, bits.into())?)
        } else if fields.flags & !HARMLESS != 0 {
            return Err(FileError::Flags(fields.flags & !HARMLESS));
        } else {
            None
        };
        let plain_bytes = rows.saturating_mul(columns).saturating_mul(1 << fields.precision.min(2));
        let rule = "what the shape implies";
        require("data size", data.len(), data.len() == shape.map_or(plain_bytes, |s| s.data_bytes()), rule)?;
        require(
            "metadata size",
            metadata.len(),
            shape.is_none_or(|s| s.offsets()[4] == metadata.len()),
            rule,
        )?;
        Ok(Self { precision, dims, rank, metadata, data, shape })
    }

    /// What the data are.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The dimensions, outermost first. None is zero.
    pub fn dims(&self) -> &[usize] {
        &self.dims[..self.rank]
    }

    /// Where in the file the codebook, scales and rotation are.
    pub fn metadata(&self) -> Range<usize> {
        self.metadata.clone()
    }

    /// Where in the file the indices or numbers are.
    pub fn data(&self) -> Range<usize> {
        self.data.clone()
    }

    /// The stored header of a tensor in [`Layout::Panels`], and where its metadata and data start.
    pub(super) fn of_panels(shape: &Shape) -> ([u8; size_of::<Fields>()], [usize; 2]) {
        let fields = Fields {
            magic: PANELS_MAGIC,
            flags: 0,
            alignment: 32,
            rank: 2,
            dims: [shape.rows as u64, shape.columns as u64, 0, 0],
            precision: 2 + shape.bits as u32,
            data_bytes: shape.data_bytes() as u64,
            metadata_bytes: shape.offsets()[4] as u64,
            group: shape.group as u32,
            groups: shape.groups() as u32,
            rows: shape.rows as u64,
        };
        (bytemuck::cast(fields), fields.sections().map(|section| size(section.start)))
    }
}

impl Fields {
    /// The metadata and the data.
    fn sections(&self) -> [Range<u64>; 2] {
        let alignment = if self.alignment == 0 { 32 } else { self.alignment.into() };
        let mut end = size_of::<Self>() as u64;
        [self.metadata_bytes, self.data_bytes].map(|len| {
            let start = end.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
            end = start.saturating_add(len);
            start..end
        })
    }

    fn precision(&self) -> Result<Precision, FileError> {
        match self.precision {
            0 => Ok(Precision::Int8),
            1 => Ok(Precision::F16),
            2 => Ok(Precision::F32),
            3 if self.flags == OBSOLETE_INT4 => Err(FileError::Obsolete),
            cq @ 3..=6 => Ok(Precision::Cq(cq as u8 - 2)),
            other => Err(FileError::Field { name: "precision", value: other.into(), rule: "from 0 to 6" }),
        }
    }

    fn shape(&self, rows: usize, columns: usize, bits: usize) -> Result<Shape, FileError> {
        let (layout, known) = match self.magic {
            PANELS_MAGIC => (Layout::Panels, 0),
            _ if self.flags & INTERLEAVED != 0 => (Layout::Interleaved, ORTHOGONAL | INTERLEAVED),
            _ => (Layout::Plain, ORTHOGONAL),
        };
        if self.flags & !known != 0 {
            return Err(FileError::Flags(self.flags & !known));
        }
        let (group, groups) = (self.group as usize, self.groups as usize);
        let is_orthogonal = self.flags & ORTHOGONAL != 0;
        let shape = Shape { rows, columns, bits, group, is_orthogonal, layout }.check()?;
        require("number of groups", groups, groups == shape.groups(), "the columns over the group size")?;
        require("number of rows", size(self.rows), size(self.rows) == rows, "what the dimensions imply")?;
        Ok(shape)
    }
}
