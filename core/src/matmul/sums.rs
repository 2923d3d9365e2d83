//! The arithmetic of the numeric contract, for a tile of rows and tokens.

use core::marker::PhantomData;
use core::mem::offset_of;

use crate::activation::Record;
use crate::format::unpack::HasScheme;
use crate::isa::{Codes, Floats, Ints, Isa, Vectors, read};
use crate::unroll::{each, unroll};

/// A 1 in both halves of a word.
const ONES: i32 = 0x0001_0001;

/// How the runs of a scheme are scaled on an instruction set.
pub(super) struct Scaling<I, S>(PhantomData<(I, S)>);

impl<I: Isa, S: HasScheme> Scaling<I, S> {
    /// What a code exceeds its weight by.
    const ZERO: i32 = match S::SCHEME.codes {
        Codes::Unsigned { zero, .. } => zero as i32,
        Codes::Signed => I::BIAS as i32,
    };
    /// Whether [`Isa::dot_scaled`] applies the scales.
    const IS_FUSED: bool = I::SCALES_AS_IT_WIDENS && S::SCHEME.scaled && !S::SCHEME.float_scales;
    /// Whether the zero point is taken off once a block. It then acts as a minimum of `ZERO` times each run's scale.
    pub(super) const DEFERS_ZERO: bool = {
        assert!(!(S::SCHEME.mins && Self::ZERO != 0));
        Self::IS_FUSED && Self::ZERO != 0
    };
    /// The pairs of runs whose minimums [`BlockSums::finish`] reads.
    pub(super) const MIN_PAIRS: usize =
        if S::SCHEME.scaled && S::SCHEME.mins || Self::DEFERS_ZERO { S::SCHEME.runs() / 2 } else { 0 };

    /// A run's scale, as [`BlockSums::add_run`] takes it.
    #[inline(always)]
    pub(super) fn arrange(scale: Ints<I>) -> I::I {
        match (I::SCALES_AS_IT_WIDENS && !S::SCHEME.float_scales, S::SCHEME.scaled) {
            (true, true) => scale.0.repeat_low_halves(scale.1),
            (true, false) => scale.0.splat(ONES),
            (false, _) => scale.1,
        }
    }

    /// The minimums that stand for the zero points of two runs, from their arranged scales.
    #[inline(always)]
    pub(super) fn zero_pair(isa: I, even: I::I, odd: I::I) -> I::I {
        ((Ints(isa, even) & 0xffff) | (Ints(isa, odd) & !0xffff)).1
    }
}

/// One block of the activations of `T` tokens.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a, const T: usize> {
    pub(super) records: &'a [Record; T],
    /// Which block of the records' span it is.
    pub(super) block: usize,
}

/// The exact integer sums within one block, for `R` vectors of rows and `T` tokens.
#[derive(Clone, Copy)]
pub(super) struct BlockSums<I: Isa, S, const R: usize, const T: usize> {
    isa: I,
    /// The bits of floats, if the runs have float scales.
    products: [[I::I; R]; T],
    scheme: PhantomData<S>,
}

impl<I: Isa, S: HasScheme, const R: usize, const T: usize> BlockSums<I, S, R, T> {
    #[inline(always)]
    pub(super) fn new(isa: I) -> Self {
        Self::starting_at(isa, [isa.splat(0); R])
    }

    #[inline(always)]
    pub(super) fn starting_at(isa: I, starts: [I::I; R]) -> Self {
        Self { isa, products: each!(|_| starts), scheme: PhantomData }
    }

    /// The sums of a token's activations over each run of the span.
    #[inline(always)]
    fn run_sums(record: &Record) -> &[[u8; 2]] {
        if S::SCHEME.run == 16 { &record.sums_of_16 } else { &record.sums_of_32 }
    }

    #[inline(always)]
    fn run_sum(record: &Record, run: usize) -> i32 {
        i16::from_le_bytes(Self::run_sums(record)[run]).into()
    }

    /// Where a run's sum starts: at what the codes' zero point is about to add too much.
    #[inline(always)]
    fn excess(&self, record: &Record, run: usize) -> I::I {
        let (isa, zero) = (self.isa, Scaling::<I, S>::ZERO);
        if const { I::SCALES_AS_IT_WIDENS && Scaling::<I, S>::ZERO != 0 && S::SCHEME.run == 32 } {
            // One instruction on the sums of both halves, where a scalar would have to be moved to a vector.
            let halves = bytemuck::cast(record.sums_of_16.as_chunks::<2>().0[run]);
            return isa.dot_pair(isa.splat(0), isa.splat((-zero & 0xffff).wrapping_mul(ONES)), halves);
        }
        if const { I::SCALES_AS_IT_WIDENS && S::SCHEME.float_scales } {
            // Likewise, on the word that has the run's sum as its high half.
            let word = read(&bytemuck::bytes_of(record)[offset_of!(Record, sums_of_16) - 2 + 2 * run..]);
            return isa.dot_pair(isa.splat(0), isa.splat(-zero << 16), word);
        }
        isa.splat(-zero * Self::run_sum(record, run))
    }

    /// Adds run `index` of the block.
    #[inline(always)]
    pub(super) fn add_run<const W: usize>(
        &mut self,
        Inputs { records, block }: Inputs<'_, T>,
        index: usize,
        codes: &[[I::I; R]; W],
        scales: &[I::I; R],
    ) {
        let (isa, run) = (self.isa, block * S::SCHEME.runs() + index);
        let activations = each!(|t| &records[t].codes.as_chunks().0[run]);
        if const { Scaling::<I, S>::IS_FUSED } {
            self.products = isa.dot_scaled::<S, W, R, T>(self.products, codes, None, activations, scales);
            return;
        }
        let starts = each!(|t| [self.excess(&records[t], run); R]);
        let dots = isa.dot::<S, W, R, T>(starts, codes, activations);
        if const { S::SCHEME.float_scales } {
            return unroll!(T, |t| unroll!(R, |r| {
                let (sum, scale) =
                    (Ints(isa, self.products[t][r]).as_floats(), Ints(isa, scales[r]).as_floats());
                self.products[t][r] =
                    sum.add_exact_product(Ints(isa, dots[t][r]).to_floats(), scale).bits().1;
            }));
        }
        unroll!(T, |t| unroll!(R, |r| {
            let dot = if S::SCHEME.scaled { isa.mul(dots[t][r], scales[r]) } else { dots[t][r] };
            self.products[t][r] = isa.add(self.products[t][r], dot);
        }));
    }

    /// As [`Self::add_run`], for codes that were split into magnitudes and [flips](super::flips).
    #[inline(always)]
    pub(super) fn add_flipped_run<const W: usize>(
        &mut self,
        Inputs { records, block }: Inputs<'_, T>,
        index: usize,
        [magnitudes, flips]: [&[[I::I; R]; W]; 2],
        scales: &[I::I; R],
    ) {
        let activations = each!(|t| &records[t].codes.as_chunks().0[block * S::SCHEME.runs() + index]);
        let scales = if S::SCHEME.scaled { *scales } else { [self.isa.splat(ONES); R] };
        self.products =
            self.isa.dot_scaled::<S, W, R, T>(self.products, magnitudes, Some(flips), activations, &scales);
    }

    /// One token's sum of the minimums. Each lane of a pair has those of two runs in its halves.
    #[inline(always)]
    fn mins(&self, record: &Record, pairs: &[[I::I; R]; 8]) -> [I::I; R] {
        let mut mins = [self.isa.splat(0); R];
        unroll!(8, |pair| if pair < Scaling::<I, S>::MIN_PAIRS {
            let sums = bytemuck::cast(Self::run_sums(record).as_chunks::<2>().0[pair]);
            mins = each!(|r| self.isa.dot_pair(mins[r], pairs[pair][r], sums));
        });
        mins
    }

    /// What the block adds to the totals of token `t`.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        Inputs { records, block }: Inputs<'_, T>,
        t: usize,
        min_pairs: &[[I::I; R]; 8],
        scales: &[I::F; R],
        min_scales: &[I::F; R],
    ) -> [Floats<I>; R] {
        let (isa, scheme, mins) = (self.isa, S::SCHEME, self.mins(&records[t], min_pairs));
        let activation_scale = f32::from_le_bytes(records[t].scales[block * scheme.width / 32]);
        each!(|r| {
            let (mut products, mins) = (Ints(isa, self.products[t][r]), Ints(isa, mins[r]));
            if const { Scaling::<I, S>::DEFERS_ZERO } {
                products = products - mins * Scaling::<I, S>::ZERO;
            }
            let sum =
                if const { S::SCHEME.float_scales } { products.as_floats() } else { products.to_floats() };
            let mut value = sum * Floats(isa, scales[r]);
            if scheme.mins {
                let mins = if scheme.scaled { mins } else { isa.ints(Self::run_sum(&records[t], block)) };
                value = value - mins.to_floats() * Floats(isa, min_scales[r]);
            }
            value * activation_scale
        })
    }
}
