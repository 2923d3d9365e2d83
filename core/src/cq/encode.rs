//! Writing CQ tensors, in the layout that the kernels read.

use super::block::{LANES, block_bytes, index_in_slot, write_row};
use super::codec::Hadamard;
use super::header::{Layout, Shape};
use super::rotate::hadamard;
use super::{FileError, Header};
use crate::isa::{Cpu, Floats, Isa, Vectors, dispatch};
use crate::math::{ROUNDER, SUM_LANES, Sum};
use crate::{Error, SPAN, f16_to_f32, f32_to_f16};

/// For each bit width, the positive half of the Lloyd-Max codebook in int8, and how many standard
/// deviations its last entry stands for.
const CODEBOOKS: [(&[u8], f32); 4] = [
    (&[127], 0.80),
    (&[38, 127], 1.51),
    (&[15, 45, 80, 127], 2.13),
    (&[6, 18, 31, 44, 59, 76, 97, 127], 2.69),
];

/// The codebook is stored in this unit, which is exact in f16 and keeps norms near a group's length.
const UNIT: f32 = 1.0 / 512.0;

/// The scales that are tried for each group, as multiples of what suits a Gaussian.
const TRIALS: [f32; 9] = [1.0, 0.96, 1.04, 0.92, 1.08, 0.88, 1.12, 0.84, 1.17];

/// Larger groups save a little space, but fit their norms less well.
const LARGEST_GROUP: usize = 128;

/// The signs L: the first bits of pi's fraction.
const SIGNS: u128 = 0x243f_6a88_85a3_08d3_1319_8a2e_0370_7344;

/// Encodes a matrix: a preamble, and then its rows in panels of [`Encoder::ROWS`].
///
/// Every instruction set writes the same bytes. Matrices with equal scales can share their rotated input.
#[derive(Clone)]
pub struct Encoder<'a> {
    cpu: Cpu,
    shape: Shape,
    scales: &'a [f32],
    hadamard: Hadamard,
}

impl<'a> Encoder<'a> {
    /// The rows of a panel.
    pub const ROWS: usize = LANES;

    /// `scales` has one entry for each column: the larger it is, the more exactly that column is kept.
    ///
    /// # Errors
    ///
    /// If `bits` is not from 1 to 4, there are no rows, the columns are not a multiple of 32, or a scale is
    /// not from 1/1024 to 1024.
    pub fn new(cpu: Cpu, rows: usize, bits: u8, scales: &'a [f32]) -> Result<Self, FileError> {
        let (columns, bits) = (scales.len(), bits.into());
        let group = 1 << columns.trailing_zeros().min(LARGEST_GROUP.ilog2());
        let shape =
            Shape { rows, columns, bits, group, is_orthogonal: false, layout: Layout::Panels }.check()?;
        if let Some(index) = scales.iter().position(|scale| !(1.0 / 1024.0..=1024.0).contains(scale)) {
            return Err(FileError::Entry { table: "column scales", index, rule: "from 1/1024 to 1024" });
        }
        let sign = |i| if i < group && SIGNS >> i & 1 == 1 { -1.0 } else { 1.0 };
        Ok(Self { cpu, shape, scales, hadamard: Hadamard::new(group, sign, |slot| slot) })
    }

    /// The bytes before the first panel.
    pub fn preamble_bytes(&self) -> usize {
        Header::of_panels(&self.shape).1[1]
    }

    /// The bytes of a panel. The last takes as many, whatever rows it lacks.
    pub fn panel_bytes(&self) -> usize {
        self.shape.panel_bytes()
    }

    /// The bytes of the preamble and all the panels.
    pub fn file_bytes(&self) -> usize {
        self.preamble_bytes() + self.shape.data_bytes()
    }

    /// Writes the header, the codebook, the scales and the rotation.
    ///
    /// # Errors
    ///
    /// If `out` is not [`Self::preamble_bytes`] long.
    pub fn write_preamble(&self, out: &mut [u8]) -> Result<(), Error> {
        let (header, [metadata, data]) = Header::of_panels(&self.shape);
        Error::check_length("the output", data, out.len())?;
        out.fill(0);
        out[..header.len()].copy_from_slice(&header);
        let Shape { bits, group, .. } = self.shape;
        let (floats, rotation) = out[metadata..].split_at_mut(self.shape.offsets()[3]);
        let half = CODEBOOKS[bits - 1].0.iter().map(|&level| f32::from(level) * UNIT);
        let codebook = half.clone().rev().map(|entry| -entry).chain(half);
        let values = codebook.chain(self.scales.iter().copied()).chain(self.scales.iter().map(|s| 1.0 / s));
        floats
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(values)
            .for_each(|(out, x)| *out = f32_to_f16(x).to_le_bytes());

        let (signs, permutation) = rotation.split_at_mut(2 * group);
        signs.fill(1);
        signs[..group].iter_mut().zip(self.hadamard.before).for_each(|(out, sign)| *out = sign as i8 as u8);
        // This permutation undoes the order of unpacking, so that a product has nothing to gather.
        for slot in 0..group {
            permutation.as_chunks_mut().0[index_in_slot(bits, slot)] = (slot as u32).to_le_bytes();
        }
        Ok(())
    }

    /// Encodes the matrix's row number `row` into the `panel` that holds it, which should start as zeros.
    ///
    /// # Errors
    ///
    /// If there is no such row, a slice has the wrong length, or a value is not finite or too large for an f16
    /// norm. In the last two cases part of the row has been written.
    pub fn encode_row(&self, row: usize, values: &[f32], panel: &mut [u8]) -> Result<(), Error> {
        let Shape { bits, group, rows, columns, .. } = self.shape;
        Error::check_rows(&(row..row.wrapping_add(1)), rows)?;
        Error::check_length("the row", columns, values.len())?;
        Error::check_length("the panel", self.panel_bytes(), panel.len())?;
        let (mut rotated, mut indices) = ([0.0; SPAN], [0; SPAN]);
        let blocks = panel.chunks_exact_mut(block_bytes(bits, group));
        for ((values, scales), block) in values.chunks(group).zip(self.scales.chunks(group)).zip(blocks) {
            let (rotated, indices) = (&mut rotated[..group], &mut indices[..group]);
            rotated.iter_mut().zip(values.iter().zip(scales)).for_each(|(out, (x, scale))| *out = x * scale);
            hadamard(self.cpu, rotated, group, [&self.hadamard.before, &self.hadamard.after]);
            let out = &mut *indices;
            let norm =
                f32_to_f16(dispatch!(self.cpu, |isa| choose(isa, CODEBOOKS[bits - 1], rotated, out)) / UNIT);
            if !f16_to_f32(norm).is_finite() {
                return Err(Error::Invalid("a weight is not finite, or too large for CQ"));
            }
            write_row(bits, row % LANES, norm, indices, block);
        }
        Ok(())
    }
}

/// Writes the indices of the trial that leaves the least error, and returns their least-squares scale.
#[inline(always)]
fn choose<I: Isa>(isa: I, (levels, deviations): (&[u8], f32), values: &[f32], indices: &mut [u8]) -> f32 {
    let [energy, _] = sums(
        isa,
        values,
        #[inline(always)]
        |x| x,
    );
    let usual = libm::sqrtf(energy / values.len() as f32) * deviations / 127.0;
    let (mut best_step, mut best_gain, mut best_scale) = (usual, 0.0, usual);
    for step in TRIALS.map(|trial| trial * usual) {
        let [along, length] = sums(
            isa,
            values,
            #[inline(always)]
            |x| nearest(x, levels, step).1,
        );
        let scale = along / length;
        if along * scale > best_gain {
            (best_step, best_gain, best_scale) = (step, along * scale, scale);
        }
    }
    for (values, indices) in values.chunks_exact(I::LANES).zip(indices.chunks_exact_mut(I::LANES)) {
        let x = isa.load(values);
        let rank = nearest(x.abs(), levels, best_step).0;
        let index = (rank * 2.0 + 1.0).zero_if_below(x, 0.0) - rank + (levels.len() - 1) as f32;
        isa.store_bytes((index + ROUNDER).bits().1, indices);
    }
    best_scale
}

/// The rank and the value of the level that, times `step`, is nearest to each magnitude.
#[inline(always)]
fn nearest<I: Isa>(magnitudes: Floats<I>, levels: &[u8], step: f32) -> (Floats<I>, Floats<I>) {
    let isa = magnitudes.0;
    let (mut rank, mut level) = (isa.floats(0.0), isa.floats(levels[0].into()));
    for pair in levels.windows(2) {
        let (low, high) = (f32::from(pair[0]), f32::from(pair[1]));
        let midpoint = (low + high) / 2.0 * step;
        rank = rank + isa.floats(1.0).zero_if_below(magnitudes, midpoint);
        level = level + isa.floats(high - low).zero_if_below(magnitudes, midpoint);
    }
    (rank, level)
}

/// With `y = map(|x|)`, the sums of `|x| * y` and of `y * y`.
#[inline(always)]
fn sums<I: Isa>(isa: I, values: &[f32], map: impl Fn(Floats<I>) -> Floats<I>) -> [f32; 2] {
    let (mut along, mut length) = (Sum::new(isa), Sum::new(isa));
    for values in values.as_chunks::<SUM_LANES>().0 {
        for vector in 0..Sum::<I>::VECTORS {
            let x = isa.load(&values[vector * I::LANES..]).abs();
            let y = map(x);
            along.add(vector, x * y);
            length.add(vector, y * y);
        }
    }
    [along.total(), length.total()]
}
