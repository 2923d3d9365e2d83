//! Borrowed CQ weights, and the checks that stand before their kernels.

use core::fmt;
use core::ops::Range;

use super::Codec;
use super::block::{LANES, LARGEST_BYTES, block_bytes, read_row};
use super::codec::halves;
use super::header::{Layout, Shape};
use super::kernel::{self, Operand, Staging};
use super::stage::stage;
use crate::activation::span_of;
use crate::isa::{Isa, Scalar, with_isa};
use crate::matmul::Product;
use crate::{Activations, Cpu, Error, Level, PANEL_ROWS, Rounding, SPAN, f16_to_f32};

/// A CQ matrix at any address. It is used as a [`Matrix`](crate::Matrix) is, but rounds its own input.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub(super) cpu: Cpu,
    pub(super) codec: &'a Codec,
    metadata: &'a [u8],
    pub(super) data: &'a [u8],
}

impl<'a> Matrix<'a> {
    /// Joins a codec to the metadata that it was made from, and to the data. This is cheap.
    ///
    /// # Errors
    ///
    /// If either has the wrong length.
    #[inline]
    pub fn new(cpu: Cpu, codec: &'a Codec, metadata: &'a [u8], data: &'a [u8]) -> Result<Self, Error> {
        Error::check_length("the metadata", codec.offsets[4], metadata.len())?;
        Error::check_length("the slice of weights", codec.shape.data_bytes(), data.len())?;
        Ok(Self { cpu, codec, metadata, data })
    }

    /// The number of rows, which is the length of a token's output.
    #[inline]
    pub fn rows(&self) -> usize {
        self.codec.shape.rows
    }

    /// The number of columns, which is the length of a token's input.
    #[inline]
    pub fn columns(&self) -> usize {
        self.codec.shape.columns
    }

    /// How the input is rounded once it has been rotated. This gives the size of its buffer.
    #[inline]
    pub fn rounding(&self) -> Rounding {
        Rounding::Rotated { group: self.codec.shape.width() as u16 }
    }

    /// Whether an input that was rounded for one of the two serves the other too. It compares their scales.
    pub fn shares_input_with(&self, other: &Matrix<'_>) -> bool {
        self.codec.rotates_as(other.codec)
            && self.inverse_scales() == other.inverse_scales()
            && (!self.codec.shape.is_orthogonal || self.rotation() == other.rotation())
    }

    /// Rotates and rounds one span of a token's whole `row`, in place of [`Rounding::round_span`].
    ///
    /// # Errors
    ///
    /// If `row` has another width or no such span, or `out` is not [`Rounding::span_bytes`] long.
    pub fn round_span(&self, row: &[f32], span: usize, out: &mut [u8]) -> Result<(), Error> {
        // Only the checks are wanted: an orthogonal rotation reads the whole row.
        span_of(row, self.columns(), span)?;
        self.rounding().round_as_given(self.cpu, &self.rotate_span(row, span * SPAN), out)
    }

    /// Rotates and rounds a row of `values` for each token, in place of [`Activations::round`].
    ///
    /// # Errors
    ///
    /// If `values` is not whole rows, or `buffer` is shorter than [`Rounding::bytes`].
    pub fn round<'b>(&self, values: &[f32], buffer: &'b mut [u8]) -> Result<Activations<'b>, Error> {
        let round_span = |row: &[f32], span, out: &mut [u8]| self.round_span(row, span, out);
        Activations::round_with(self.rounding(), values, self.columns(), buffer, round_span)
    }

    /// As [`Matrix::multiply`](crate::Matrix::multiply), for an input that this matrix has rounded.
    ///
    /// That of another CQ matrix is right only if the two [share inputs](Self::shares_input_with), which is
    /// too slow to check here.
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
        Error::check_rows(&rows, self.rows())?;
        input.check_product(self.rounding(), rows.len(), self.columns(), out)?;
        if !out.is_empty() {
            let staging = (!self.codec.is_prepacked()).then(Staging::new);
            kernel::multiply(Product { matrix: &Operand::new(self, staging.as_ref()), rows, input, out });
        }
        Ok(())
    }

    /// Which kernel multiplies this matrix, as that kernel itself reports.
    pub fn kernel(&self) -> KernelName {
        let input = Activations { spans: &[], rounding: self.rounding(), columns: self.columns(), tokens: 0 };
        let product = Product { matrix: &Operand::new(self, None), rows: 0..0, input: &input, out: &mut [] };
        KernelName { level: kernel::multiply(product), name: self.codec.name(), shape: self.codec.shape }
    }

    /// Decodes one row, as looking up an embedding does. It uses the codebook as stored, not its int8 form.
    ///
    /// # Errors
    ///
    /// If there is no such row, or `out` is not as long as one.
    pub fn decode_row(&self, row: usize, out: &mut [f32]) -> Result<(), Error> {
        Error::check_rows(&(row..row.wrapping_add(1)), self.rows())?;
        Error::check_length("the output", self.columns(), out.len())?;
        let (shape, mut staging) = (&self.codec.shape, [0; LARGEST_BYTES]);
        let (width, size) = (shape.width(), block_bytes(shape.bits, shape.width()));
        out.fill(0.0);
        for start in (0..shape.columns).step_by(SPAN) {
            let (mut slots, mut indices) = ([0.0; SPAN], [0; SPAN]);
            for (block, slots) in (start / width..shape.columns.div_ceil(width)).zip(slots.chunks_mut(width))
            {
                let bytes = if self.codec.is_prepacked() {
                    &self.data[row / LANES * shape.panel_bytes() + block * size..][..size]
                } else {
                    stage(Scalar, self, row, block, &mut staging);
                    &staging
                };
                let norm = f16_to_f32(read_row(shape.bits, row % LANES, bytes, &mut indices[..width]));
                for (slot, &index) in slots.iter_mut().zip(&indices) {
                    *slot = norm * self.codec.codebook[usize::from(index & 15)];
                }
            }
            self.add_unrotated_span(&slots, start, out);
        }
        out.iter_mut().zip(halves(self.section(0))).for_each(|(out, scale)| *out /= scale);
        Ok(())
    }

    /// The bytes that so many rows take when prepacked.
    pub fn prepacked_bytes(&self, rows: usize) -> usize {
        rows.div_ceil(LANES).saturating_mul(self.codec.shape.panel_bytes())
    }

    /// Writes some rows as the data for [`Codec::prepacked`]. The outputs for consecutive ranges join up.
    ///
    /// # Errors
    ///
    /// If `rows` is out of range or does not start at a multiple of [`PANEL_ROWS`], or `out` is not
    /// [`Self::prepacked_bytes`] long.
    pub fn prepack(&self, rows: Range<usize>, out: &mut [u8]) -> Result<(), Error> {
        Error::check_rows(&rows, self.rows())?;
        Error::check_length("the output", self.prepacked_bytes(rows.len()), out.len())?;
        if !rows.start.is_multiple_of(PANEL_ROWS) {
            return Err(Error::Invalid("prepacking takes whole panels"));
        }
        if self.codec.is_prepacked() {
            out.copy_from_slice(&self.data[self.prepacked_bytes(rows.start)..][..out.len()]);
        } else {
            out.fill(0);
            with_isa!(self.cpu, |isa| self.stage_rows(isa, rows, out));
        }
        Ok(())
    }

    fn stage_rows<I: Isa>(&self, isa: I, rows: Range<usize>, out: &mut [u8]) {
        let shape = &self.codec.shape;
        for row in rows.clone().step_by(I::LANES) {
            let panel = &mut out[(row - rows.start) / LANES * shape.panel_bytes()..][..shape.panel_bytes()];
            for (block, out) in panel.chunks_exact_mut(block_bytes(shape.bits, shape.width())).enumerate() {
                stage(isa, self, row, block, out);
            }
        }
    }

    #[inline(always)]
    fn section(&self, index: usize) -> &'a [u8] {
        &self.metadata[self.codec.offsets[index]..self.codec.offsets[index + 1]]
    }

    pub(super) fn inverse_scales(&self) -> &'a [u8] {
        self.section(1)
    }

    #[inline(always)]
    pub(super) fn norms(&self) -> &'a [u8] {
        self.section(2)
    }

    pub(super) fn rotation(&self) -> &'a [u8] {
        self.section(3)
    }
}

/// Names a CQ kernel, as in `avx2 CQ4 group-128 panels`.
#[derive(Clone, Copy, Debug)]
pub struct KernelName {
    level: Level,
    name: &'static str,
    shape: Shape,
}

impl KernelName {
    /// The instruction set that the kernel runs on.
    pub fn level(&self) -> Level {
        self.level
    }
}

impl fmt::Display for KernelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rotation = if self.shape.is_orthogonal { "orthogonal" } else { "group" };
        let layout = match self.shape.layout {
            Layout::Plain => "plain",
            Layout::Interleaved => "interleaved",
            Layout::Panels => "panels",
        };
        #[cfg(sme2)]
        let rotation = format_args!("{}{rotation}", crate::matmul::outer_products::Threshold(self.level));
        write!(f, "{} {} {rotation}-{} {layout}", self.level, self.name, self.shape.group)
    }
}
