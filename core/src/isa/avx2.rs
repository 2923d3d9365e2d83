//! AVX2 with FMA and F16C, and optionally the dot instructions of AVX-VNNI: eight lanes.

use core::arch::x86_64::*;

use super::{Codes, HasCodes, Isa, Level, Pieces, bytes, cpuid, intrinsics, read, write};
use crate::unroll::{each, unroll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    pub(super) fn detect() -> Option<Self> {
        let features = cpuid::features();
        if VNNI { features.avx_vnni } else { features.avx2 }.then_some(Self(()))
    }

    /// The products of codes and activations, summed in pairs to 16 bits.
    #[inline(always)]
    fn pairs<C: HasCodes>(self, codes: __m256i, activations: i32) -> __m256i {
        let activations = self.splat(activations);
        // SAFETY: `detect` found AVX2.
        unsafe {
            if const { matches!(C::CODES, Codes::Signed) } {
                _mm256_maddubs_epi16(_mm256_abs_epi8(codes), _mm256_sign_epi8(activations, codes))
            } else {
                _mm256_maddubs_epi16(codes, activations)
            }
        }
    }

    intrinsics! {
        fn add_pairs(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi16(a, b) }
    }
}

/// How many words' products can be summed in 16 bits without overflow.
const fn words_in_16_bits(codes: Codes) -> usize {
    match codes {
        Codes::Unsigned { max, .. } => i16::MAX as usize / (2 * 127 * max as usize),
        Codes::Signed => 1,
    }
}

#[inline(always)]
pub(super) fn prefetch(address: *const u8) {
    // SAFETY: this module is compiled only with SSE2, and a prefetch cannot fault.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// See [`Isa::add_lanes`].
///
/// # Safety
/// The CPU has AVX.
#[inline(always)]
pub(super) unsafe fn add_lanes(v: __m256) -> f32 {
    // SAFETY: the caller's promise.
    unsafe {
        let v = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps::<1>(v));
        let v = _mm_add_ps(v, _mm_movehl_ps(v, v));
        _mm_cvtss_f32(_mm_add_ss(v, _mm_movehdup_ps(v)))
    }
}

impl<const VNNI: bool> Isa for Avx2<VNNI> {
    type I = __m256i;
    type F = __m256;

    const LEVEL: Level = if VNNI { Level::AvxVnni } else { Level::Avx2 };
    const ROOMY: bool = false;
    const BIAS: u8 = if VNNI { 128 } else { 0 };

    #[inline(always)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,f16c")]
        fn avx2<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,f16c,avxvnni")]
        fn avx_vnni<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` found these features.
        unsafe { if const { VNNI } { avx_vnni(kernel) } else { avx2(kernel) } }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        prefetch(address);
    }

    #[inline(always)]
    fn dot_word<C: HasCodes>(self, sum: __m256i, codes: __m256i, activations: i32) -> __m256i {
        if const { VNNI } {
            // SAFETY: `detect` found AVX-VNNI.
            unsafe { _mm256_dpbusd_avx_epi32(sum, codes, self.splat(activations)) }
        } else {
            self.dot_pair(sum, self.pairs::<C>(codes, activations), 0x0001_0001)
        }
    }

    #[inline(always)]
    fn dot<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        mut sums: [[__m256i; R]; T],
        codes: &[[__m256i; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> [[__m256i; R]; T] {
        let run = const { words_in_16_bits(C::CODES) };
        let zeros = each!(|_| self.splat(0));
        let mut narrow: [[__m256i; R]; T] = each!(|_| zeros);
        unroll!(W, |w| unroll!(T, |t| {
            let word = i32::from_le_bytes(activations[t][w]);
            if const { VNNI || words_in_16_bits(C::CODES) == 1 } {
                sums[t] = each!(|r| self.dot_word::<C>(sums[t][r], codes[w][r], word));
            } else {
                narrow[t] = each!(|r| self.add_pairs(narrow[t][r], self.pairs::<C>(codes[w][r], word)));
                if (w + 1) % run == 0 || w + 1 == W {
                    sums[t] = each!(|r| self.dot_pair(sums[t][r], narrow[t][r], 0x0001_0001));
                    narrow[t] = zeros;
                }
            }
        }));
        sums
    }

    intrinsics! {
        fn splat(value: i32) -> __m256i { _mm256_set1_epi32(value) }
        fn load_bytes(from: &[u8]) -> __m256i { _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(read(from))) }
        fn load_halves(from: &[u8]) -> __m256i { _mm256_cvtepu16_epi32(read(from)) }
        fn store_bytes(v: __m256i, to: &mut [u8]) {
            let v = _mm256_shuffle_epi8(v, _mm256_set1_epi32(0x0c08_0400));
            let v = _mm_unpacklo_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256::<1>(v));
            write(_mm_cvtsi128_si64(v), to)
        }
        fn transpose(rows: Pieces<'_>) -> [__m256i; 4] {
            let [a, b, c, d] = each!(|row| _mm256_setr_m128i(rows.read(row), rows.read(row + 4)));
            let (ab, cd) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
            let (first, second) = (_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
            let (ab, cd) = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
            [first, second, _mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd)]
        }

        fn and(a: __m256i, b: __m256i) -> __m256i { _mm256_and_si256(a, b) }
        fn or(a: __m256i, b: __m256i) -> __m256i { _mm256_or_si256(a, b) }
        fn xor(a: __m256i, b: __m256i) -> __m256i { _mm256_xor_si256(a, b) }
        fn shl(v: __m256i, bits: usize) -> __m256i { _mm256_sllv_epi32(v, _mm256_set1_epi32(bits as i32)) }
        fn shr(v: __m256i, bits: usize) -> __m256i { _mm256_srlv_epi32(v, _mm256_set1_epi32(bits as i32)) }
        fn shr_signed(v: __m256i, bits: usize) -> __m256i { _mm256_srav_epi32(v, _mm256_set1_epi32(bits as i32)) }
        fn add(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi32(a, b) }
        fn sub(a: __m256i, b: __m256i) -> __m256i { _mm256_sub_epi32(a, b) }
        fn mul(a: __m256i, b: __m256i) -> __m256i { _mm256_mullo_epi32(a, b) }
        fn max(a: __m256i, b: __m256i) -> __m256i { _mm256_max_epi32(a, b) }
        fn largest(v: __m256i) -> i32 {
            let v = _mm_max_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256::<1>(v));
            let v = _mm_max_epi32(v, _mm_unpackhi_epi64(v, v));
            _mm_cvtsi128_si32(_mm_max_epi32(v, _mm_shuffle_epi32::<1>(v)))
        }

        fn lookup(table: [u8; 16], indices: __m256i) -> __m256i {
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bytemuck::cast(table)), indices)
        }
        fn flag_bytes(v: __m256i, flag: u8, bits: __m256i, nibble: usize) -> __m256i {
            let [a, b, c, d] = each!(|lane| bytes((4 * lane + nibble / 2) as u8));
            let repeated = _mm256_shuffle_epi8(bits, _mm256_setr_epi32(a, b, c, d, a, b, c, d));
            let wanted = _mm256_set1_epi32(0x0804_0201 << (nibble % 2 * 4));
            let set = _mm256_cmpeq_epi8(_mm256_and_si256(repeated, wanted), wanted);
            _mm256_or_si256(v, _mm256_and_si256(set, _mm256_set1_epi8(flag as i8)))
        }
        fn dot_pair(sum: __m256i, v: __m256i, pair: i32) -> __m256i {
            _mm256_add_epi32(sum, _mm256_madd_epi16(v, _mm256_set1_epi32(pair)))
        }

        fn to_floats(v: __m256i) -> __m256 { _mm256_cvtepi32_ps(v) }
        fn widen_f16(v: __m256i) -> __m256 {
            let v = _mm256_shuffle_epi8(v, _mm256_set1_epi64x(0x0d0c_0908_0504_0100));
            _mm256_cvtph_ps(_mm256_castsi256_si128(_mm256_permute4x64_epi64::<0b1000>(v)))
        }
        fn load_f16(from: &[u8]) -> __m256 { _mm256_cvtph_ps(read(from)) }
        fn store_f16(v: __m256, to: &mut [u8]) { write(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(v), to) }

        fn fadd(a: __m256, b: __m256) -> __m256 { _mm256_add_ps(a, b) }
        fn fsub(a: __m256, b: __m256) -> __m256 { _mm256_sub_ps(a, b) }
        fn fmul(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn fdiv(a: __m256, b: __m256) -> __m256 { _mm256_div_ps(a, b) }
        fn fmax(a: __m256, b: __m256) -> __m256 { _mm256_max_ps(a, b) }
        fn fmin(a: __m256, b: __m256) -> __m256 { _mm256_min_ps(a, b) }
        fn zero_if_less(v: __m256, a: __m256, b: __m256) -> __m256 {
            _mm256_andnot_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(a, b), v)
        }
        fn add_lanes(v: __m256) -> f32 { add_lanes(v) }
        fn add_exact_product(c: __m256, a: __m256, b: __m256) -> __m256 { _mm256_fmadd_ps(a, b, c) }
    }
}
