//! quernel's kernels for C, and as the exports of a WebAssembly module. See `docs/kernels.md`.
//!
//! cbindgen makes `include/quernel.h` from these signatures and comments.
#![no_std]

mod activations;
mod cpu;
mod cq;
mod cq_tensor;
mod formats;
mod raw;
mod status;

use core::ffi::{CStr, c_char};

use bytemuck::cast_slice;
use quernel_core::Matrix;
pub use status::Status;

/// Describes a `quernel_status`, in a string that lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn quernel_status_message(status: u32) -> *const c_char {
    Status::message(status).as_ptr()
}

/// Names the instruction set that the kernels run on, such as "avx2", in a string that lasts for ever.
#[unsafe(no_mangle)]
pub extern "C" fn quernel_instruction_set() -> *const c_char {
    cpu::name().as_ptr()
}

/// Finds the number of a tensor type that this build has, from a name such as "Q4_K" in any letter case.
///
/// # Safety
///
/// `name` ends with a zero byte, and `type` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_find_type(name: *const c_char, r#type: *mut u32) -> Status {
    Status::of(|| {
        if name.is_null() {
            return Err(Status::NullPointer);
        }
        // SAFETY: the caller vouches for both pointers.
        unsafe { raw::write(r#type, formats::named(CStr::from_ptr(name).to_bytes())?.ty().id()) }
    })
}

/// Gives the size of a row of `columns` weights.
///
/// # Safety
///
/// `bytes` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_row_bytes(r#type: u32, columns: usize, bytes: *mut usize) -> Status {
    Status::of(|| {
        let ty = formats::with_id(r#type)?.ty();
        if columns == 0 || !columns.is_multiple_of(ty.block_values()) {
            return Err(Status::PartialBlock);
        }
        // SAFETY: the caller vouches for the pointer.
        unsafe { raw::write(bytes, ty.bytes_for(columns).ok_or(Status::WrongSize)?) }
    })
}

/// Gives the least size of a buffer for `tokens` rows of `columns` quantized activations.
///
/// # Safety
///
/// `bytes` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_activation_bytes(
    r#type: u32,
    columns: usize,
    tokens: usize,
    bytes: *mut usize,
) -> Status {
    Status::of(|| {
        let rounding = activations::rounding(formats::with_id(r#type)?, columns)?;
        // SAFETY: the caller vouches for the pointer.
        unsafe { raw::write(bytes, activations::bytes(rounding, columns, tokens)?) }
    })
}

/// Decodes whole blocks of weights to exactly the `out_len` values that they stand for.
///
/// # Safety
///
/// Each pointer is good for the length that follows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_decode(
    r#type: u32,
    weights: *const u8,
    weights_len: usize,
    out: *mut f32,
    out_len: usize,
) -> Status {
    Status::of(|| {
        // SAFETY: the caller vouches for the pointers.
        let (weights, out) = unsafe {
            let weights = raw::input(weights, weights_len)?;
            (weights, raw::output(out, out_len, &[weights])?)
        };
        Ok(formats::with_id(r#type)?.decode(weights, out)?)
    })
}

/// Quantizes rows of `columns` values, one for each token, as the input for matrices of `type`.
///
/// The result also serves other types with the same rounding, as Q4_K and Q6_K have. It is not a file format.
///
/// # Safety
///
/// Each pointer is good for the length that follows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_quantize_activations(
    r#type: u32,
    values: *const f32,
    values_len: usize,
    columns: usize,
    activations: *mut u8,
    activations_len: usize,
) -> Status {
    Status::of(|| {
        // SAFETY: the caller vouches for the pointers.
        let (values, buffer) = unsafe {
            let values = raw::input(values, values_len)?;
            (values, raw::output(activations, activations_len, &[cast_slice(values)])?)
        };
        activations::quantize(formats::with_id(r#type)?, values, columns, buffer)
    })
}

/// Multiplies `row_count` rows of a matrix, from `first_row` on, by every token of `activations`.
///
/// `weights` is the whole matrix, as a GGUF file holds it. `out` has exactly `row_count` values for each token:
/// `out[token * row_count + row - first_row]`. A value does not depend on the other rows or tokens of the call,
/// so threads may each take a range. Ranges that start and end at multiples of 32 are the fastest.
///
/// # Safety
///
/// Each pointer is good for the length that follows it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_multiply(
    r#type: u32,
    weights: *const u8,
    weights_len: usize,
    rows: usize,
    columns: usize,
    first_row: usize,
    row_count: usize,
    activations: *const u8,
    activations_len: usize,
    out: *mut f32,
    out_len: usize,
) -> Status {
    Status::of(|| {
        // SAFETY: the caller vouches for the pointers.
        let (weights, buffer, out) = unsafe {
            let (weights, buffer) =
                (raw::input(weights, weights_len)?, raw::input(activations, activations_len)?);
            (weights, buffer, raw::output(out, out_len, &[weights, buffer])?)
        };
        let matrix = Matrix::new(cpu::best(), formats::with_id(r#type)?, weights, rows, columns)?;
        let range = raw::rows(first_row, row_count, rows)?;
        Ok(matrix.multiply(range, &activations::read(buffer, &matrix)?, out)?)
    })
}

/// Only a bug in quernel can get here, since every argument is checked.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    #[cfg(target_arch = "wasm32")]
    use core::arch::wasm32::unreachable as abort;
    #[cfg(not(target_arch = "wasm32"))]
    unsafe extern "C" {
        safe fn abort() -> !;
    }
    abort()
}
