//! Vectors with operators, so that kernels read as arithmetic.

use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};

use bytemuck::{cast, cast_slice, cast_slice_mut};

use super::{Isa, MAX_LANES, read, write};
use crate::unroll::each;

/// A word with `byte` in each of its four bytes.
pub(crate) const fn bytes(byte: u8) -> i32 {
    i32::from_le_bytes([byte; 4])
}

/// An `i32` in each lane. Arithmetic wraps, and `>>` shifts in zeros.
#[derive(Clone, Copy)]
pub(crate) struct Ints<I: Isa>(pub(crate) I, pub(crate) I::I);

/// An `f32` in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Floats<I: Isa>(pub(crate) I, pub(crate) I::F);

/// Sixteen consecutive bytes in each lane, as four words.
#[derive(Clone, Copy)]
pub(crate) struct Quad<I: Isa>(pub(crate) [Ints<I>; 4]);

/// Ways to make vectors, on every instruction set.
pub(crate) trait Vectors: Isa {
    #[inline(always)]
    fn ints(self, value: i32) -> Ints<Self> {
        Ints(self, self.splat(value))
    }

    #[inline(always)]
    fn floats(self, value: f32) -> Floats<Self> {
        self.ints(value.to_bits() as i32).as_floats()
    }

    /// The first values of `from`.
    #[inline(always)]
    fn load(self, from: &[f32]) -> Floats<Self> {
        Floats(self, read(cast_slice(&from[..Self::LANES])))
    }

    /// The first values of `from`, which may be too few: the other lanes are zero.
    #[inline(always)]
    fn load_some(self, from: &[f32]) -> Floats<Self> {
        if from.len() >= Self::LANES {
            return self.load(from);
        }
        let mut padded = [0.0; MAX_LANES];
        padded[..from.len()].copy_from_slice(from);
        self.load(&padded)
    }
}

impl<I: Isa> Vectors for I {}

macro_rules! operators {
    ($vector:ident of $scalar:ty, $splat:ident: $($trait:ident $method:ident $operation:ident),*) => {$(
        impl<I: Isa> $trait for $vector<I> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$operation(self.1, other.1))
            }
        }

        impl<I: Isa> $trait<$scalar> for $vector<I> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $scalar) -> Self {
                self.$method(self.0.$splat(other))
            }
        }
    )*};
}

operators!(Ints of i32, ints: BitAnd bitand and, BitOr bitor or, BitXor bitxor xor, Add add add, Sub sub sub, Mul mul mul);
operators!(Floats of f32, floats: Add add fadd, Sub sub fsub, Mul mul fmul, Div div fdiv);

macro_rules! shifts {
    ($($trait:ident $method:ident),*) => {$(
        impl<I: Isa> $trait<usize> for Ints<I> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, bits: usize) -> Self {
                Self(self.0, self.0.$method(self.1, bits))
            }
        }
    )*};
}

shifts!(Shl shl, Shr shr);

macro_rules! quad_operators {
    ($($trait:ident $method:ident $other:ty),*) => {$(
        impl<I: Isa> $trait<$other> for Quad<I> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $other) -> Self {
                Self(each!(|k| self.0[k].$method(other)))
            }
        }
    )*};
}

quad_operators!(BitAnd bitand i32, BitXor bitxor i32, Shl shl usize, Shr shr usize);

impl<I: Isa> BitOr for Quad<I> {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(each!(|k| self.0[k] | other.0[k]))
    }
}

impl<I: Isa> Quad<I> {
    /// From each byte, the `width` bits at bit `from`, moved to bit `to`.
    #[inline(always)]
    pub(crate) fn bits(self, from: usize, width: usize, to: usize) -> Self {
        if (from, width, to) == (4, 4, 0) {
            return Self(each!(|k| self.0[k].nibbles(1)));
        }
        let moved = if from >= to { self >> (from - to) } else { self << (to - from) };
        moved & bytes(((1 << width) - 1) << to)
    }

    /// The low nibble of each byte, and the high one.
    #[inline(always)]
    pub(crate) fn nibbles(self) -> [Self; 2] {
        [self.bits(0, 4, 0), self.bits(4, 4, 0)]
    }

    /// The entries of `table` that the low nibbles choose, and those that the high ones do.
    #[inline(always)]
    pub(crate) fn look_up_nibbles(self, table: [u8; 16]) -> [Self; 2] {
        let nibbles = self.nibbles();
        each!(|half| Self(each!(|k| nibbles[half].0[k].lookup(table))))
    }

    /// Byte `index`, unsigned.
    #[inline(always)]
    pub(crate) fn byte(self, index: usize) -> Ints<I> {
        self.0[index / 4].byte(index % 4)
    }
}

impl<I: Isa> Ints<I> {
    /// The `width` bits at bit `from`.
    #[inline(always)]
    pub(crate) fn field(self, from: usize, width: usize) -> Self {
        (self >> from) & ((1 << width) - 1)
    }

    /// Byte `index`, unsigned.
    #[inline(always)]
    pub(crate) fn byte(self, index: usize) -> Self {
        self.field(8 * index, 8)
    }

    /// The low nibble of each byte if `half` is 0, or else the high one.
    #[inline(always)]
    pub(crate) fn nibbles(self, half: usize) -> Self {
        if half == 0 { self & bytes(15) } else { Self(self.0, self.0.high_nibbles(self.1)) }
    }

    /// Byte `index`, signed.
    #[inline(always)]
    pub(crate) fn signed_byte(self, index: usize) -> Self {
        Self(self.0, self.0.shr_signed((self << (24 - 8 * index)).1, 24))
    }

    #[inline(always)]
    pub(crate) fn max(self, other: Self) -> Self {
        Self(self.0, self.0.max(self.1, other.1))
    }

    /// The largest lane.
    #[inline(always)]
    pub(crate) fn largest(self) -> i32 {
        self.0.largest(self.1)
    }

    /// Replaces each byte, which is below 16, with that entry of `table`.
    #[inline(always)]
    pub(crate) fn lookup(self, table: [u8; 16]) -> Self {
        Self(self.0, self.0.lookup(table, self.1))
    }

    /// Byte `index` of each lane, in all four.
    #[inline(always)]
    pub(crate) fn repeat_byte(self, index: usize) -> Self {
        Self(self.0, self.0.repeat_byte(self.1, index))
    }

    /// See [`Isa::flag_bytes`].
    #[inline(always)]
    pub(crate) fn flag_bytes(self, flag: u8, bits: Self, nibble: usize) -> Self {
        Self(self.0, self.0.flag_bytes(self.1, flag, bits.1, nibble))
    }

    /// The nearest floats.
    #[inline(always)]
    pub(crate) fn to_floats(self) -> Floats<I> {
        Floats(self.0, self.0.to_floats(self.1))
    }

    /// The f16 in the low half of each lane.
    #[inline(always)]
    pub(crate) fn f16(self) -> Floats<I> {
        Floats(self.0, self.0.widen_f16(self.1))
    }

    /// The floats with these bits.
    #[inline(always)]
    pub(crate) fn as_floats(self) -> Floats<I> {
        Floats(self.0, cast(self.1))
    }
}

impl<I: Isa> Floats<I> {
    /// The bits of each float.
    #[inline(always)]
    pub(crate) fn bits(self) -> Ints<I> {
        Ints(self.0, cast(self.1))
    }

    #[inline(always)]
    pub(crate) fn abs(self) -> Self {
        (self.bits() & i32::MAX).as_floats()
    }

    /// The larger of each pair of lanes. A NaN in `self` comes through.
    #[inline(always)]
    pub(crate) fn max(self, other: Self) -> Self {
        Self(self.0, self.0.fmax(other.1, self.1))
    }

    /// The largest lane, unless one is NaN.
    #[inline(always)]
    pub(crate) fn largest(self) -> f32 {
        // Flipping the magnitude of negative floats puts them in the order of integers.
        let bits = self.bits();
        let largest = (bits ^ (Ints(self.0, self.0.shr_signed(bits.1, 31)) >> 1)).largest();
        f32::from_bits(largest as u32 ^ (largest >> 31) as u32 >> 1)
    }

    /// Each lane, held within bounds. A NaN comes through.
    #[inline(always)]
    pub(crate) fn clamp(self, low: f32, high: f32) -> Self {
        let isa = self.0;
        Self(isa, isa.fmin(isa.floats(high).1, self.max(isa.floats(low)).1))
    }

    /// Zero in the lanes where `probe` is below `limit`.
    #[inline(always)]
    pub(crate) fn zero_if_below(self, probe: Self, limit: f32) -> Self {
        Self(self.0, self.0.zero_if_less(self.1, probe.1, self.0.floats(limit).1))
    }

    /// See [`Isa::add_exact_product`].
    #[inline(always)]
    pub(crate) fn add_exact_product(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.add_exact_product(self.1, a.1, b.1))
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    pub(crate) fn to_array(self) -> [f32; MAX_LANES] {
        let mut lanes = [0.0; MAX_LANES];
        self.store(&mut lanes);
        lanes
    }

    /// Writes the lanes at the start of `to`.
    #[inline(always)]
    pub(crate) fn store(self, to: &mut [f32]) {
        write(self.1, cast_slice_mut(&mut to[..I::LANES]));
    }

    /// Writes as many lanes as `to` has room for.
    #[inline(always)]
    pub(crate) fn store_some(self, to: &mut [f32]) {
        if to.len() >= I::LANES {
            self.store(to);
        } else {
            to.copy_from_slice(&self.to_array()[..to.len()]);
        }
    }
}
