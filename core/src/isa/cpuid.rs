//! Asks an x86-64 CPU which instruction sets it has, and whether the OS saves their registers.

use core::arch::x86_64::{__cpuid_count, _xgetbv};

#[derive(Clone, Copy, Default)]
pub(super) struct Features {
    pub(super) avx2: bool,
    pub(super) avx_vnni: bool,
    pub(super) avx512: bool,
}

/// Asked once, since a hypervisor traps `cpuid`.
pub(super) fn features() -> Features {
    static FEATURES: spin::Once<Features> = spin::Once::new();
    *FEATURES.call_once(ask)
}

fn has(register: u32, bits: &[u32]) -> bool {
    bits.iter().all(|bit| register >> bit & 1 == 1)
}

fn ask() -> Features {
    const FMA_XSAVE_AVX_F16C: &[u32] = &[12, 27, 28, 29];
    const AVX512_F_DQ_BW_VL: &[u32] = &[16, 17, 30, 31];
    const YMM_STATE: &[u32] = &[1, 2];
    const ZMM_STATE: &[u32] = &[5, 6, 7];

    if __cpuid_count(0, 0).eax < 7 || !has(__cpuid_count(1, 0).ecx, FMA_XSAVE_AVX_F16C) {
        return Features::default();
    }
    // SAFETY: the OSXSAVE bit, checked above, says that `xgetbv` is enabled.
    let saved = unsafe { _xgetbv(0) } as u32;
    let leaf = __cpuid_count(7, 0);
    let avx2 = has(saved, YMM_STATE) && has(leaf.ebx, &[5]);
    Features {
        avx2,
        avx_vnni: avx2 && leaf.eax >= 1 && has(__cpuid_count(7, 1).eax, &[4]),
        avx512: avx2 && has(saved, ZMM_STATE) && has(leaf.ebx, AVX512_F_DQ_BW_VL) && has(leaf.ecx, &[11]),
    }
}
