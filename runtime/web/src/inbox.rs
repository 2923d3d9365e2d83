//! Where JavaScript writes a call's argument: a model's file, or JSON.

use std::cell::RefCell;

use quernel_session::{Error, ErrorKind, Result};
use serde_core::de::DeserializeOwned;

thread_local! {
    static INBOX: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Makes room for `more` bytes, without touching it. False if there is not enough memory.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(more: usize) -> bool {
    INBOX.with_borrow_mut(|bytes| bytes.try_reserve_exact(more).is_ok())
}

/// Adds `len` bytes for the host to write. Null unless they were reserved, since growing may copy them all.
#[unsafe(no_mangle)]
pub extern "C" fn append(len: usize) -> *mut u8 {
    INBOX.with_borrow_mut(|bytes| {
        let start = bytes.len();
        if len > bytes.capacity() - start {
            return std::ptr::null_mut();
        }
        bytes.resize(start + len, 0);
        bytes[start..].as_mut_ptr()
    })
}

/// Empties it. The room that was reserved in vain is given back, which moves nothing.
pub fn take() -> Vec<u8> {
    let mut bytes = INBOX.take();
    bytes.shrink_to_fit();
    bytes
}

pub fn parse<T: DeserializeOwned>() -> Result<T> {
    serde_json::from_slice(&take()).map_err(|error| Error::new(ErrorKind::Invalid, error))
}
