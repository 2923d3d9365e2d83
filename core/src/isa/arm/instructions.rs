//! Single instructions that stable Rust has no intrinsic for, or whose intrinsics compile to several.

use core::arch::aarch64::{float32x4_t, int32x4_t, uint16x4_t};
use core::arch::asm;

/// Asks for a line in the second-level cache.
#[inline(always)]
pub(super) fn prefetch(address: *const u8) {
    // SAFETY: a prefetch cannot fault, and changes nothing that a program can see.
    unsafe { asm!("prfm pldl2keep, [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags)) }
}

/// Makes the compiler compute `v` here. Left alone, it loads a whole block first and runs out of registers.
#[inline(always)]
pub(super) fn pin(mut v: int32x4_t) -> int32x4_t {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {:v} */", inout(vreg) v, options(nomem, nostack, preserves_flags)) };
    v
}

/// One instruction on vector registers, which the compiler may move or drop.
macro_rules! instruction {
    ($($operands:tt)*) => {
        // SAFETY: it touches only its operands, and the enclosing function has the feature that it needs.
        unsafe { asm!($($operands)*, options(pure, nomem, nostack, preserves_flags)) }
    };
}

macro_rules! of_two {
    ($($(#[$doc:meta])* $name:ident: $text:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub(super) fn $name(a: int32x4_t, b: int32x4_t) -> int32x4_t {
            let result;
            instruction!($text, lateout(vreg) result, in(vreg) a, in(vreg) b);
            result
        }
    )*};
}

macro_rules! updating {
    ($($(#[$attribute:meta])* $name:ident: $text:literal;)*) => {$(
        $(#[$attribute])*
        #[inline]
        pub(super) fn $name(mut v: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
            instruction!($text, inout(vreg) v, in(vreg) a, in(vreg) b);
            v
        }
    )*};
}

of_two! {
    /// The low halves of `a` and `b`.
    low_halves: "zip1 {:v}.2d, {:v}.2d, {:v}.2d";
    high_halves: "zip2 {:v}.2d, {:v}.2d, {:v}.2d";
    /// The products of the `i8` in the low halves, as `i16`.
    multiply_low_i8: "smull {:v}.8h, {:v}.8b, {:v}.8b";
    multiply_high_i8: "smull2 {:v}.8h, {:v}.16b, {:v}.16b";
    /// The products of the `i16` in the low halves.
    multiply_low_i16: "smull {:v}.4s, {:v}.4h, {:v}.4h";
    multiply_high_i16: "smull2 {:v}.4s, {:v}.8h, {:v}.8h";
}

updating! {
    /// `v`, with the bits of `a` where those of `b` are set.
    insert_bits: "bit {:v}.16b, {:v}.16b, {:v}.16b";
    /// `v` plus [`multiply_low_i8`].
    add_low_i8: "smlal {:v}.8h, {:v}.8b, {:v}.8b";
    add_high_i8: "smlal2 {:v}.8h, {:v}.16b, {:v}.16b";
    /// Adds to lane `2 * i + j` the dot product of the eight `i8` in half `i` of `a` with half `j` of `b`.
    #[target_feature(enable = "i8mm")]
    smmla: "smmla {:v}.4s, {:v}.16b, {:v}.16b";
}

/// Adds to each lane the dot product of its four `i8` in `a` with the four in lane `LANE` of `b`.
#[inline]
#[target_feature(enable = "dotprod")]
pub(super) fn sdot<const LANE: usize>(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    instruction!("sdot {:v}.4s, {:v}.16b, {:v}.4b[{}]", inout(vreg) sum, in(vreg) a, in(vreg) b, const LANE);
    sum
}

/// Four f16 as f32.
#[inline(always)]
pub(super) fn widen(halves: uint16x4_t) -> float32x4_t {
    let floats;
    instruction!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) floats, in(vreg) halves);
    floats
}

/// The nearest f16, ties to even.
#[inline(always)]
pub(super) fn narrow(floats: float32x4_t) -> uint16x4_t {
    let halves;
    instruction!("fcvtn {:v}.4h, {:v}.4s", lateout(vreg) halves, in(vreg) floats);
    halves
}
