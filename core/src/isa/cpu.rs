//! Choosing an instruction set at run time.

use core::fmt;

use super::Isa;
#[cfg(not(all(feature = "simd128-only", target_arch = "wasm32", target_feature = "simd128")))]
use super::Scalar;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
use super::arm::{Dotprod, I8mm, Neon};
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
use super::simd128::Simd128;
#[cfg(all(feature = "simd128-only", target_arch = "wasm32", target_feature = "simd128"))]
use super::simd128::Simd128 as Scalar;
#[cfg(sme2)]
use super::sme::Sme2;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use super::{avx2::Avx2, avx512::Avx512};

/// An instruction set that the kernels are written for. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Plain Rust, for any CPU.
    Scalar,
    /// x86-64 with AVX2, FMA and F16C.
    Avx2,
    /// [`Level::Avx2`] with AVX-VNNI.
    AvxVnni,
    /// x86-64 with AVX-512 F, BW, DQ, VL and VNNI.
    Avx512,
    /// Any 64-bit ARM.
    Neon,
    /// 64-bit ARM with the dot product extension.
    Dotprod,
    /// [`Level::Dotprod`] with the int8 matrix extension.
    I8mm,
    /// WebAssembly with 128-bit SIMD.
    Simd128,
    /// [`Level::I8mm`], with Arm's matrix unit for quantized weights times many tokens.
    ///
    /// It has never been timed, so it runs only when asked for.
    Sme2,
}

impl Level {
    /// Every level. Of those that one CPU can have, the faster come later.
    ///
    /// [`Self::Sme2`] comes before [`Self::I8mm`], which it implies, so that it is never a CPU's last.
    pub const ALL: &[Self] = &[
        Self::Scalar,
        Self::Avx2,
        Self::AvxVnni,
        Self::Avx512,
        Self::Neon,
        Self::Dotprod,
        Self::Sme2,
        Self::I8mm,
        Self::Simd128,
    ];

    /// The name in lower case, such as `avx-vnni`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Scalar => "scalar",
            Self::Avx2 => "avx2",
            Self::AvxVnni => "avx-vnni",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
            Self::Dotprod => "dotprod",
            Self::I8mm => "i8mm",
            Self::Simd128 => "simd128",
            Self::Sme2 => "sme2",
        }
    }

    /// The level with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|level| level.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The instruction sets that this build has code for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    Scalar(Scalar),
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Avx2(Avx2<false>),
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    AvxVnni(Avx2<true>),
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    Avx512(Avx512),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    Neon(Neon),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    Dotprod(Dotprod),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    I8mm(I8mm),
    /// It has no vector type of its own, so that it shares the code of every kernel with `I8mm`.
    #[cfg(sme2)]
    Sme2(I8mm, Sme2),
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    Simd128(Simd128),
}

/// Evaluates `body` with `isa` bound to the instruction set of `cpu`.
macro_rules! with_isa {
    ($cpu:expr, |$isa:ident| $body:expr) => {
        match $cpu.0 {
            $crate::isa::Token::Scalar($isa) => $body,
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            $crate::isa::Token::Avx2($isa) => $body,
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            $crate::isa::Token::AvxVnni($isa) => $body,
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            $crate::isa::Token::Avx512($isa) => $body,
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            $crate::isa::Token::Neon($isa) => $body,
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            $crate::isa::Token::Dotprod($isa) => $body,
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", not(sme2)))]
            $crate::isa::Token::I8mm($isa) => $body,
            #[cfg(sme2)]
            $crate::isa::Token::I8mm($isa) | $crate::isa::Token::Sme2($isa, _) => $body,
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            $crate::isa::Token::Simd128($isa) => $body,
        }
    };
}

/// Evaluates `body` in a function that is compiled for the instruction set `isa`.
macro_rules! enter {
    ($isa:expr, $body:expr) => {
        $crate::isa::Isa::enter(
            $isa,
            #[inline(always)]
            move || $body,
        )
    };
}

/// [`with_isa`], then [`enter`].
macro_rules! dispatch {
    ($cpu:expr, |$isa:ident| $body:expr) => {
        $crate::isa::with_isa!($cpu, |$isa| $crate::isa::enter!($isa, $body))
    };
}

pub(crate) use {dispatch, enter, with_isa};

/// A [`Level`] that this CPU is known to have. Every kernel takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu(pub(crate) Token);

impl Cpu {
    /// The level that runs anywhere.
    pub const SCALAR: Self = Self(Token::Scalar(Scalar));

    /// The fastest level that [`Self::new`] finds.
    pub fn best() -> Self {
        Level::ALL.iter().rev().find_map(|&level| Self::new(level)).unwrap_or(Self::SCALAR)
    }

    /// `level`, if this CPU has it and this build has code for it.
    ///
    /// On ARM only an operating system can ask the CPU, so this finds the levels that the build's target
    /// features promise. [`Self::assume`] and [`Self::assume_sme2`] give the others.
    pub fn new(level: Level) -> Option<Self> {
        match level {
            Level::Scalar => Scalar::detect().map(Token::Scalar),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Avx2 => Avx2::detect().map(Token::Avx2),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::AvxVnni => Avx2::detect().map(Token::AvxVnni),
            #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
            Level::Avx512 => Avx512::detect().map(Token::Avx512),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Level::Neon => Neon::detect().map(Token::Neon),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Level::Dotprod => Dotprod::detect().map(Token::Dotprod),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Level::I8mm => I8mm::detect().map(Token::I8mm),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            Level::Simd128 => Simd128::detect().map(Token::Simd128),
            _ => None,
        }
        .map(Self)
    }

    /// As [`Self::new`], but takes the caller's word for the ARM levels that it cannot detect.
    ///
    /// ```
    /// # use quernel_core::{Cpu, Level};
    /// let mut cpu = Cpu::best();
    /// #[cfg(target_arch = "aarch64")]
    /// if std::arch::is_aarch64_feature_detected!("dotprod") {
    ///     // SAFETY: the operating system says so.
    ///     cpu = unsafe { Cpu::assume(Level::Dotprod) }.unwrap_or(cpu);
    /// }
    /// ```
    ///
    /// # Safety
    ///
    /// Every core that runs a kernel has `FEAT_DotProd` for [`Level::Dotprod`], and `FEAT_I8MM` as well for
    /// [`Level::I8mm`]. Any other level is checked, so [`Level::Sme2`] is never given.
    pub unsafe fn assume(level: Level) -> Option<Self> {
        match level {
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            // SAFETY: the caller vouches for the extension.
            Level::Dotprod => Some(Self(Token::Dotprod(unsafe { Dotprod::assume() }))),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            // SAFETY: the caller vouches for both extensions.
            Level::I8mm => Some(Self(Token::I8mm(unsafe { I8mm::assume() }))),
            _ => Self::new(level),
        }
    }

    /// [`Level::Sme2`], if this build has code for it: that is on 64-bit ARM under Linux, Android and macOS.
    ///
    /// # Safety
    ///
    /// Every core that runs a kernel has `FEAT_DotProd`, `FEAT_I8MM` and `FEAT_SME2`, and the operating system
    /// has enabled them.
    pub unsafe fn assume_sme2() -> Option<Self> {
        #[cfg(sme2)]
        // SAFETY: the caller vouches for the extensions.
        return Some(Self(unsafe { Token::Sme2(I8mm::assume(), Sme2::assume()) }));
        #[cfg(not(sme2))]
        None
    }

    /// The matrix unit, at the level that uses it.
    #[cfg(sme2)]
    pub(crate) fn matrix_unit(self) -> Option<Sme2> {
        if let Token::Sme2(_, unit) = self.0 { Some(unit) } else { None }
    }

    /// The level.
    pub fn level(self) -> Level {
        fn level_of<I: Isa>(_: I) -> Level {
            I::LEVEL
        }
        #[cfg(sme2)]
        if self.matrix_unit().is_some() {
            return Level::Sme2;
        }
        with_isa!(self, |isa| level_of(isa))
    }

    /// Reads `bytes` as fast as memory allows, as a yardstick for the kernels. Returns the wrapping sum of
    /// the words in their whole groups of 64.
    #[doc(hidden)]
    pub fn checksum(self, bytes: &[u8]) -> u32 {
        const AHEAD: usize = 4096;
        dispatch!(self, |isa| {
            let mut sums = [0u32; 16];
            for line in bytes.as_chunks::<64>().0 {
                isa.prefetch(line.as_ptr().wrapping_add(AHEAD));
                for (sum, word) in sums.iter_mut().zip(line.as_chunks().0) {
                    *sum = sum.wrapping_add(u32::from_le_bytes(*word));
                }
            }
            sums.into_iter().fold(0, u32::wrapping_add)
        })
    }

    pub(crate) fn lanes(self) -> usize {
        fn lanes_of<I: Isa>(_: I) -> usize {
            I::LANES
        }
        with_isa!(self, |isa| lanes_of(isa))
    }
}
