//! The arithmetic of the numeric contract, for a tile of rows and tokens.

use core::marker::PhantomData;

use crate::activation::Record;
use crate::format::unpack::HasScheme;
use crate::isa::{Codes, Floats, Ints, Isa, Vectors};
use crate::unroll::{each, unroll};

/// A float for each of `T` tokens and each lane of `R` vectors.
pub(super) type Tile<I, const R: usize, const T: usize> = [[Floats<I>; R]; T];

/// The exact integer sums within one block, for `R` vectors of rows and `T` tokens.
pub(super) struct BlockSums<'a, I: Isa, S, const R: usize, const T: usize> {
    isa: I,
    records: &'a [Record; T],
    /// Which block of the records' span this is.
    block: usize,
    products: [[Ints<I>; R]; T],
    mins: [[Ints<I>; R]; T],
    scheme: PhantomData<S>,
}

impl<'a, I: Isa, S: HasScheme, const R: usize, const T: usize> BlockSums<'a, I, S, R, T> {
    #[inline(always)]
    pub(super) fn new(isa: I, records: &'a [Record; T], block: usize) -> Self {
        let zeros = each!(|_| each!(|_| isa.ints(0)));
        Self { isa, records, block, products: zeros, mins: zeros, scheme: PhantomData }
    }

    /// The sums of a token's activations over each run of the span.
    #[inline(always)]
    fn run_sums(&self, token: usize) -> &'a [[u8; 2]] {
        let record = &self.records[token];
        if S::SCHEME.run == 16 { &record.sums_of_16 } else { &record.sums_of_32 }
    }

    #[inline(always)]
    fn run_sum(&self, token: usize, run: usize) -> i32 {
        i16::from_le_bytes(self.run_sums(token)[run]).into()
    }

    #[inline(always)]
    pub(super) fn run_in_span(&self, index: usize) -> usize {
        self.block * S::SCHEME.runs() + index
    }

    /// Adds run `index` of the block.
    #[inline(always)]
    pub(super) fn add_run<const W: usize>(
        &mut self,
        index: usize,
        codes: &[[I::I; R]; W],
        scales: &[I::I; R],
    ) {
        let isa = self.isa;
        let run = self.run_in_span(index);
        let zero = match S::SCHEME.codes {
            Codes::Unsigned { zero, .. } => i32::from(zero),
            Codes::Signed => i32::from(I::BIAS),
        };
        // The sum starts at what the codes' zero point is about to add too much.
        let starts = each!(|t| each!(|_| isa.splat(-zero * self.run_sum(t, run))));
        let activations = each!(|t| &self.records[t].codes.as_chunks().0[run]);
        let dots = isa.dot::<S, W, R, T>(starts, codes, activations);
        unroll!(T, |t| unroll!(R, |r| {
            let dot = Ints(isa, dots[t][r]);
            self.products[t][r] =
                self.products[t][r] + if S::SCHEME.scaled { dot * Ints(isa, scales[r]) } else { dot };
        }));
    }

    /// Adds the minimums of runs `2 * index` and `2 * index + 1`, which are the halves of each lane.
    #[inline(always)]
    pub(super) fn add_mins(&mut self, index: usize, pairs: &[I::I; R]) {
        let isa = self.isa;
        unroll!(T, |t| {
            let sums = bytemuck::cast(self.run_sums(t).as_chunks::<2>().0[index]);
            self.mins[t] = each!(|r| Ints(isa, isa.dot_pair(self.mins[t][r].1, pairs[r], sums)));
        });
    }

    /// Scales the block, and adds it to `totals`.
    #[inline(always)]
    pub(super) fn finish(&self, scales: &[I::F; R], min_scales: &[I::F; R], totals: &mut Tile<I, R, T>) {
        let (isa, scheme) = (self.isa, S::SCHEME);
        unroll!(T, |t| {
            let activation_scale = f32::from_le_bytes(self.records[t].scales[self.block * scheme.width / 32]);
            unroll!(R, |r| {
                let mut value = self.products[t][r].to_floats() * Floats(isa, scales[r]);
                if scheme.mins {
                    let mins =
                        if scheme.scaled { self.mins[t][r] } else { isa.ints(self.run_sum(t, self.block)) };
                    value = value - mins.to_floats() * Floats(isa, min_scales[r]);
                }
                totals[t][r] = totals[t][r] + value * activation_scale;
            });
        });
    }
}
