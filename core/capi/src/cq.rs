//! The functions for CQ1 to CQ4. Such a tensor describes itself, so they take no type and no shape.

use bytemuck::cast_slice;

use crate::cq_tensor::CqTensor;
use crate::{Status, activations, raw};

/// What a CQ tensor holds.
#[repr(C)]
pub struct CqShape {
    /// The length of a token's output.
    pub rows: usize,
    /// The length of a token's input.
    pub columns: usize,
    /// From 1 for CQ1 to 4 for CQ4.
    pub bits: u32,
}

/// Checks a tensor in CQ1 to CQ4, and gives its shape.
///
/// Here and below, `tensor` is all the data of an I8 tensor in a `quernel-cq` GGUF file, or a whole `.weights` file.
///
/// # Safety
///
/// `tensor` is good for `tensor_len`, and `shape` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_cq_describe(
    tensor: *const u8,
    tensor_len: usize,
    shape: *mut CqShape,
) -> Status {
    Status::of(|| {
        // SAFETY: the caller vouches for the pointer.
        let tensor = CqTensor::parse(unsafe { raw::input(tensor, tensor_len)? })?;
        let matrix = tensor.matrix()?;
        let found = CqShape { rows: matrix.rows(), columns: matrix.columns(), bits: tensor.bits.into() };
        // SAFETY: the caller vouches for the pointer, and the tensor is not read again.
        unsafe { raw::write(shape, found) }
    })
}

/// Gives the least size of a buffer for `tokens` rows of a CQ tensor's quantized activations.
///
/// # Safety
///
/// `tensor` is good for `tensor_len`, and `bytes` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_cq_activation_bytes(
    tensor: *const u8,
    tensor_len: usize,
    tokens: usize,
    bytes: *mut usize,
) -> Status {
    Status::of(|| {
        // SAFETY: the caller vouches for the pointer.
        let tensor = CqTensor::parse(unsafe { raw::input(tensor, tensor_len)? })?;
        let matrix = tensor.matrix()?;
        let found = activations::bytes(matrix.rounding(), matrix.columns(), tokens)?;
        // SAFETY: the caller vouches for the pointer, and the tensor is not read again.
        unsafe { raw::write(bytes, found) }
    })
}

/// Decodes one row of a CQ tensor. `out` has exactly one value for each column.
///
/// # Safety
///
/// Each pointer is good for the length that follows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_cq_decode_row(
    tensor: *const u8,
    tensor_len: usize,
    row: usize,
    out: *mut f32,
    out_len: usize,
) -> Status {
    Status::of(|| {
        // SAFETY: the caller vouches for the pointers.
        let (tensor, out) = unsafe {
            let tensor = raw::input(tensor, tensor_len)?;
            (tensor, raw::output(out, out_len, &[tensor])?)
        };
        let tensor = CqTensor::parse(tensor)?;
        let matrix = tensor.matrix()?;
        Ok(matrix.decode_row(raw::rows(row, 1, matrix.rows())?.start, out)?)
    })
}

/// Rotates and quantizes rows of values, one for each token, as the input for a CQ tensor.
///
/// The result also serves tensors with the same codebook, scales and rotation, as those have that quernel
/// quantized to one type for one input. For any other, `quernel_cq_multiply` refuses it.
///
/// # Safety
///
/// Each pointer is good for the length that follows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_cq_quantize_activations(
    tensor: *const u8,
    tensor_len: usize,
    values: *const f32,
    values_len: usize,
    activations: *mut u8,
    activations_len: usize,
) -> Status {
    Status::of(|| {
        // SAFETY: the caller vouches for the pointers.
        let (tensor, values, buffer) = unsafe {
            let (tensor, values) = (raw::input(tensor, tensor_len)?, raw::input(values, values_len)?);
            (tensor, values, raw::output(activations, activations_len, &[tensor, cast_slice(values)])?)
        };
        activations::quantize_cq(&CqTensor::parse(tensor)?, values, buffer)
    })
}

/// As `quernel_multiply`, for a CQ tensor. Each call checks the tensor's scales, so give a thread one long range.
///
/// # Safety
///
/// Each pointer is good for the length that follows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_cq_multiply(
    tensor: *const u8,
    tensor_len: usize,
    first_row: usize,
    row_count: usize,
    activations: *const u8,
    activations_len: usize,
    out: *mut f32,
    out_len: usize,
) -> Status {
    Status::of(|| {
        // SAFETY: the caller vouches for the pointers.
        let (tensor, buffer, out) = unsafe {
            let (tensor, buffer) =
                (raw::input(tensor, tensor_len)?, raw::input(activations, activations_len)?);
            (tensor, buffer, raw::output(out, out_len, &[tensor, buffer])?)
        };
        let tensor = CqTensor::parse(tensor)?;
        let matrix = tensor.matrix()?;
        let range = raw::rows(first_row, row_count, matrix.rows())?;
        Ok(matrix.multiply(range, &activations::read_cq(buffer, &tensor)?, out)?)
    })
}
