//! Opening, describing, cancelling and closing a model.

use std::ffi::c_char;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use quernel_session::{Result, Session};

use crate::outcome::{Outcome, guarded};
use crate::raw::{self, Output};

/// A loaded model, with its threads.
pub struct Model {
    pub(crate) session: Session,
    cancellations: Arc<AtomicUsize>,
}

impl Model {
    /// Tells whether the model has been cancelled from now on.
    pub(crate) fn watch(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let (cancellations, before) = (self.cancellations.clone(), self.cancellations.load(Relaxed));
        move || cancellations.load(Relaxed) != before
    }
}

/// The sizes of a model.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Info {
    /// The logits for each position.
    pub vocabulary: usize,
    /// The values in an embedding.
    pub width: usize,
    /// The most tokens in a prompt and its reply together.
    pub context: usize,
}

/// Loads a GGUF file, a Hugging Face folder or a hub id. `*model` is null if it fails.
///
/// The options are `threads`, `context`, `batch`, `cache_type`, `prepack`, `template` and `pre_tokenizer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_open(
    name: *const c_char,
    options: *const c_char,
    model: *mut *mut Model,
) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let model = unsafe { Output::new("model", model, 1) }?;
        model.write(&[std::ptr::null_mut()])?;
        // SAFETY: as above.
        let (name, options) = unsafe { (raw::path("name", name)?, raw::options(options)?) };
        let session = Session::open(name, options.into(), &|_| ControlFlow::Continue(()))?;
        model.write(&[Box::into_raw(Box::new(Model { session, cancellations: Arc::default() }))])
    })
}

/// Frees a model, or nothing if it is null. No call may be using it, but its replies may go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_close(model: *mut Model) {
    // SAFETY: `quernel_model_open` made it, and the caller gives it up.
    unsafe { free(model) }
}

/// Gives the model's sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_describe(model: *const Model, info: *mut Info) -> Outcome {
    guarded(|| {
        // SAFETY: the header asks the caller for valid pointers.
        let (Model { session, .. }, info) =
            unsafe { (raw::one("model", model)?, Output::new("info", info, 1)?) };
        let (vocabulary, width) = (session.model().vocab_size(), session.model().width());
        info.write(&[Info { vocabulary, width, context: session.capacity() }])
    })
}

/// Stops the model's replies and calls that are under way, within one step, and none that starts later.
/// A signal handler may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quernel_model_cancel(model: *const Model) {
    // SAFETY: the header asks the caller for a valid pointer, or null.
    if let Some(model) = unsafe { model.as_ref() } {
        model.cancellations.fetch_add(1, Relaxed);
    }
}

/// `handle` is null, or from `Box::into_raw` and never used again.
pub(crate) unsafe fn free<T>(handle: *mut T) {
    guarded(|| -> Result<()> {
        // SAFETY: as the caller vouches.
        drop((!handle.is_null()).then(|| unsafe { Box::from_raw(handle) }));
        Ok(())
    });
}
