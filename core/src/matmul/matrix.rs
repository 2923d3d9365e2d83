//! Borrowed weights, and the checks that stand before their kernels.

use core::fmt;
use core::ops::Range;

use super::{Format, Product};
use crate::activation::span_of;
use crate::isa::dispatch;
use crate::{Activations, Cpu, Error, Level, Rounding};

/// Ranges of rows that start and end at multiples of this waste no lanes on any instruction set.
pub const PANEL_ROWS: usize = 32;

/// The order of a matrix's bytes. Both give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Row after row, as in a model file.
    FileOrder,
    /// As [`Matrix::prepack`] wrote them for the same [`Cpu`] in the same release. Not a file format.
    Prepacked,
}

/// A matrix of weights at any address, with the kernel that will multiply it.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    cpu: Cpu,
    format: Format,
    layout: Layout,
    bytes: &'a [u8],
    rows: usize,
    columns: usize,
    row_bytes: usize,
}

impl<'a> Matrix<'a> {
    /// Weights in file order.
    ///
    /// # Errors
    ///
    /// If a row is empty or not whole blocks, `bytes` is not exactly `rows` of them, or the format is left out
    /// of this build.
    #[inline]
    pub fn new(
        cpu: Cpu,
        format: Format,
        bytes: &'a [u8],
        rows: usize,
        columns: usize,
    ) -> Result<Self, Error> {
        Self::with_layout(cpu, format, Layout::FileOrder, bytes, rows, columns)
    }

    /// Weights in either layout.
    ///
    /// # Errors
    ///
    /// If a row is empty or not whole blocks, `bytes` has the wrong length for the layout, or the format is
    /// left out of this build.
    #[inline]
    pub fn with_layout(
        cpu: Cpu,
        format: Format,
        layout: Layout,
        bytes: &'a [u8],
        rows: usize,
        columns: usize,
    ) -> Result<Self, Error> {
        if format.is_left_out() {
            return Err(Error::Unsupported(format.ty()));
        }
        let block = format.ty().block_values();
        if columns == 0 || !columns.is_multiple_of(block) {
            return Err(Error::PartialBlock { columns, block });
        }
        let row_bytes =
            format.ty().bytes_for(columns).ok_or(Error::Invalid("the size of a row overflows"))?;
        let matrix = Self { cpu, format, layout, bytes, rows, columns, row_bytes };
        let expected = match layout {
            Layout::FileOrder => rows.saturating_mul(row_bytes),
            Layout::Prepacked => matrix.prepacked_bytes(rows),
        };
        Error::check_length("the slice of weights", expected, bytes.len())?;
        Ok(matrix)
    }

    /// The number of rows, which is the length of a token's output.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, which is the length of a token's input.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// How the input of [`Self::multiply`] has to be rounded.
    pub fn rounding(&self) -> Rounding {
        self.format.0.rounding
    }

    /// Which kernel multiplies this matrix, as that kernel itself reports.
    ///
    /// The name of one at [`Level::Sme2`] says from how many tokens it runs. Fewer stay on [`Level::I8mm`].
    pub fn kernel(&self) -> KernelName {
        let input = Activations { spans: &[], rounding: self.rounding(), columns: self.columns, tokens: 0 };
        let level =
            (self.format.0.multiply)(Product { matrix: self, rows: 0..0, input: &input, out: &mut [] });
        KernelName { level, format: self.format, layout: self.layout }
    }

    /// Multiplies some rows by every token of `input`: `out[token * rows.len() + row - rows.start]`.
    ///
    /// A result does not depend on the other rows or tokens of the call.
    ///
    /// # Errors
    ///
    /// If `rows` is out of range, `input` has another width or rounding, or `out` has the wrong length.
    pub fn multiply(
        &self,
        rows: Range<usize>,
        input: &Activations<'_>,
        out: &mut [f32],
    ) -> Result<(), Error> {
        Error::check_rows(&rows, self.rows)?;
        input.check_product(self.rounding(), rows.len(), self.columns, out)?;
        if !out.is_empty() {
            (self.format.0.multiply)(Product { matrix: self, rows, input, out });
        }
        Ok(())
    }

    /// Decodes one row, as looking up an embedding does.
    ///
    /// # Errors
    ///
    /// If there is no such row, or `out` is not as long as one.
    pub fn decode_row(&self, row: usize, out: &mut [f32]) -> Result<(), Error> {
        Error::check_rows(&(row..row.wrapping_add(1)), self.rows)?;
        Error::check_length("the output", self.columns, out.len())?;
        match (self.layout, &self.format.0.interleaving) {
            (Layout::Prepacked, Some(interleaving)) => {
                let lanes = self.cpu.lanes();
                (interleaving.decode_lane)(self.bytes_from(row / lanes * lanes), lanes, row % lanes, out);
                Ok(())
            }
            _ => self.format.decode(&self.bytes_from(row)[..self.row_bytes], out),
        }
    }

    /// The bytes that so many rows take when prepacked: as many as in file order, in whole panels.
    pub fn prepacked_bytes(&self, rows: usize) -> usize {
        rows.div_ceil(PANEL_ROWS).saturating_mul(PANEL_ROWS).saturating_mul(self.row_bytes)
    }

    /// Writes some rows in prepacked order, which spares the kernels their transposing.
    ///
    /// The outputs for consecutive ranges join up to the whole matrix, so threads can share the work.
    ///
    /// # Errors
    ///
    /// If the matrix is prepacked already, `rows` is out of range or does not start at a multiple of
    /// [`PANEL_ROWS`], or `out` is not [`Self::prepacked_bytes`] long.
    pub fn prepack(&self, rows: Range<usize>, out: &mut [u8]) -> Result<(), Error> {
        Error::check_rows(&rows, self.rows)?;
        Error::check_length("the output", self.prepacked_bytes(rows.len()), out.len())?;
        if self.layout != Layout::FileOrder || !rows.start.is_multiple_of(PANEL_ROWS) {
            return Err(Error::Invalid("prepacking takes whole panels of a matrix in file order"));
        }
        let source = &self.bytes_from(rows.start)[..rows.len() * self.row_bytes];
        out[rows.len() / PANEL_ROWS * PANEL_ROWS * self.row_bytes..].fill(0);
        let Some(interleaving) = &self.format.0.interleaving else {
            out[..source.len()].copy_from_slice(source);
            return Ok(());
        };
        dispatch!(self.cpu, |isa| interleaving.cut.interleave(isa, source, self.row_bytes, out));
        Ok(())
    }

    /// Rounds one span of a token's whole `row`.
    #[inline]
    pub(crate) fn round_span(&self, row: &[f32], span: usize, out: &mut [u8]) -> Result<(), Error> {
        self.rounding().round_span(self.cpu, span_of(row, self.columns, span)?, out)
    }

    pub(super) fn cpu(&self) -> Cpu {
        self.cpu
    }

    pub(super) fn layout(&self) -> Layout {
        self.layout
    }

    #[inline(always)]
    pub(super) fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    /// The bytes from the start of a row, or of the prepacked panel that starts with it, to the end.
    #[inline(always)]
    pub(super) fn bytes_from(&self, row: usize) -> &'a [u8] {
        &self.bytes[row * self.row_bytes..]
    }
}

/// Names a kernel, as in `avx2 Q4_K file-order`.
#[derive(Clone, Copy, Debug)]
pub struct KernelName {
    level: Level,
    format: Format,
    layout: Layout,
}

impl KernelName {
    /// The instruction set that the kernel runs on.
    pub fn level(&self) -> Level {
        self.level
    }
}

impl fmt::Display for KernelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = if self.layout == Layout::Prepacked { "prepacked" } else { "file-order" };
        #[cfg(sme2)]
        let layout = format_args!("{}{layout}", super::outer_products::Threshold(self.level));
        write!(f, "{} {:?} {layout}", self.level, self.format)
    }
}
