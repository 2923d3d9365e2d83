//! The kernels of each format, behind one handle.

use core::fmt;

use super::layout::{self, Cut, FileOrder, Prepacked};
use super::{Layout, Product, floats, multiply_panels};
use crate::format::float::Widen;
use crate::format::unpack::Unpack;
use crate::format::{self, decode_blocks, with_formats};
use crate::isa::with_isa;
use crate::{Error, Level, Rounding, TensorType};

/// A tensor type with its kernels.
///
/// A program that names formats by their constants links in only those. [`Format::of`] links in all.
///
/// If `QUERNEL_FORMATS` is set at build time, as in `f32,q4_k,q6_k`, only those formats' kernels are compiled.
/// The constant of any other still decodes, but [`Matrix::new`](super::Matrix::new) refuses it.
#[derive(Clone, Copy)]
pub struct Format(pub(super) &'static Kernels);

pub(super) struct Kernels {
    pub(super) ty: TensorType,
    pub(super) rounding: Rounding,
    pub(super) decode: fn(&[u8], &mut [f32]) -> Result<(), Error>,
    pub(super) multiply: fn(Product<'_>) -> Level,
    /// Absent for floats, whose file order is already the best for their kernels.
    pub(super) interleaving: Option<Interleaving>,
}

pub(super) struct Interleaving {
    pub(super) cut: Cut,
    pub(super) decode_lane: fn(&[u8], usize, usize, &mut [f32]),
}

impl Kernels {
    const fn float<F: Widen>() -> Self {
        Self {
            ty: F::TYPE,
            rounding: F::ROUNDING,
            decode: decode_blocks::<F>,
            multiply: |product| with_isa!(product.matrix.cpu(), |isa| floats::multiply::<_, F>(isa, product)),
            interleaving: None,
        }
    }

    const fn quantized<F: Unpack>() -> Self {
        Self {
            ty: F::TYPE,
            rounding: Rounding::int8(F::SCHEME.width, F::SCHEME.stride),
            decode: decode_blocks::<F>,
            multiply: |product| {
                with_isa!(product.matrix.cpu(), |isa| match product.matrix.layout() {
                    Layout::FileOrder => multiply_panels::<_, FileOrder<_, F>>(isa, product),
                    Layout::Prepacked => multiply_panels::<_, Prepacked<_, F>>(isa, product),
                })
            },
            interleaving: Some(Interleaving { cut: Cut::of::<F>(), decode_lane: layout::decode_lane::<F> }),
        }
    }

    /// The same format, with no mention of its kernels to have them compiled.
    const fn left_out(self) -> Self {
        Self {
            multiply: |_| unreachable!("no matrix has a format that is left out"),
            interleaving: None,
            ..self
        }
    }
}

macro_rules! formats {
    ($($kind:ident $family:ident: $($name:ident),*;)*) => {
        impl Format {
            $($(
                #[doc = concat!("[`TensorType::", stringify!($name), "`].")]
                pub const $name: Self = {
                    static KERNELS: Kernels = {
                        let kernels = Kernels::$kind::<format::$family::$name>();
                        // No unit test multiplies, and they would have every kernel optimised a second time.
                        if cfg!(all($name, not(test))) { kernels } else { kernels.left_out() }
                    };
                    Self(&KERNELS)
                };
            )*)*

            /// Every format that this build has kernels for.
            pub const ALL: &[Self] = &[$($(#[cfg($name)] Self::$name,)*)*];

            /// Whether `QUERNEL_FORMATS` left out the kernels. Unlike a search of `ALL`, this links in none.
            #[inline]
            pub(super) fn is_left_out(self) -> bool {
                const LEFT_OUT: &[TensorType] = &[$($(#[cfg(not($name))] TensorType::$name,)*)*];
                LEFT_OUT.contains(&self.ty())
            }
        }
    };
}

with_formats!(formats);

impl Format {
    /// The format of a tensor type, if this build has kernels for it.
    pub fn of(ty: TensorType) -> Option<Self> {
        Self::ALL.iter().copied().find(|format| format.ty() == ty)
    }

    /// The tensor type.
    pub fn ty(self) -> TensorType {
        self.0.ty
    }

    /// Decodes whole blocks to the values that they stand for.
    ///
    /// # Errors
    ///
    /// If `out` is not a whole number of blocks, or `bytes` is not that number.
    pub fn decode(self, bytes: &[u8], out: &mut [f32]) -> Result<(), Error> {
        (self.0.decode)(bytes, out)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ty().fmt(f)
    }
}
