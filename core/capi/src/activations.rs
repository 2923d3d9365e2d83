//! Quantized activations behind a label, which stands in for the types that C lacks.
//!
//! Different roundings can take the same number of bytes, so a length alone would not show a mix-up.

use bytemuck::{Pod, Zeroable, bytes_of, pod_read_unaligned};
use quernel_core::{Activations, Cpu, Format, Matrix, Rounding, TensorType};

use crate::cq_tensor::CqTensor;
use crate::{Status, cpu, formats};

/// A cache line, so that the activations are as well aligned as the buffer.
const LABEL_BYTES: usize = 64;

/// GGUF files hold a CQ tensor as this type, which no other matrix has.
const CQ_TYPE_ID: usize = TensorType::I8.id() as usize;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Label {
    type_id: usize,
    columns: usize,
    tokens: usize,
    /// For CQ, [`CqTensor::fingerprint`].
    fingerprint: [u8; 8],
}

impl Label {
    /// The label of a buffer, and the activations after it.
    fn read(buffer: &[u8]) -> Result<(Self, &[u8]), Status> {
        let (start, spans) = buffer.split_at_checked(LABEL_BYTES).ok_or(Status::WrongSize)?;
        Ok((pod_read_unaligned(&start[..size_of::<Self>()]), spans))
    }

    fn write(self, buffer: &mut [u8]) {
        buffer[..size_of::<Self>()].copy_from_slice(bytes_of(&self));
    }
}

fn after_label(buffer: &mut [u8]) -> Result<&mut [u8], Status> {
    buffer.get_mut(LABEL_BYTES..).ok_or(Status::WrongSize)
}

/// How matrices of `format` want rows of `columns` values rounded.
pub fn rounding(format: Format, columns: usize) -> Result<Rounding, Status> {
    Ok(Matrix::new(Cpu::SCALAR, format, &[], 0, columns)?.rounding())
}

/// The size of a buffer for [`quantize`] or [`quantize_cq`].
pub fn bytes(rounding: Rounding, columns: usize, tokens: usize) -> Result<usize, Status> {
    rounding.bytes(columns, tokens).checked_add(LABEL_BYTES).ok_or(Status::WrongSize)
}

/// Rounds rows of `columns` values for matrices of `format`.
pub fn quantize(format: Format, values: &[f32], columns: usize, buffer: &mut [u8]) -> Result<(), Status> {
    let rounding = rounding(format, columns)?;
    let tokens = Activations::round(cpu::best(), rounding, values, columns, after_label(buffer)?)?.tokens();
    Label { type_id: format.ty().id() as usize, columns, tokens, fingerprint: [0; 8] }.write(buffer);
    Ok(())
}

/// What [`quantize`] wrote, if it suits `matrix`.
pub fn read<'a>(buffer: &'a [u8], matrix: &Matrix<'_>) -> Result<Activations<'a>, Status> {
    let (Label { type_id, columns, tokens, .. }, spans) = Label::read(buffer)?;
    let used = formats::with_id(type_id as u32).and_then(|format| rounding(format, columns));
    if used.ok() != Some(matrix.rounding()) || columns != matrix.columns() {
        return Err(Status::WrongActivations);
    }
    Ok(Activations::from_spans(matrix.rounding(), spans, columns, tokens)?)
}

/// Rotates and rounds rows of values for `tensor`.
pub fn quantize_cq(tensor: &CqTensor<'_>, values: &[f32], buffer: &mut [u8]) -> Result<(), Status> {
    let matrix = tensor.matrix()?;
    let tokens = matrix.round(values, after_label(buffer)?)?.tokens();
    Label { type_id: CQ_TYPE_ID, columns: matrix.columns(), tokens, fingerprint: tensor.fingerprint() }
        .write(buffer);
    Ok(())
}

/// What [`quantize_cq`] wrote, if it suits `tensor`.
pub fn read_cq<'a>(buffer: &'a [u8], tensor: &CqTensor<'_>) -> Result<Activations<'a>, Status> {
    let (Label { type_id, columns, tokens, fingerprint }, spans) = Label::read(buffer)?;
    let matrix = tensor.matrix()?;
    if (type_id, columns, fingerprint) != (CQ_TYPE_ID, matrix.columns(), tensor.fingerprint()) {
        return Err(Status::WrongActivations);
    }
    Ok(Activations::from_spans(matrix.rounding(), spans, columns, tokens)?)
}
