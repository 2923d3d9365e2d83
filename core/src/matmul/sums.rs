//! The arithmetic of the numeric contract, for a tile of rows and tokens.

use core::marker::PhantomData;

use crate::activation::Record;
use crate::format::unpack::HasScheme;
use crate::isa::{Codes, Floats, Ints, Isa, Vectors};
use crate::unroll::{each, unroll};

/// A float for each of `T` tokens and each lane of `R` vectors.
pub(super) type Tile<I, const R: usize, const T: usize> = [[Floats<I>; R]; T];

/// How the runs of a scheme are scaled on an instruction set.
pub(super) struct Scaling<I, S>(PhantomData<(I, S)>);

impl<I: Isa, S: HasScheme> Scaling<I, S> {
    /// What a code exceeds its weight by.
    const ZERO: i32 = match S::SCHEME.codes {
        Codes::Unsigned { zero, .. } => zero as i32,
        Codes::Signed => I::BIAS as i32,
    };
    /// Whether [`Isa::dot_scaled`] applies the scales.
    const IS_FUSED: bool = I::SCALES_AS_IT_WIDENS && S::SCHEME.scaled;
    /// Whether the zero point is taken off once a block. It then acts as a minimum of `ZERO` times each run's scale.
    pub(super) const DEFERS_ZERO: bool = {
        assert!(!(S::SCHEME.mins && Self::ZERO != 0));
        Self::IS_FUSED && Self::ZERO != 0
    };
    /// The pairs of runs that [`BlockSums::add_mins`] has to be called for.
    pub(super) const MIN_PAIRS: usize =
        if S::SCHEME.scaled && S::SCHEME.mins || Self::DEFERS_ZERO { S::SCHEME.runs() / 2 } else { 0 };

    /// A run's scale, as [`BlockSums::add_run`] takes it.
    #[inline(always)]
    pub(super) fn arrange(scale: Ints<I>) -> I::I {
        if const { Self::IS_FUSED } { scale.0.repeat_low_halves(scale.1) } else { scale.1 }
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
    products: [[I::I; R]; T],
    mins: [[I::I; R]; T],
    scheme: PhantomData<S>,
}

impl<I: Isa, S: HasScheme, const R: usize, const T: usize> BlockSums<I, S, R, T> {
    #[inline(always)]
    pub(super) fn new(isa: I) -> Self {
        let zeros = each!(|_| each!(|_| isa.splat(0)));
        Self { isa, products: zeros, mins: zeros, scheme: PhantomData }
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
            self.products = isa.dot_scaled::<S, W, R, T>(self.products, codes, activations, scales);
            return;
        }
        // The sum starts at what the codes' zero point is about to add too much.
        let starts =
            each!(|t| each!(|_| isa.splat(-Scaling::<I, S>::ZERO * Self::run_sum(&records[t], run))));
        let dots = isa.dot::<S, W, R, T>(starts, codes, activations);
        unroll!(T, |t| unroll!(R, |r| {
            let dot = if S::SCHEME.scaled { isa.mul(dots[t][r], scales[r]) } else { dots[t][r] };
            self.products[t][r] = isa.add(self.products[t][r], dot);
        }));
    }

    /// Adds the minimums of runs `2 * index` and `2 * index + 1`, which are the halves of each lane.
    #[inline(always)]
    pub(super) fn add_mins(&mut self, inputs: Inputs<'_, T>, index: usize, pairs: &[I::I; R]) {
        unroll!(T, |t| {
            let sums = bytemuck::cast(Self::run_sums(&inputs.records[t]).as_chunks::<2>().0[index]);
            self.mins[t] = each!(|r| self.isa.dot_pair(self.mins[t][r], pairs[r], sums));
        });
    }

    /// Scales the block, and adds it to `totals`.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        Inputs { records, block }: Inputs<'_, T>,
        scales: &[I::F; R],
        min_scales: &[I::F; R],
        totals: &mut Tile<I, R, T>,
    ) {
        let (isa, scheme) = (self.isa, S::SCHEME);
        unroll!(T, |t| {
            let activation_scale = f32::from_le_bytes(records[t].scales[block * scheme.width / 32]);
            unroll!(R, |r| {
                let (mut products, mins) = (Ints(isa, self.products[t][r]), Ints(isa, self.mins[t][r]));
                if const { Scaling::<I, S>::DEFERS_ZERO } {
                    products = products - mins * Scaling::<I, S>::ZERO;
                }
                let mut value = products.to_floats() * Floats(isa, scales[r]);
                if scheme.mins {
                    let mins = if scheme.scaled { mins } else { isa.ints(Self::run_sum(&records[t], block)) };
                    value = value - mins.to_floats() * Floats(isa, min_scales[r]);
                }
                totals[t][r] = totals[t][r] + value * activation_scale;
            });
        });
    }
}
