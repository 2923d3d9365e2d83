//! Result codes, and the text of the last error.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use quernel_session::{Error, ErrorKind, Result};

/// What a call came to. Later releases may add errors.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Success.
    Ok = 0,
    /// An argument or an option is wrong, or an output is too small.
    Invalid = 1,
    /// There is no such file, folder or hub repository.
    NotFound = 2,
    /// A file could not be read or written.
    Io = 3,
    /// A download failed.
    Network = 4,
    /// The file is damaged, or is no model.
    BadModel = 5,
    /// The model, or this build, cannot do what was asked.
    Unsupported = 6,
    /// The tokens do not fit in the context.
    ContextFull = 7,
    /// Memory could not be reserved.
    OutOfMemory = 8,
    /// `quernel_model_cancel` stopped the call.
    Cancelled = 9,
    /// A bug in quernel.
    Internal = 10,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why the last call that failed on this thread did so. The text lasts until another fails there, and is empty
/// before the first.
#[unsafe(no_mangle)]
pub extern "C" fn quernel_last_error() -> *const c_char {
    LAST_ERROR.try_with(|text| text.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function.
pub fn guarded(work: impl FnOnce() -> Result<()>) -> Outcome {
    let panicked = |_| Err(Error::new(ErrorKind::Internal, "the call met a bug in quernel"));
    let Err(error) = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked) else {
        return Outcome::Ok;
    };
    let text = CString::new(error.message.replace('\0', "\\0")).unwrap_or_default();
    // A thread that is ending has nowhere to keep it.
    let _ = LAST_ERROR.try_with(|last| last.replace(text));
    match error.kind {
        ErrorKind::Invalid => Outcome::Invalid,
        ErrorKind::NotFound => Outcome::NotFound,
        ErrorKind::Io => Outcome::Io,
        ErrorKind::Network => Outcome::Network,
        ErrorKind::BadModel => Outcome::BadModel,
        ErrorKind::Unsupported => Outcome::Unsupported,
        ErrorKind::ContextFull => Outcome::ContextFull,
        ErrorKind::OutOfMemory => Outcome::OutOfMemory,
        ErrorKind::Cancelled => Outcome::Cancelled,
        ErrorKind::Internal => Outcome::Internal,
    }
}
