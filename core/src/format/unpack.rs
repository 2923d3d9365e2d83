//! What a format defines to get vector kernels: how the words of a block become codes and scales.

use super::Block;
use crate::isa::{Codes, Floats, HasCodes, Ints, Isa, Quad};
use crate::unroll::each;

/// The arithmetic of a block. Each weight is
///
/// ```text
/// scale * run scale * (code - zero) - min scale * run minimum
/// ```
///
/// where the block's two scales are floats and the rest are small integers, but see [`Self::float_scales`].
#[derive(Clone, Copy)]
pub(crate) struct Scheme {
    /// Weights in a block: a power of two from 32 to 256.
    pub(crate) width: usize,
    /// Weights in a run: 16 or 32.
    pub(crate) run: usize,
    pub(crate) codes: Codes,
    /// Whether runs have scales and minimums of their own. If not, both are 1.
    pub(crate) scaled: bool,
    /// Whether the runs' scales are the bits of floats, so short that their products with the runs' sums are exact.
    /// Those products are added as floats, so the runs have to come in ascending order.
    pub(crate) float_scales: bool,
    /// Whether there are minimums.
    pub(crate) mins: bool,
    /// How many columns apart the four codes of a word are: 1, 4 or 8. Word `w` of every `stride` words starts at
    /// column `w` of theirs. Activations are stored in the same order.
    pub(crate) stride: usize,
}

impl Scheme {
    /// Blocks of `width` weights with one scale.
    pub(crate) const fn plain(width: usize, codes: Codes) -> Self {
        Self { width, run: 32, codes, scaled: false, float_scales: false, mins: false, stride: 1 }
    }

    /// Blocks of 256 weights, with a scale for each `run` of them.
    pub(crate) const fn scaled(run: usize, codes: Codes) -> Self {
        Self { run, scaled: true, ..Self::plain(256, codes) }
    }

    /// Blocks of `width` weights, with a float scale for each 16 of them.
    pub(crate) const fn float_scaled(width: usize, codes: Codes) -> Self {
        Self { width, float_scales: true, ..Self::scaled(16, codes) }
    }

    pub(crate) const fn with_stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    pub(crate) const fn with_mins(self) -> Self {
        Self { mins: true, ..self }
    }

    /// Runs in a block.
    pub(crate) const fn runs(self) -> usize {
        self.width / self.run
    }
}

/// Names a [`Scheme`] at compile time.
pub(crate) trait HasScheme: Copy {
    const SCHEME: Scheme;
}

impl<S: HasScheme> HasCodes for S {
    const CODES: Codes = S::SCHEME.codes;
}

/// A block format with vector kernels.
pub(crate) trait Unpack: Block {
    const SCHEME: Scheme;
    /// Bytes before the block's first whole word. They, or else the odd bytes at its end, are its edge.
    const LEAD: usize = 0;

    /// Gives `to` every run of the block, then its minimums if it has them, then its scales.
    fn unpack<I: Isa>(block: impl Words<I>, to: &mut impl Sink<I>);
}

impl<F: Unpack> HasScheme for F {
    const SCHEME: Scheme = <F as Unpack>::SCHEME;
}

/// One block from each of several rows, with a row to each lane. This hides the layout from a format.
pub(crate) trait Words<I: Isa>: Copy {
    /// The four bytes at `offset`, which is a whole number of words past [`Unpack::LEAD`].
    fn word(self, offset: usize) -> Ints<I>;

    /// The one or two bytes that belong to no word, zero-extended.
    fn edge(self) -> Ints<I>;

    /// The four words from `offset`.
    #[inline(always)]
    fn quad(self, offset: usize) -> Quad<I> {
        Quad(each!(|k| self.word(offset + 4 * k)))
    }

    /// The eight words from `offset`.
    #[inline(always)]
    fn quads(self, offset: usize) -> [Quad<I>; 2] {
        [self.quad(offset), self.quad(offset + 16)]
    }
}

/// Receives an unpacked block, to multiply it at once or to keep it for many tokens.
pub(crate) trait Sink<I: Isa> {
    /// The codes of run `index`, four to a word, and its scale.
    fn run<const W: usize>(&mut self, index: usize, codes: [Ints<I>; W], scale: Ints<I>);

    /// The minimums of runs `2 * index` and `2 * index + 1`.
    fn mins(&mut self, index: usize, even: Ints<I>, odd: Ints<I>);

    /// Ends a block that has minimums.
    fn finish_with_mins(&mut self, scale: Floats<I>, min_scale: Floats<I>);

    /// Ends a block that has none.
    #[inline(always)]
    fn finish(&mut self, scale: Floats<I>) {
        self.finish_with_mins(scale, scale);
    }

    /// A scaled run of 16.
    #[inline(always)]
    fn run_of_16(&mut self, index: usize, codes: Quad<I>, scale: Ints<I>) {
        self.run(index, codes.0, scale);
    }

    /// A scaled run of 32.
    #[inline(always)]
    fn run_of_32(&mut self, index: usize, codes: [Quad<I>; 2], scale: Ints<I>) {
        self.run::<8>(index, each!(|k| codes[k / 4].0[k % 4]), scale);
    }

    /// A run of 32 with no scale of its own.
    #[inline(always)]
    fn plain_run(&mut self, index: usize, codes: [Quad<I>; 2]) {
        self.run_of_32(index, codes, codes[0].0[0]);
    }
}

/// A table of signed levels, each plus `bias`.
pub(crate) const fn biased(levels: [i8; 16], bias: u8) -> [u8; 16] {
    let mut table = [0; 16];
    let mut index = 0;
    while index < 16 {
        table[index] = (levels[index] as u8).wrapping_add(bias);
        index += 1;
    }
    table
}
