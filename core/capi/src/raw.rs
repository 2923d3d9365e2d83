//! From a caller's pointers and counts to slices and ranges, with every check that they allow.

use core::ops::Range;
use core::slice;

use crate::Status;

/// The addresses of `len` elements.
fn addresses<T>(start: *const T, len: usize) -> Result<Range<usize>, Status> {
    if start.is_null() {
        return Err(Status::NullPointer);
    }
    if !start.is_aligned() {
        return Err(Status::Misaligned);
    }
    let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| bytes <= isize::MAX as usize);
    let end = bytes.and_then(|bytes| start.addr().checked_add(bytes)).ok_or(Status::WrongSize)?;
    Ok(start.addr()..end)
}

/// # Safety
///
/// Unless it is null, `start` points to `len` elements that are not written during `'a`.
pub unsafe fn input<'a, T>(start: *const T, len: usize) -> Result<&'a [T], Status> {
    addresses(start, len)?;
    // SAFETY: the pointer is aligned and not null, the size fits, and the caller vouches for the memory.
    Ok(unsafe { slice::from_raw_parts(start, len) })
}

/// # Safety
///
/// Unless it is null, `start` points to `len` elements that nothing but `inputs` may refer to during `'a`.
pub unsafe fn output<'a, T>(start: *mut T, len: usize, inputs: &[&[u8]]) -> Result<&'a mut [T], Status> {
    let written = addresses(start, len)?;
    for read in inputs.iter().map(|input| input.as_ptr_range()) {
        if read.start.addr().max(written.start) < read.end.addr().min(written.end) {
            return Err(Status::Overlap);
        }
    }
    // SAFETY: as for `input`, and no input shares the memory.
    Ok(unsafe { slice::from_raw_parts_mut(start, len) })
}

/// # Safety
///
/// Unless it is null, `to` may be written.
pub unsafe fn write<T>(to: *mut T, value: T) -> Result<(), Status> {
    addresses(to, 1)?;
    // SAFETY: the pointer is aligned and not null, and the caller vouches for the memory.
    unsafe { to.write(value) };
    Ok(())
}

/// `count` rows from `first` on, in a matrix that has `rows`.
pub fn rows(first: usize, count: usize, rows: usize) -> Result<Range<usize>, Status> {
    Ok(first..first.checked_add(count).filter(|&end| end <= rows).ok_or(Status::WrongRows)?)
}
