//! The f16 cache. A piece has a row of halves for each dimension of its keys, and then one for each value.

use core::ops::Range;

use super::{Attention, PIECE};
use crate::isa::{Isa, Vectors};

/// The largest finite f16.
const F16_MAX: f32 = 65504.0;

/// Where the values of `slots` are, without their padding.
pub(super) fn value_bytes(attention: Attention, slots: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let starts = slots.map(move |slot| attention.part_bytes()[0] + 2 * slot * attention.padded());
    starts.map(move |start| start..start + 2 * attention.head_size)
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
    let (keys, values) = piece.split_at_mut(attention.part_bytes()[0]);
    let row = &mut values[2 * slot * attention.padded()..][..2 * attention.padded()];
    // The key is narrowed where the value will go, and spread out from there.
    narrow(isa, key, row);
    for (dimension, half) in
        keys.as_chunks_mut().0.as_chunks_mut::<PIECE>().0.iter_mut().zip(row.as_chunks::<2>().0)
    {
        dimension[slot] = *half;
    }
    narrow(isa, value, row);
}

/// Writes `values` as f16, and then zeros to the end of `out`.
#[inline(always)]
fn narrow<I: Isa>(isa: I, values: &[f32], out: &mut [u8]) {
    for (index, out) in out.chunks_exact_mut(2 * I::LANES).enumerate() {
        let x = isa.load_some(values.get(index * I::LANES..).unwrap_or(&[]));
        // Zero times an infinity is NaN, so a fault is not clamped away.
        isa.store_f16((x.clamp(-F16_MAX, F16_MAX) + x * 0.0).1, out);
    }
}
