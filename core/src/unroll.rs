//! Loops that are always unrolled, so that indices become constants and arrays become registers.
//!
//! The macros also force their closures inline. A closure left out of line would be compiled without the
//! instruction set of its caller, and would call every intrinsic as a function.

use core::mem::MaybeUninit;

/// Runs `body` with each index below a constant count.
macro_rules! unroll {
    ($count:expr, |$index:pat_param| $body:expr) => {
        $crate::unroll::repeat::<$count>(
            #[inline(always)]
            |$index| $body,
        )
    };
}

/// The array whose elements are `body` of each index.
macro_rules! each {
    (|$index:pat_param| $body:expr) => {
        $crate::unroll::array(
            #[inline(always)]
            |$index| $body,
        )
    };
}

pub(crate) use {each, unroll};

macro_rules! below {
    ($count:ident, $index:ident in [$($n:literal)*] $body:block) => {
        const { assert!($count <= 8) };
        $(if const { $n < $count } {
            let $index: usize = $n;
            $body
        })*
    };
}

#[inline(always)]
pub(crate) fn repeat<const N: usize>(mut body: impl FnMut(usize)) {
    below!(N, index in [0 1 2 3 4 5 6 7] { body(index) });
}

/// Not `[element(0); N]` and then the rest: that starts as a loop, and thousands of those are slow to compile.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn array<T: Copy, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut array = MaybeUninit::<[T; N]>::uninit();
    let first: *mut T = array.as_mut_ptr().cast();
    below!(N, index in [0 1 2 3 4 5 6 7] {
        let value = element(index);
        // SAFETY: the index is below `N`.
        unsafe { *first.add(index) = value };
    });
    // SAFETY: every index below `N` was written.
    unsafe { array.assume_init() }
}
