//! Quantized activations behind a label, which stands in for the types that C lacks.
//!
//! Different roundings can take the same number of bytes, so a length alone would not show a mix-up.

use bytemuck::{Pod, Zeroable, bytes_of, pod_read_unaligned};
use quernel_core::{Activations, Cpu, Format, Matrix, Rounding};

use crate::{Status, cpu, formats};

/// A cache line, so that the activations are as well aligned as the buffer.
const LABEL_BYTES: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Label {
    type_id: usize,
    columns: usize,
    tokens: usize,
}

fn rounding(format: Format, columns: usize) -> Result<Rounding, Status> {
    Ok(Matrix::new(Cpu::SCALAR, format, &[], 0, columns)?.rounding())
}

/// The size of a buffer for [`quantize`].
pub fn bytes(format: Format, columns: usize, tokens: usize) -> Result<usize, Status> {
    rounding(format, columns)?.bytes(columns, tokens).checked_add(LABEL_BYTES).ok_or(Status::WrongSize)
}

/// Rounds rows of `columns` values for matrices of `format`.
pub fn quantize(format: Format, values: &[f32], columns: usize, buffer: &mut [u8]) -> Result<(), Status> {
    let rounding = rounding(format, columns)?;
    let (start, spans) = buffer.split_at_mut_checked(LABEL_BYTES).ok_or(Status::WrongSize)?;
    let tokens = Activations::round(cpu::best(), rounding, values, columns, spans)?.tokens();
    let label = Label { type_id: format.ty().id() as usize, columns, tokens };
    start[..size_of::<Label>()].copy_from_slice(bytes_of(&label));
    Ok(())
}

/// What [`quantize`] wrote, if it suits `matrix`.
pub fn read<'a>(buffer: &'a [u8], matrix: &Matrix<'_>) -> Result<Activations<'a>, Status> {
    let (start, spans) = buffer.split_at_checked(LABEL_BYTES).ok_or(Status::WrongSize)?;
    let Label { type_id, columns, tokens } = pod_read_unaligned(&start[..size_of::<Label>()]);
    let used = formats::with_id(type_id as u32).and_then(|format| rounding(format, columns));
    if used.ok() != Some(matrix.rounding()) || columns != matrix.columns() {
        return Err(Status::WrongActivations);
    }
    Ok(Activations::from_spans(matrix.rounding(), spans, columns, tokens)?)
}
