//! A caller's own changes to the logits.

use core::fmt;
use core::panic::RefUnwindSafe;

#[cfg(target_has_atomic = "ptr")]
pub(crate) type SharedHook = alloc::sync::Arc<dyn LogitsHook>;
/// There is no `Arc` here, and an `Rc` is neither `Send` nor `Sync`.
#[cfg(not(target_has_atomic = "ptr"))]
pub(crate) type SharedHook = &'static dyn LogitsHook;

/// Changes the logits before a token is chosen from them. A closure with the arguments of
/// [`adjust`](Self::adjust) is one.
///
/// ```
/// # use quernel_text as quernel;
/// let never_twice_in_a_row = |_prompt: &[u32], generated: &[u32], logits: &mut [f32]| {
///     if let Some(&last) = generated.last() {
///         logits[last as usize] = f32::NEG_INFINITY;
///     }
/// };
/// let options = quernel::GenerateOptions::default().logits_hook(never_twice_in_a_row);
/// ```
pub trait LogitsHook: Send + Sync + RefUnwindSafe {
    /// Called once for each token, in order, and never for a guess. Minus infinity masks a token; NaN and plus
    /// infinity are errors.
    fn adjust(&self, prompt: &[u32], generated: &[u32], logits: &mut [f32]);
}

impl<F: Fn(&[u32], &[u32], &mut [f32]) + Send + Sync + RefUnwindSafe> LogitsHook for F {
    fn adjust(&self, prompt: &[u32], generated: &[u32], logits: &mut [f32]) {
        self(prompt, generated, logits);
    }
}

/// A hook equals only itself.
impl PartialEq for dyn LogitsHook {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::addr_eq(self, other)
    }
}

impl fmt::Debug for dyn LogitsHook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LogitsHook")
    }
}
