//! Asking macOS about the machine.
#![allow(unsafe_code)]

use core::ffi::{c_char, c_int, c_void};
use std::ffi::CString;

unsafe extern "C" {
    fn sysctlbyname(
        name: *const c_char,
        value: *mut c_void,
        size: *mut usize,
        new_value: *mut c_void,
        new_size: usize,
    ) -> c_int;
}

/// The bytes of a number or a short text, if the system knows that name. A text ends in a zero.
pub fn sysctl(name: &str) -> Option<Vec<u8>> {
    let (name, mut value) = (CString::new(name).ok()?, [0u8; 64]);
    let mut size = value.len();
    // SAFETY: the name ends in a zero, `size` is that of `value`, and no new value is given.
    let status = unsafe {
        sysctlbyname(name.as_ptr(), value.as_mut_ptr().cast(), &raw mut size, core::ptr::null_mut(), 0)
    };
    value.get(..size).filter(|_| status == 0).map(Vec::from)
}
