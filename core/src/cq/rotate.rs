//! The rotations: of activations on their way to a product, and back to weights for decoding.

use core::array::from_fn;

use bytemuck::cast;

use super::Matrix;
use super::codec::halves;
use crate::hadamard::{across_vectors, within_vector};
use crate::isa::{Cpu, Floats, Isa, Scalar, Vectors, dispatch};
use crate::math::{SUM_LANES, add_lanes};
use crate::{SPAN, f16_to_f32};

/// Multiplies whole groups of `values` by `before`, applies the Walsh-Hadamard transform to each, and
/// multiplies by `after`. Strides ascend on every instruction set, so all give the same bits.
pub(super) fn hadamard(cpu: Cpu, values: &mut [f32], group: usize, [before, after]: [&[f32; SPAN]; 2]) {
    dispatch!(cpu, |isa| transform(isa, values, group, before, after));
}

#[inline(always)]
fn transform<I: Isa>(isa: I, values: &mut [f32], group: usize, before: &[f32], after: &[f32]) {
    for (values, before) in values.chunks_exact_mut(I::LANES).zip(before.chunks_exact(I::LANES)) {
        within_vector(isa.load(values) * isa.load(before)).store(values);
    }
    across_vectors(isa, values, group);
    for (values, after) in values.chunks_exact_mut(I::LANES).zip(after.chunks_exact(I::LANES)) {
        (isa.load(values) * isa.load(after)).store(values);
    }
}

/// Sets each of `out` to `then` of itself and the f16 in its place.
#[inline(always)]
fn with_halves<I: Isa>(
    isa: I,
    out: &mut [f32],
    halves: &[u8],
    then: impl Fn(Floats<I>, Floats<I>) -> Floats<I>,
) {
    let whole = out.len() / I::LANES * I::LANES;
    for (out, halves) in out.chunks_exact_mut(I::LANES).zip(halves.chunks_exact(2 * I::LANES)) {
        then(isa.load(out), Floats(isa, isa.load_f16(halves))).store(out);
    }
    for (out, &half) in out[whole..].iter_mut().zip(halves[2 * whole..].as_chunks::<2>().0) {
        *out = then(isa.floats(*out), isa.floats(f16_to_f32(cast(half)))).to_array()[0];
    }
}

impl Matrix<'_> {
    /// The span of the rotated `row` that starts at `start`, in slot order and padded with zeros.
    pub(super) fn rotate_span(&self, row: &[f32], start: usize) -> [f32; SPAN] {
        let (codec, len, mut span) = (self.codec, SPAN.min(row.len() - start), [0.0; SPAN]);
        let (values, inverses) = (&mut span[..len], self.inverse_scales());
        if codec.shape.is_orthogonal {
            let matrix = self.rotation().chunks_exact(2 * row.len());
            for ((x, inverse), weights) in row.iter().zip(halves(inverses)).zip(matrix) {
                let (factor, weights, values) = (x * inverse, &weights[2 * start..], &mut *values);
                dispatch!(self.cpu, |isa| with_halves(
                    isa,
                    values,
                    weights,
                    #[inline(always)]
                    |sum, w| sum + w * factor
                ));
            }
            return from_fn(|slot| span[codec.index_in_slot(slot)]);
        }
        values.copy_from_slice(&row[start..][..len]);
        let (scaled, inverses) = (&mut *values, &inverses[2 * start..]);
        dispatch!(self.cpu, |isa| with_halves(
            isa,
            scaled,
            inverses,
            #[inline(always)]
            |x, inverse| x * inverse
        ));
        hadamard(self.cpu, values, codec.shape.group, [&codec.hadamard.before, &codec.hadamard.after]);
        match &codec.hadamard.gather {
            Some(sources) => from_fn(|slot| span[usize::from(sources[slot])]),
            None => span,
        }
    }

    /// Adds to `row` the weights, times their column scales, that the slots of the span at `start` stand for.
    pub(super) fn add_unrotated_span(&self, slots: &[f32; SPAN], start: usize, row: &mut [f32]) {
        let (codec, len, mut span) = (self.codec, SPAN.min(row.len() - start), [0.0; SPAN]);
        if codec.shape.is_orthogonal {
            (0..SPAN).for_each(|slot| span[codec.index_in_slot(slot)] = slots[slot]);
            span[len..].fill(0.0);
            let matrix = self.rotation().chunks_exact(2 * row.len());
            for (out, weights) in row.iter_mut().zip(matrix) {
                let (mut terms, weights) = (span, &weights[2 * start..]);
                let wanted = &mut terms[..len];
                dispatch!(self.cpu, |isa| with_halves(
                    isa,
                    wanted,
                    weights,
                    #[inline(always)]
                    |x, w| x * w
                ));
                let lanes = terms.as_chunks::<SUM_LANES>().0.iter();
                *out += add_lanes(
                    Scalar,
                    &lanes.fold([0.0; SUM_LANES], |sums, terms| from_fn(|k| sums[k] + terms[k])),
                );
            }
            return;
        }
        match &codec.hadamard.gather {
            Some(sources) => {
                sources.iter().zip(slots).for_each(|(&at, &value)| span[usize::from(at)] = value)
            }
            None => span = *slots,
        }
        hadamard(
            self.cpu,
            &mut span[..len],
            codec.shape.group,
            [&codec.hadamard.after, &codec.hadamard.before],
        );
        row[start..].iter_mut().zip(span).for_each(|(out, value)| *out += value);
    }
}
