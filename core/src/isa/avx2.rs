//! AVX2 with FMA and F16C, and optionally the dot instructions of AVX-VNNI: eight lanes.

use core::arch::asm;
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

    /// The products of codes and activations, summed in pairs to 16 bits. See [`Isa::dot_scaled`] for `flips`.
    #[inline(always)]
    fn pairs<C: HasCodes>(self, codes: __m256i, flips: Option<__m256i>, activations: __m256i) -> __m256i {
        match flips {
            Some(flips) => self.multiply_bytes(codes, self.xor(activations, flips)),
            None if const { matches!(C::CODES, Codes::Signed) } => {
                self.multiply_bytes(self.magnitudes(codes), self.with_signs(activations, codes))
            }
            None => self.multiply_bytes(codes, activations),
        }
    }

    intrinsics! {
        fn add_halves(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi16(a, b) }
        fn multiply_bytes(unsigned: __m256i, signed: __m256i) -> __m256i { _mm256_maddubs_epi16(unsigned, signed) }
        fn magnitudes(v: __m256i) -> __m256i { _mm256_abs_epi8(v) }
        fn with_signs(v: __m256i, signs: __m256i) -> __m256i { _mm256_sign_epi8(v, signs) }
        fn widen(narrow: __m256i, scales: __m256i) -> __m256i { _mm256_madd_epi16(narrow, scales) }
        fn take_lane(v: __m256i, lane: usize, from: __m256i) -> __m256i {
            match lane {
                0 => from,
                1 => _mm256_blend_epi32::<2>(v, from),
                2 => _mm256_blend_epi32::<4>(v, from),
                3 => _mm256_blend_epi32::<8>(v, from),
                4 => _mm256_blend_epi32::<16>(v, from),
                5 => _mm256_blend_epi32::<32>(v, from),
                6 => _mm256_blend_epi32::<64>(v, from),
                _ => _mm256_blend_epi32::<128>(v, from),
            }
        }
    }
}

/// Makes the compiler compute `v` here. Left alone, it reorders the sums and runs out of registers.
#[inline]
#[target_feature(enable = "avx")]
fn pin(mut v: __m256i) -> __m256i {
    // SAFETY: there is no instruction.
    unsafe { asm!("/* {} */", inout(ymm_reg) v, options(nomem, nostack, preserves_flags)) };
    v
}

/// Makes the caller align its frame. Otherwise half of the vectors that it spills would cross a cache line.
#[inline(always)]
fn align_stack() {
    core::hint::black_box(&mut core::mem::MaybeUninit::<__m256i>::uninit());
}

#[inline(always)]
pub(super) fn prefetch<const HINT: i32>(address: *const u8) {
    // SAFETY: this module is compiled only with SSE2, and a prefetch cannot fault.
    unsafe { _mm_prefetch::<HINT>(address.cast()) }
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
    const SCALES_AS_IT_WIDENS: bool = !VNNI;
    const SMALL_L1: bool = !VNNI;
    const GATHERS: bool = true;
    const STREAMS_A_FEW: bool = !VNNI;

    #[inline(always)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,f16c")]
        fn avx2<R>(kernel: impl FnOnce() -> R) -> R {
            align_stack();
            kernel()
        }
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,f16c,avxvnni")]
        fn avx_vnni<R>(kernel: impl FnOnce() -> R) -> R {
            align_stack();
            kernel()
        }
        // SAFETY: `detect` found these features.
        unsafe { if const { VNNI } { avx_vnni(kernel) } else { avx2(kernel) } }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        prefetch::<_MM_HINT_T0>(address);
    }

    #[inline(always)]
    fn prefetch_to_l2(self, address: *const u8) {
        prefetch::<_MM_HINT_T1>(address);
    }

    /// Each entry is broadcast as it is loaded, and blended into its lane. On Zen 3 that takes half the time of the
    /// gather instruction, if the indices were not stored just before.
    #[inline(always)]
    unsafe fn gather<const N: usize>(self, table: &[u32; N], indices: &__m256i) -> [__m256i; 2] {
        let indices: &[u32; 8] = bytemuck::cast_ref(indices);
        let mut words = [self.splat(0); 2];
        unroll!(8, |lane| {
            // SAFETY: the pointer is from a reference. A volatile load stays one, where extracting a lane is slow.
            let pair = unsafe { core::ptr::read_volatile(&indices[lane]) };
            unroll!(2, |half| {
                // SAFETY: the caller's promise.
                let entry = unsafe { *table.get_unchecked(usize::from((pair >> (16 * half)) as u16)) };
                words[half] = self.pin(self.take_lane(words[half], lane, self.pin(self.splat(entry as i32))));
            });
        });
        words
    }

    #[inline(always)]
    fn dot_word<C: HasCodes>(self, sum: __m256i, codes: __m256i, activations: i32) -> __m256i {
        assert!(VNNI, "without VNNI, `dot` sums whole runs");
        // SAFETY: `detect` found AVX-VNNI.
        unsafe { _mm256_dpbusd_avx_epi32(sum, codes, self.splat(activations)) }
    }

    #[inline(always)]
    fn dot<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        mut sums: [[__m256i; R]; T],
        codes: &[[__m256i; R]; W],
        activations: [&[[u8; 4]; W]; T],
    ) -> [[__m256i; R]; T] {
        if const { !VNNI } {
            return self.dot_scaled::<C, W, R, T>(
                sums,
                codes,
                None,
                activations,
                &each!(|_| self.splat(0x0001_0001)),
            );
        }
        unroll!(W, |w| unroll!(T, |t| {
            let word = i32::from_le_bytes(activations[t][w]);
            sums[t] = each!(|r| self.dot_word::<C>(sums[t][r], codes[w][r], word));
        }));
        sums
    }

    /// Products are summed in 16 bits for as many words as fit.
    #[inline(always)]
    fn dot_scaled<C: HasCodes, const W: usize, const R: usize, const T: usize>(
        self,
        mut sums: [[__m256i; R]; T],
        codes: &[[__m256i; R]; W],
        flips: Option<&[[__m256i; R]; W]>,
        activations: [&[[u8; 4]; W]; T],
        scales: &[__m256i; R],
    ) -> [[__m256i; R]; T] {
        let (fit, mut narrow) = (const { C::CODES.words_in_16_bits() }, sums);
        unroll!(W, |w| unroll!(T, |t| {
            let word = self.splat(i32::from_le_bytes(activations[t][w]));
            unroll!(R, |r| {
                let pairs = self.pairs::<C>(codes[w][r], flips.map(|flips| flips[w][r]), word);
                narrow[t][r] = if w % fit == 0 { pairs } else { self.add_halves(narrow[t][r], pairs) };
                if (w + 1) % fit == 0 || w + 1 == W {
                    sums[t][r] = self.pin(self.add(sums[t][r], self.widen(narrow[t][r], scales[r])));
                } else {
                    narrow[t][r] = self.pin(narrow[t][r]);
                }
            });
        }));
        sums
    }

    #[inline(always)]
    fn flag_bytes(self, v: __m256i, flag: u8, bits: __m256i, nibble: usize) -> __m256i {
        let wanted =
            self.and(self.repeat_byte(bits, nibble / 2), self.splat(0x0804_0201 << (nibble % 2 * 4)));
        // The sign instruction keeps a flag where its bit is set, but negates it for a byte's top bit.
        let last = if nibble % 2 == 1 { flag.wrapping_neg() } else { flag };
        self.or(v, self.with_signs(self.splat(i32::from_le_bytes([flag, flag, flag, last])), wanted))
    }

    intrinsics! {
        fn pin(v: __m256i) -> __m256i { pin(v) }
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
        fn shl(v: __m256i, bits: usize) -> __m256i { _mm256_sllv_epi32(v, _mm256_set1_epi32(bits as i32 & 31)) }
        fn shr(v: __m256i, bits: usize) -> __m256i { _mm256_srlv_epi32(v, _mm256_set1_epi32(bits as i32 & 31)) }
        fn shr_signed(v: __m256i, bits: usize) -> __m256i { _mm256_srav_epi32(v, _mm256_set1_epi32(bits as i32 & 31)) }
        fn add(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi32(a, b) }
        fn sub(a: __m256i, b: __m256i) -> __m256i { _mm256_sub_epi32(a, b) }
        fn mul(a: __m256i, b: __m256i) -> __m256i { _mm256_mullo_epi32(a, b) }
        fn max(a: __m256i, b: __m256i) -> __m256i { _mm256_max_epi32(a, b) }
        fn largest(v: __m256i) -> i32 {
            let v = _mm_max_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256::<1>(v));
            let v = _mm_max_epi32(v, _mm_unpackhi_epi64(v, v));
            _mm_cvtsi128_si32(_mm_max_epi32(v, _mm_shuffle_epi32::<1>(v)))
        }

        fn repeat_low_halves(v: __m256i) -> __m256i {
            let [a, b, c, d] = each!(|lane| 0x0100_0100 + bytes(4 * lane as u8));
            _mm256_shuffle_epi8(v, _mm256_setr_epi32(a, b, c, d, a, b, c, d))
        }
        fn lookup(table: [u8; 16], indices: __m256i) -> __m256i {
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bytemuck::cast(table)), indices)
        }
        fn repeat_byte(v: __m256i, byte: usize) -> __m256i {
            let [a, b, c, d] = each!(|lane| bytes((4 * lane + byte) as u8));
            _mm256_shuffle_epi8(v, _mm256_setr_epi32(a, b, c, d, a, b, c, d))
        }
        fn dot_pair(sum: __m256i, v: __m256i, pair: i32) -> __m256i {
            _mm256_add_epi32(sum, _mm256_madd_epi16(v, _mm256_set1_epi32(pair)))
        }
        fn load_pairs(from: &[u8]) -> __m256i { _mm256_cvtepi8_epi16(read(from)) }
        fn store_halves(v: __m256i, to: &mut [u8]) {
            write(_mm_packs_epi32(_mm256_castsi256_si128(v), _mm256_extracti128_si256::<1>(v)), to)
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
