//! The q8 cache: each key and value is rotated, and rounded to bytes with one scale of its own.
//!
//! Codes lie in pairs, so that one instruction multiplies two by 16-bit numbers and adds them exactly:
//!
//! ```text
//! keys      [dimension / 2][slot][dimension % 2]     i8
//! scales    [key, value][slot]                       f32
//! values    [slot / 2][dimension][slot % 2]          i8
//! ```
//!
//! The rotation spreads a head's few large values over all of its codes. Queries get the same one, which
//! leaves the scores as they were, and a result is rotated back.

use core::ops::Range;

use bytemuck::cast_slice_mut;

use super::{Attention, PIECE};
use crate::hadamard;
use crate::isa::{Floats, Ints, Isa, MAX_LANES, Vectors, write};
use crate::math::ROUNDER;
use crate::ops::map;
use crate::unroll::{each, unroll};

pub(super) const SCALE_BYTES: usize = 2 * PIECE * size_of::<f32>();

/// The most values that are rotated together, and so that have to be on the stack.
const LARGEST_GROUP: usize = 256;

/// Values whose largest magnitude is below this become zero, since the largest code over it could overflow.
const NEGLIGIBLE: f32 = 1e-30;

/// The values of a head that are rotated together.
fn group(head_size: usize) -> usize {
    (1 << head_size.trailing_zeros()).min(LARGEST_GROUP)
}

/// How some values are rounded to codes.
#[derive(Clone, Copy)]
struct Step {
    /// What a code of 1 stands for. It is NaN if a value is not finite.
    scale: f32,
    inverse: f32,
}

impl Step {
    /// `largest` has the bits of the largest magnitude. As integers, NaN is above infinity on every CPU.
    #[inline(always)]
    fn new(largest: i32, largest_code: i16) -> Self {
        match (f32::from_bits(largest as u32), f32::from(largest_code)) {
            (..NEGLIGIBLE, _) => Self { scale: 0.0, inverse: 0.0 },
            (largest @ ..f32::INFINITY, code) => Self { scale: largest / code, inverse: code / largest },
            _ => Self { scale: f32::NAN, inverse: 0.0 },
        }
    }

    /// The codes, which for a value that is not finite may be anything.
    #[inline(always)]
    fn unmasked_codes<I: Isa>(self, values: Floats<I>) -> Ints<I> {
        (values * self.inverse + ROUNDER).bits() - ROUNDER.to_bits() as i32
    }

    /// The mask keeps the payload of a NaN, which differs among CPUs, out of the cache.
    #[inline(always)]
    fn codes<I: Isa>(self, values: Floats<I>) -> Ints<I> {
        self.unmasked_codes(values) & -i32::from(self.inverse != 0.0)
    }
}

/// The bits of the largest magnitude.
#[inline(always)]
fn largest<I: Isa>(isa: I, values: &[f32]) -> i32 {
    let mut largest = isa.ints(0);
    for values in values.chunks(I::LANES) {
        largest = largest.max(isa.load_some(values).abs().bits());
    }
    largest.largest()
}

/// Where the scales and the values of `slots` are, without padding.
pub(super) fn scale_and_value_bytes(
    attention: Attention,
    slots: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    let (Range { start, end }, scales) = (slots, attention.part_bytes()[0]);
    let values = (start..end).flat_map(move |slot| {
        let first = scales + SCALE_BYTES + slot / 2 * 2 * attention.padded() + slot % 2;
        let (runs, len) = match (slot % 2, (start..end).contains(&(slot ^ 1))) {
            (0, true) => (1, 2 * attention.head_size),
            (_, true) => (0, 0),
            (_, false) => (attention.head_size, 1),
        };
        (0..runs).map(move |run| first + 2 * run..first + 2 * run + len)
    });
    [0, PIECE].map(|row| scales + 4 * (row + start)..scales + 4 * (row + end)).into_iter().chain(values)
}

#[inline(always)]
pub(super) fn store<I: Isa>(
    isa: I,
    attention: Attention,
    piece: &mut [u8],
    slot: usize,
    key: &[f32],
    value: &[f32],
) {
    let (keys, rest) = piece.split_at_mut(attention.part_bytes()[0]);
    let (scales, values) = rest.split_at_mut(SCALE_BYTES);
    let keys = keys.as_chunks_mut::<2>().0.as_chunks_mut::<PIECE>().0;
    let values = &mut values.as_chunks_mut::<2>().0[slot / 2 * attention.padded()..][..value.len()];
    let key_scale = round_head(
        isa,
        key,
        #[inline(always)]
        |first, codes| {
            keys[first / 2..].iter_mut().zip(codes.as_chunks().0).for_each(|(row, pair)| row[slot] = *pair);
        },
    );
    let value_scale = round_head(
        isa,
        value,
        #[inline(always)]
        |first, codes| values[first..].iter_mut().zip(codes).for_each(|(pair, code)| pair[slot % 2] = *code),
    );
    // A faulty value spoils its score, so that it is seen however little weight it would have had.
    write(if value_scale.is_nan() { f32::NAN } else { key_scale }, &mut scales[4 * slot..]);
    write(value_scale, &mut scales[4 * (PIECE + slot)..]);
}

/// Rotates and rounds a key or a value, and returns its scale. `put` is given a first dimension and the codes
/// from there on, with a zero to complete the last pair.
#[inline(always)]
fn round_head<I: Isa>(isa: I, head: &[f32], mut put: impl FnMut(usize, &[u8])) -> f32 {
    let (mut rotated, mut codes) = ([0.0; LARGEST_GROUP], [0; LARGEST_GROUP]);
    let mut most = 0;
    for part in head.chunks(LARGEST_GROUP) {
        most = most.max(largest(isa, rotate(isa, part, group(head.len()), &mut rotated)));
    }
    let step = Step::new(most, i8::MAX.into());
    for (index, part) in head.chunks(LARGEST_GROUP).enumerate() {
        // Nothing is allocated, so a head that does not fit on the stack is rotated twice.
        if head.len() > LARGEST_GROUP {
            rotate(isa, part, group(head.len()), &mut rotated);
        }
        let vectors = rotated[..part.len().next_multiple_of(MAX_LANES)].chunks_exact(I::LANES);
        for (values, codes) in vectors.zip(codes.chunks_exact_mut(I::LANES)) {
            isa.store_bytes(step.codes(isa.load(values)).1, codes);
        }
        put(index * LARGEST_GROUP, &codes[..part.len().next_multiple_of(2)]);
    }
    step.scale
}

/// Rotates `part` into `room`, and pads it with zeros to whole vectors.
#[inline(always)]
fn rotate<'a, I: Isa>(isa: I, part: &[f32], group: usize, room: &'a mut [f32; LARGEST_GROUP]) -> &'a [f32] {
    let room = &mut room[..part.len().next_multiple_of(MAX_LANES)];
    for (index, room) in room.chunks_exact_mut(I::LANES).enumerate() {
        isa.load_some(part.get(index * I::LANES..).unwrap_or(&[])).store(room);
    }
    hadamard::transform(isa, &mut room[..part.len()], group);
    room
}

/// Turns each query into its 16-bit codes, which take its first half, and its scale, which is its last float.
#[inline(always)]
pub(super) fn prepare<I: Isa>(isa: I, attention: Attention, queries: &mut [f32], scale: f32) {
    let (size, group) = (attention.head_size, group(attention.head_size));
    // No score may overflow, whatever bytes the keys are.
    let largest_code = (i32::MAX as usize / (128 * size)).min(i16::MAX as usize) as i16;
    // The key's rotation and the query's together multiply a score by the size of the group.
    let factor = scale / group as f32;
    map!(isa, queries, |x| x * factor);
    if size == 1 {
        return;
    }
    for query in queries.chunks_exact_mut(size) {
        hadamard::transform(isa, query, group);
        let step = Step::new(largest(isa, query), largest_code);
        for first in (0..size.next_multiple_of(2)).step_by(I::LANES) {
            let (codes, mut halves) = (step.codes(isa.load_some(&query[first..])), [0; 2 * MAX_LANES]);
            isa.store_halves(codes.1, &mut halves);
            let to = &mut cast_slice_mut::<_, u8>(&mut query[..size.div_ceil(2)])[2 * first..];
            match to.get_mut(..2 * I::LANES) {
                Some(to) => to.copy_from_slice(&halves[..2 * I::LANES]),
                None => to.copy_from_slice(&halves[..to.len()]),
            }
        }
        query[size - 1] = step.scale;
    }
}

/// The pairs of codes and the scale of a prepared query. One of a single value is its own scale.
#[inline(always)]
pub(super) fn query_parts(query: &[f32]) -> (&[f32], f32) {
    const ONE: &[f32] = &[f32::from_bits(1)];
    (if query.len() == 1 { ONE } else { &query[..query.len().div_ceil(2)] }, query[query.len() - 1])
}

/// Rounds `columns` of each row of weights to 16-bit codes, in the first half of that row. Returns their scales.
#[inline(always)]
pub(super) fn round_weights<I: Isa, const Q: usize>(
    isa: I,
    weights: &mut [[f32; PIECE]; Q],
    columns: Range<usize>,
) -> [f32; Q] {
    let vectors = columns.start / I::LANES..columns.end.min(PIECE) / I::LANES;
    let mut largest = [isa.ints(0); Q];
    for vector in vectors.clone() {
        largest = each!(|q| largest[q].max(isa.load(&weights[q][vector * I::LANES..]).abs().bits()));
    }
    let steps: [_; Q] = each!(|q| Step::new(largest[q].largest(), i16::MAX));
    for vector in vectors {
        unroll!(Q, |q| {
            let codes = steps[q].unmasked_codes(isa.load(&weights[q][vector * I::LANES..]));
            isa.store_halves(codes.1, &mut cast_slice_mut(&mut weights[q])[2 * vector * I::LANES..]);
        });
    }
    each!(|q| steps[q].scale)
}

/// Undoes the rotation of the values in a result.
#[inline(always)]
pub(super) fn rotate_back<I: Isa>(isa: I, result: &mut [f32]) {
    let group = group(result.len());
    hadamard::transform(isa, result, group);
    map!(isa, result, |x| x * (1.0 / group as f32));
}
