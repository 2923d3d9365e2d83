//! 64-bit ARM: four lanes. Its three levels differ only in how they multiply bytes.

mod dot;
mod instructions;
#[cfg(sme2)]
pub(crate) mod sme;

use core::arch::aarch64::*;

use bytemuck::cast;

use self::instructions::{high_halves, insert_bits, low_halves, multiply_high_i16, multiply_low_i16};
use super::{HasCodes, Isa, Level, Pieces, bytes, intrinsics, read, write};
use crate::unroll::each;

/// Invariant: the CPU has the extensions that are `true`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Arm<const DOTPROD: bool, const I8MM: bool>(());

pub(crate) type Neon = Arm<false, false>;
pub(crate) type Dotprod = Arm<true, false>;
pub(crate) type I8mm = Arm<true, true>;

impl<const DOTPROD: bool, const I8MM: bool> Arm<DOTPROD, I8MM> {
    /// Only an OS can be asked, so this goes by what the compiler was told.
    pub(super) fn detect() -> Option<Self> {
        let has_dotprod = cfg!(target_feature = "dotprod");
        let has_i8mm = cfg!(target_feature = "i8mm");
        ((has_dotprod || !DOTPROD) && (has_i8mm || !I8MM)).then_some(Self(()))
    }

    /// # Safety
    ///
    /// The CPU has the extensions.
    pub(super) unsafe fn assume() -> Self {
        Self(())
    }

    intrinsics! {
        fn share_bits(a: int32x4_t, b: int32x4_t) -> int32x4_t { cast(vtstq_u8(cast(a), cast(b))) }
        fn zip_words(a: int32x4_t, b: int32x4_t) -> [int32x4_t; 2] { [vzip1q_s32(a, b), vzip2q_s32(a, b)] }
        fn zip_halves(a: int32x4_t, b: int32x4_t) -> [int32x4_t; 2] { [low_halves(a, b), high_halves(a, b)] }
    }
}

impl<const DOTPROD: bool, const I8MM: bool> Isa for Arm<DOTPROD, I8MM> {
    type I = int32x4_t;
    type F = float32x4_t;

    const LEVEL: Level = match (DOTPROD, I8MM) {
        (_, true) => Level::I8mm,
        (true, _) => Level::Dotprod,
        _ => Level::Neon,
    };
    const ROOMY: bool = true;
    const GATHERS: bool = true;

    #[inline(always)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        fn neon<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[inline(never)]
        #[target_feature(enable = "dotprod")]
        fn dotprod<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[inline(never)]
        #[target_feature(enable = "dotprod,i8mm")]
        fn i8mm<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: the type's invariant.
        unsafe {
            if const { I8MM } {
                i8mm(kernel)
            } else if const { DOTPROD } {
                dotprod(kernel)
            } else {
                neon(kernel)
            }
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        instructions::prefetch(address);
    }

    #[inline(always)]
    fn dot_word<C: HasCodes>(self, sum: int32x4_t, codes: int32x4_t, activations: i32) -> int32x4_t {
        let zero = self.splat(0);
        let activations = [activations.to_le_bytes(); 4];
        self.dot::<C, 4, 1, 1>([[sum]], &[[codes], [zero], [zero], [zero]], [&activations])[0][0]
    }

    /// For `smmla`, two words of two rows to a vector.
    #[inline(always)]
    fn arrange<const W: usize>(self, codes: [int32x4_t; W]) -> [int32x4_t; W] {
        if const { I8MM } { each!(|w| self.zip_words(codes[w & !1], codes[w | 1])[w % 2]) } else { codes }
    }

    #[inline(always)]
    fn dot<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        sums: [[int32x4_t; R]; T],
        codes: &[[int32x4_t; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> [[int32x4_t; R]; T] {
        const { assert!(W.is_multiple_of(4)) };
        if const { I8MM && R > 1 } {
            self.dot_by_matrices(sums, codes, activations)
        } else if const { DOTPROD } {
            self.dot_by_lanes(sums, codes, activations)
        } else {
            self.dot_by_widening::<C, W, R, T>(sums, codes, activations)
        }
    }

    intrinsics! {
        fn splat(value: i32) -> int32x4_t { vdupq_n_s32(value) }
        fn load_bytes(from: &[u8]) -> int32x4_t {
            cast(vmovl_u16(vget_low_u16(vmovl_u8(cast(vdup_n_u32(read(from)))))))
        }
        fn load_halves(from: &[u8]) -> int32x4_t { cast(vmovl_u16(read(from))) }
        fn store_bytes(v: int32x4_t, to: &mut [u8]) {
            write(vgetq_lane_u32::<0>(cast(vqtbl1q_u8(cast(v), cast(vdupq_n_s32(0x0c08_0400))))), to)
        }

        fn and(a: int32x4_t, b: int32x4_t) -> int32x4_t { vandq_s32(a, b) }
        fn or(a: int32x4_t, b: int32x4_t) -> int32x4_t { vorrq_s32(a, b) }
        fn xor(a: int32x4_t, b: int32x4_t) -> int32x4_t { veorq_s32(a, b) }
        fn shl(v: int32x4_t, bits: usize) -> int32x4_t { vshlq_s32(v, vdupq_n_s32(bits as i32)) }
        fn shr(v: int32x4_t, bits: usize) -> int32x4_t { cast(vshlq_u32(cast(v), vdupq_n_s32(-(bits as i32)))) }
        fn shr_signed(v: int32x4_t, bits: usize) -> int32x4_t { vshlq_s32(v, vdupq_n_s32(-(bits as i32))) }
        fn largest(v: int32x4_t) -> i32 { vmaxvq_s32(v) }
        fn high_nibbles(v: int32x4_t) -> int32x4_t { cast(vshrq_n_u8::<4>(cast(v))) }
        fn add(a: int32x4_t, b: int32x4_t) -> int32x4_t { vaddq_s32(a, b) }
        fn sub(a: int32x4_t, b: int32x4_t) -> int32x4_t { vsubq_s32(a, b) }
        fn mul(a: int32x4_t, b: int32x4_t) -> int32x4_t { vmulq_s32(a, b) }
        fn max(a: int32x4_t, b: int32x4_t) -> int32x4_t { vmaxq_s32(a, b) }

        fn lookup(table: [u8; 16], indices: int32x4_t) -> int32x4_t {
            cast(vqtbl1q_u8(cast(table), cast(indices)))
        }
        fn repeat_byte(v: int32x4_t, byte: usize) -> int32x4_t {
            let byte_of_each_lane: [i32; 4] = each!(|lane| bytes((4 * lane + byte) as u8));
            cast(vqtbl1q_u8(cast(v), cast(byte_of_each_lane)))
        }
        fn dot_pair(sum: int32x4_t, v: int32x4_t, pair: i32) -> int32x4_t {
            let pair = vdupq_n_s32(pair);
            vaddq_s32(sum, vpaddq_s32(multiply_low_i16(v, pair), multiply_high_i16(v, pair)))
        }
        fn load_pairs(from: &[u8]) -> int32x4_t {
            // The first of each pair goes to the low half and the second to the high one, so no sum crosses lanes.
            cast(vmovl_s8(vtbl1_s8(read(from), cast([0u8, 2, 4, 6, 1, 3, 5, 7]))))
        }
        fn dot_loaded_pair(sum: int32x4_t, v: int32x4_t, pair: i32) -> int32x4_t {
            let (v, pair) = (vreinterpretq_s16_s32(v), vreinterpret_s16_s32(vdup_n_s32(pair)));
            vmlal_high_lane_s16::<1>(vmlal_lane_s16::<0>(sum, vget_low_s16(v), pair), v, pair)
        }
        fn store_halves(v: int32x4_t, to: &mut [u8]) { write(vmovn_s32(v), to) }

        fn to_floats(v: int32x4_t) -> float32x4_t { vcvtq_f32_s32(v) }
        fn widen_f16(v: int32x4_t) -> float32x4_t { instructions::widen(cast(vmovn_s32(v))) }
        fn load_f16(from: &[u8]) -> float32x4_t { instructions::widen(read(from)) }
        fn store_f16(v: float32x4_t, to: &mut [u8]) { write(instructions::narrow(v), to) }

        fn fadd(a: float32x4_t, b: float32x4_t) -> float32x4_t { vaddq_f32(a, b) }
        fn fsub(a: float32x4_t, b: float32x4_t) -> float32x4_t { vsubq_f32(a, b) }
        fn fmul(a: float32x4_t, b: float32x4_t) -> float32x4_t { vmulq_f32(a, b) }
        fn fdiv(a: float32x4_t, b: float32x4_t) -> float32x4_t { vdivq_f32(a, b) }
        fn fmax(a: float32x4_t, b: float32x4_t) -> float32x4_t { vbslq_f32(vcgtq_f32(a, b), a, b) }
        fn fmin(a: float32x4_t, b: float32x4_t) -> float32x4_t { vbslq_f32(vcltq_f32(a, b), a, b) }
        fn zero_if_less(v: float32x4_t, a: float32x4_t, b: float32x4_t) -> float32x4_t {
            cast(vbicq_u32(cast(v), vcltq_f32(a, b)))
        }
        fn add_exact_product(c: float32x4_t, a: float32x4_t, b: float32x4_t) -> float32x4_t { vfmaq_f32(c, a, b) }
    }

    #[inline(always)]
    fn flag_bytes(self, v: int32x4_t, flag: u8, bits: int32x4_t, nibble: usize) -> int32x4_t {
        let set =
            self.share_bits(self.repeat_byte(bits, nibble / 2), self.splat(0x0804_0201 << (nibble % 2 * 4)));
        insert_bits(v, set, self.splat(bytes(flag)))
    }

    #[inline(always)]
    fn transpose(self, rows: Pieces<'_>) -> [int32x4_t; 4] {
        let [a, b, c, d] = each!(|row| rows.read(row));
        let (ab, cd) = (self.zip_words(a, b), self.zip_words(c, d));
        each!(|k| self.zip_halves(ab[k / 2], cd[k / 2])[k % 2])
    }
}
