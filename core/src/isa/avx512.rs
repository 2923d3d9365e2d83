//! AVX-512 with VNNI: sixteen lanes.

use core::arch::x86_64::*;

use super::{HasCodes, Isa, Level, Pieces, bytes, cpuid, enter, intrinsics, read, write};
use crate::unroll::{each, unroll};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        cpuid::features().avx512.then_some(Self(()))
    }

    /// Passes the table by eight vectors at a time. Each index is replaced when its page comes.
    fn look_up_in_pages(self, pages: &[[[u16; 32]; 2]], indices: &mut [[__m512i; 8]]) {
        enter!(self, {
            for indices in indices {
                let mut found = *indices;
                let wanted: [_; 8] = each!(|k| self.page_of(found[k]));
                let mut number = self.splat(0);
                for &page in pages {
                    let page = bytemuck::cast(page);
                    unroll!(8, |k| found[k] = self.look_up_if_equal(page, found[k], wanted[k], number));
                    number = self.add(number, self.splat(0x0001_0001));
                }
                *indices = found;
            }
        });
    }

    intrinsics! {
        fn page_of(indices: __m512i) -> __m512i { _mm512_srli_epi16::<6>(indices) }
        fn look_up_if_equal(page: [__m512i; 2], indices: __m512i, a: __m512i, b: __m512i) -> __m512i {
            _mm512_mask2_permutex2var_epi16(page[0], indices, _mm512_cmpeq_epi16_mask(a, b), page[1])
        }
    }
}

/// Transposes the four words in each quarter of four vectors.
///
/// # Safety
/// The CPU has AVX-512 F.
#[inline(always)]
unsafe fn transpose_quarters([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
    // SAFETY: the caller's promise.
    unsafe {
        let (ab, cd) = (_mm512_unpacklo_epi32(a, b), _mm512_unpacklo_epi32(c, d));
        let (first, second) = (_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
        let (ab, cd) = (_mm512_unpackhi_epi32(a, b), _mm512_unpackhi_epi32(c, d));
        [first, second, _mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd)]
    }
}

impl Isa for Avx512 {
    type I = __m512i;
    type F = __m512;

    const LEVEL: Level = Level::Avx512;
    const ROOMY: bool = true;
    const BIAS: u8 = 128;
    const STREAMS_A_FEW: bool = true;

    #[inline(always)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[inline(never)]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn avx512<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` found these features.
        unsafe { avx512(kernel) }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        super::avx2::prefetch::<_MM_HINT_T0>(address);
    }

    #[inline(always)]
    fn prefetch_to_l2(self, address: *const u8) {
        super::avx2::prefetch::<_MM_HINT_T1>(address);
    }

    #[inline(always)]
    fn look_up_halves<const N: usize>(self, table: &[u16; N], indices: &mut [[__m512i; 8]]) {
        // A permute for every page costs more than a load for every index, once there are many pages.
        if const { N <= 1024 } {
            self.look_up_in_pages(bytemuck::cast_slice(table), indices);
        } else {
            super::scalar::look_up_each(table, bytemuck::cast_slice_mut(indices));
        }
    }

    #[inline(always)]
    fn dot_word<C: HasCodes>(self, sum: __m512i, codes: __m512i, activations: i32) -> __m512i {
        // SAFETY: `detect` found VNNI.
        unsafe { _mm512_dpbusd_epi32(sum, codes, self.splat(activations)) }
    }

    intrinsics! {
        fn splat(value: i32) -> __m512i { _mm512_set1_epi32(value) }
        fn load_bytes(from: &[u8]) -> __m512i { _mm512_cvtepu8_epi32(read(from)) }
        fn load_halves(from: &[u8]) -> __m512i { _mm512_cvtepu16_epi32(read(from)) }
        fn store_bytes(v: __m512i, to: &mut [u8]) { write(_mm512_cvtepi32_epi8(v), to) }
        fn transpose(rows: Pieces<'_>) -> [__m512i; 4] {
            transpose_quarters(each!(|row| {
                let v = _mm512_castsi128_si512(rows.read(row));
                let v = _mm512_inserti32x4::<1>(v, rows.read(row + 4));
                let v = _mm512_inserti32x4::<2>(v, rows.read(row + 8));
                _mm512_inserti32x4::<3>(v, rows.read(row + 12))
            }))
        }
        fn transpose_32(rows: Pieces<'_, 32>) -> [[__m512i; 4]; 2] {
            let [low, high] = each!(|half| transpose_quarters(each!(|row| {
                let v = _mm512_castsi256_si512(rows.read(8 * half + row));
                _mm512_inserti64x4::<1>(v, rows.read(8 * half + row + 4))
            })));
            [
                each!(|word| _mm512_shuffle_i32x4::<0b10_00_10_00>(low[word], high[word])),
                each!(|word| _mm512_shuffle_i32x4::<0b11_01_11_01>(low[word], high[word])),
            ]
        }

        fn and(a: __m512i, b: __m512i) -> __m512i { _mm512_and_si512(a, b) }
        fn or(a: __m512i, b: __m512i) -> __m512i { _mm512_or_si512(a, b) }
        fn xor(a: __m512i, b: __m512i) -> __m512i { _mm512_xor_si512(a, b) }
        fn shl(v: __m512i, bits: usize) -> __m512i { _mm512_sllv_epi32(v, _mm512_set1_epi32(bits as i32)) }
        fn shr(v: __m512i, bits: usize) -> __m512i { _mm512_srlv_epi32(v, _mm512_set1_epi32(bits as i32)) }
        fn shr_signed(v: __m512i, bits: usize) -> __m512i { _mm512_srav_epi32(v, _mm512_set1_epi32(bits as i32)) }
        fn add(a: __m512i, b: __m512i) -> __m512i { _mm512_add_epi32(a, b) }
        fn sub(a: __m512i, b: __m512i) -> __m512i { _mm512_sub_epi32(a, b) }
        fn mul(a: __m512i, b: __m512i) -> __m512i { _mm512_mullo_epi32(a, b) }
        fn max(a: __m512i, b: __m512i) -> __m512i { _mm512_max_epi32(a, b) }
        fn largest(v: __m512i) -> i32 { _mm512_reduce_max_epi32(v) }

        fn lookup(table: [u8; 16], indices: __m512i) -> __m512i {
            _mm512_shuffle_epi8(_mm512_broadcast_i32x4(bytemuck::cast(table)), indices)
        }
        fn flag_bytes(v: __m512i, flag: u8, bits: __m512i, nibble: usize) -> __m512i {
            let [a, b, c, d] = each!(|lane| bytes((4 * lane + nibble / 2) as u8));
            let repeated = _mm512_shuffle_epi8(bits, _mm512_setr4_epi32(a, b, c, d));
            let set = _mm512_test_epi8_mask(repeated, _mm512_set1_epi32(0x0804_0201 << (nibble % 2 * 4)));
            _mm512_mask_add_epi8(v, set, v, _mm512_set1_epi8(flag as i8))
        }
        fn dot_pair(sum: __m512i, v: __m512i, pair: i32) -> __m512i {
            _mm512_dpwssd_epi32(sum, v, _mm512_set1_epi32(pair))
        }
        fn load_pairs(from: &[u8]) -> __m512i { _mm512_cvtepi8_epi16(read(from)) }
        fn store_halves(v: __m512i, to: &mut [u8]) { write(_mm512_cvtepi32_epi16(v), to) }

        fn to_floats(v: __m512i) -> __m512 { _mm512_cvtepi32_ps(v) }
        fn widen_f16(v: __m512i) -> __m512 { _mm512_cvtph_ps(_mm512_cvtepi32_epi16(v)) }
        fn load_f16(from: &[u8]) -> __m512 { _mm512_cvtph_ps(read(from)) }
        fn store_f16(v: __m512, to: &mut [u8]) { write(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(v), to) }

        fn fadd(a: __m512, b: __m512) -> __m512 { _mm512_add_ps(a, b) }
        fn fsub(a: __m512, b: __m512) -> __m512 { _mm512_sub_ps(a, b) }
        fn fmul(a: __m512, b: __m512) -> __m512 { _mm512_mul_ps(a, b) }
        fn fdiv(a: __m512, b: __m512) -> __m512 { _mm512_div_ps(a, b) }
        fn fmax(a: __m512, b: __m512) -> __m512 { _mm512_max_ps(a, b) }
        fn fmin(a: __m512, b: __m512) -> __m512 { _mm512_min_ps(a, b) }
        fn zero_if_less(v: __m512, a: __m512, b: __m512) -> __m512 {
            _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_NLT_UQ>(a, b), v)
        }
        fn add_lanes(v: __m512) -> f32 {
            super::avx2::add_lanes(_mm256_add_ps(_mm512_castps512_ps256(v), _mm512_extractf32x8_ps::<1>(v)))
        }
        fn add_exact_product(c: __m512, a: __m512, b: __m512) -> __m512 { _mm512_fmadd_ps(a, b, c) }
    }
}
