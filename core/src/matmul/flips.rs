//! Signed codes for many tokens, on an instruction set that multiplies only unsigned bytes by signed ones.
//!
//! ```text
//! code * activation = |code| * (code < 0 ? -activation : activation)
//! ```
//!
//! Negating competes with multiplying for the same execution units, while flipping bits can run on any. A flipped
//! activation is one less than its negative, so the sum falls short by the magnitudes of the negative codes. That is
//! the same for every token, so it is worked out once, and a block's sums start that much higher.

use bytemuck::Zeroable;

use super::PANELS;
use crate::SPAN;
use crate::format::unpack::HasScheme;
use crate::isa::{Codes, Ints, Isa, bytes};
use crate::unroll::{each, unroll};

/// The signs of an unpacked span.
pub(super) struct Flips<I: Isa> {
    /// All ones in each byte whose code is negative.
    pub(super) masks: [[I::I; PANELS]; SPAN / 4],
    /// Where each block's sums start.
    pub(super) starts: [[I::I; PANELS]; SPAN / 32],
}

/// Whether a scheme's codes are split into magnitudes and [`Flips`].
pub(super) const fn are_used<I: Isa, S: HasScheme>() -> bool {
    I::SCALES_AS_IT_WIDENS && S::SCHEME.run == 32 && matches!(S::SCHEME.codes, Codes::Signed)
}

impl<I: Isa> Flips<I> {
    pub(super) fn new() -> Self {
        Self { masks: Zeroable::zeroed(), starts: Zeroable::zeroed() }
    }

    /// Keeps the signs of a run of the span, and returns its magnitudes. A block's runs come in ascending order.
    #[inline(always)]
    pub(super) fn split<S: HasScheme, const W: usize>(
        &mut self,
        panel: usize,
        run: usize,
        codes: [Ints<I>; W],
        scale: I::I,
    ) -> [Ints<I>; W] {
        let isa = codes[0].0;
        let negative: [_; W] = each!(|w| (codes[w] >> 7) & bytes(1));
        let masks: [_; W] = each!(|w| [((negative[w] << 8) - negative[w]).1]);
        let magnitudes: [_; W] = each!(|w| [((codes[w] ^ Ints(isa, masks[w][0])) + negative[w]).1]);
        unroll!(W, |w| self.masks[run * W + w][panel] = masks[w][0]);

        let [[error]] = isa.dot_scaled::<S, W, 1, 1>(
            [[isa.splat(0)]],
            &magnitudes,
            Some(&masks),
            [&[[0; 4]; W]],
            &[scale],
        );
        let start = &mut self.starts[run / S::SCHEME.runs()][panel];
        *start = isa.sub(if run.is_multiple_of(S::SCHEME.runs()) { isa.splat(0) } else { *start }, error);
        each!(|w| Ints(isa, magnitudes[w][0]))
    }
}
