//! From C's pointers to Rust's values. Each error names the argument.
//!
//! The functions that are unsafe need what the header asks: a pointer is null, or valid for its length.

use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::path::Path;
use std::ptr::NonNull;

use quernel_session::request::{Field, parse};
use quernel_session::{Error, ErrorKind, Result};
use serde_json::{Map, Value};

pub fn invalid(name: &str, complaint: impl Display) -> Error {
    Error::new(ErrorKind::Invalid, format!("`{name}` {complaint}"))
}

/// Only an empty array may be null.
fn checked<T>(name: &str, start: *const T, len: usize) -> Result<NonNull<T>> {
    match NonNull::new(start.cast_mut()) {
        _ if len == 0 => Ok(NonNull::dangling()),
        None => Err(invalid(name, "is null")),
        Some(start) if !start.is_aligned() => Err(invalid(name, "is not aligned for its type")),
        _ if len > isize::MAX as usize / size_of::<T>() => Err(invalid(name, "has an impossible length")),
        Some(start) => Ok(start),
    }
}

pub unsafe fn slice<'a, T>(name: &str, start: *const T, len: usize) -> Result<&'a [T]> {
    // SAFETY: it is aligned and not null, and the caller vouches for the length.
    checked(name, start, len).map(|start| unsafe { std::slice::from_raw_parts(start.as_ptr(), len) })
}

pub unsafe fn one<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    // SAFETY: as the caller vouches.
    unsafe { slice(name, pointer, 1) }.map(|values| &values[0])
}

unsafe fn bytes<'a>(name: &str, start: *const c_char) -> Result<&'a [u8]> {
    // SAFETY: it is not null, and the caller vouches for the zero byte.
    checked(name, start, 1).map(|_| unsafe { CStr::from_ptr(start) }.to_bytes())
}

pub unsafe fn text<'a>(name: &str, start: *const c_char) -> Result<&'a str> {
    // SAFETY: as the caller vouches.
    str::from_utf8(unsafe { bytes(name, start) }?)
        .map_err(|error| invalid(name, format!("is not UTF-8: {error}")))
}

pub unsafe fn texts<'a>(start: *const *const c_char, count: usize) -> Result<Vec<&'a str>> {
    // SAFETY: the caller vouches for the array, and for each string in it.
    unsafe {
        slice("texts", start, count)?
            .iter()
            .zip(0..)
            .map(|(&start, n)| text(&format!("texts[{n}]"), start))
            .collect()
    }
}

/// On Unix it may be any bytes.
pub unsafe fn path<'a>(name: &str, start: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    // SAFETY: as the caller vouches.
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(unsafe { bytes(name, start) }?);
    #[cfg(not(unix))]
    // SAFETY: as the caller vouches.
    let path = unsafe { text(name, start) }?;
    Ok(Path::new(path))
}

pub unsafe fn options(start: *const c_char) -> Result<Map<String, Value>> {
    if start.is_null() {
        return Ok(Map::new());
    }
    // SAFETY: as the caller vouches.
    let value =
        parse(unsafe { bytes("options", start) }?).map_err(|complaint| invalid("options", complaint))?;
    Ok(Field { path: "options".into(), value }.members()?)
}

/// Memory of the caller's that is only written, and so need not be initialised.
pub struct Output<T> {
    name: &'static str,
    start: NonNull<T>,
    capacity: usize,
}

impl<T: Copy> Output<T> {
    pub unsafe fn new(name: &'static str, start: *mut T, capacity: usize) -> Result<Self> {
        Ok(Self { name, start: checked(name, start, capacity)?, capacity })
    }

    pub fn check_room(&self, needed: usize) -> Result<()> {
        match self.capacity {
            room if room < needed => {
                Err(invalid(self.name, format!("has room for {room}, but needs {needed}")))
            }
            _ => Ok(()),
        }
    }

    pub fn write(&self, values: &[T]) -> Result<()> {
        self.check_room(values.len())?;
        // SAFETY: the caller of `new` vouched for the capacity, and the values fit in it.
        unsafe { self.start.as_ptr().copy_from(values.as_ptr(), values.len()) };
        Ok(())
    }
}
