//! The memory of a delta-net, whose state every token overwrites.
//!
//! To be rewound, each head keeps a checkpoint of its state that lags, and a ring of the steps since then.
//! Taking those steps again needs no weights, and gives the same bits.

use core::ops::Range;

use quernel_base::error::{Error, checked};
use quernel_base::prelude::*;
use quernel_core::Cpu;
use quernel_core::ops::{self, DELTA_VALUES};

use crate::model::graph::Recurrence;
use crate::os::buffer::Buffer;

/// The checkpoint lags by at least so many positions, and at most by the ring's [`STEPS`].
pub(super) const LAG: usize = 32;
pub(super) const STEPS: usize = 2 * LAG;
/// A cache starts with the position of its checkpoints, in a cache line. The heads follow.
const HEADER_BYTES: usize = 64;

/// [`DELTA_VALUES`] of a head's values, for each element of the key.
pub(crate) type Strip = [[f32; DELTA_VALUES]];

/// The states from which decoding goes on. They follow from the cache, so no copy of that includes them.
pub(crate) struct Recent {
    pub states: Buffer,
    /// How many positions they have seen. Zero if they are void.
    pub position: usize,
}

/// What one position does to one head.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub key: &'a [f32],
    pub value: &'a [f32],
    pub decay_and_rate: [f32; 2],
}

/// One head's part of a cache.
pub(crate) struct Head<'a> {
    pub checkpoint: &'a mut [f32],
    pub ring: Ring<&'a mut [f32]>,
}

/// The latest steps of a head. That of position `p` is in slot `p % STEPS`.
pub(crate) struct Ring<T> {
    shape: Recurrence,
    steps: T,
}

impl Recent {
    pub(super) fn new(shape: Recurrence) -> Result<Self, Error> {
        Ok(Self {
            states: Buffer::of_shape(&[shape.heads, shape.state_len(), size_of::<f32>()])?,
            position: 0,
        })
    }
}

impl Step<'_> {
    /// Takes the step in the strip of this index, and returns what `query` then recalls there.
    pub fn take(&self, cpu: Cpu, strip: &mut Strip, index: usize, query: &[f32]) -> [f32; DELTA_VALUES] {
        let (mut values, rest) = ([0.0; DELTA_VALUES], &self.value[index * DELTA_VALUES..]);
        match rest.first_chunk() {
            Some(whole) => values = *whole,
            None => values[..rest.len()].copy_from_slice(rest),
        }
        checked(ops::delta_rule(cpu, strip, [query, self.key], self.decay_and_rate, &mut values));
        values
    }
}

impl<T: AsRef<[f32]>> Ring<T> {
    fn slot(&self, position: usize) -> Range<usize> {
        let start = position % STEPS * self.shape.step_len();
        start..start + self.shape.step_len()
    }

    /// Takes the steps of `positions` again.
    pub fn replay(&self, cpu: Cpu, state: &mut [f32], positions: Range<usize>) {
        for (index, strip) in strips(self.shape, state).enumerate() {
            for position in positions.clone() {
                let (key, rest) = self.steps.as_ref()[self.slot(position)].split_at(self.shape.size);
                let (value, rest) = rest.split_at(self.shape.size);
                Step { key, value, decay_and_rate: [rest[0], rest[1]] }.take(cpu, strip, index, key);
            }
        }
    }
}

impl Ring<&mut [f32]> {
    pub fn record(&mut self, position: usize, step: Step<'_>) {
        let mut start = self.slot(position).start;
        for part in [step.key, step.value, &step.decay_and_rate] {
            self.steps[start..start + part.len()].copy_from_slice(part);
            start += part.len();
        }
    }
}

impl<'a> Head<'a> {
    /// Over [`head_len`] floats.
    pub fn new(shape: Recurrence, floats: &'a mut [f32]) -> Self {
        let (checkpoint, steps) = floats.split_at_mut(shape.state_len());
        Self { checkpoint, ring: Ring { shape, steps } }
    }
}

pub(crate) fn strips(shape: Recurrence, state: &mut [f32]) -> impl Iterator<Item = &mut Strip> {
    state.as_chunks_mut().0.chunks_exact_mut(shape.size)
}

pub(crate) fn head_len(shape: Recurrence) -> usize {
    shape.state_len() + STEPS * shape.step_len()
}

pub(super) fn cache_bytes(shape: Recurrence) -> u64 {
    HEADER_BYTES as u64 + shape.heads as u64 * (head_len(shape) * size_of::<f32>()) as u64
}

/// The position of a cache's checkpoints, and the floats of its heads.
pub(crate) fn open(cache: &mut [u8]) -> (&mut usize, &mut [f32]) {
    let (header, heads) = cache.split_at_mut(HEADER_BYTES);
    (&mut bytemuck::cast_slice_mut(header)[0], bytemuck::cast_slice_mut(heads))
}

/// Where the checkpoints have to be once the positions up to `end` are in the ring.
pub(crate) fn checkpoint_for(end: usize, present: usize) -> usize {
    if end - present > STEPS { end - LAG } else { present }
}

/// The bytes that a saved state has for each head, to resume anywhere from the start of `steps` to their end.
pub(super) fn saved_head_bytes(shape: Recurrence, steps: &Range<usize>) -> usize {
    (shape.size * shape.size + steps.len() * shape.step_len()) * size_of::<f32>()
}

/// Where a state has each of its values, a row for each element of the key after another.
fn places(Recurrence { size, .. }: Recurrence) -> impl Iterator<Item = usize> {
    let place = move |key, value| (value / DELTA_VALUES * size + key) * DELTA_VALUES + value % DELTA_VALUES;
    (0..size).flat_map(move |key| (0..size).map(move |value| place(key, value)))
}

/// Appends one head's state before `steps`, and those steps.
pub(super) fn save(
    cpu: Cpu,
    shape: Recurrence,
    cache: &[u8],
    head: usize,
    steps: Range<usize>,
    out: &mut Vec<u8>,
) {
    let (header, heads) = cache.split_at(HEADER_BYTES);
    let floats = &bytemuck::cast_slice::<u8, f32>(heads)[head * head_len(shape)..][..head_len(shape)];
    let (checkpoint, ring) = floats.split_at(shape.state_len());
    let (mut state, ring) = (checkpoint.to_vec(), Ring { shape, steps: ring });
    ring.replay(cpu, &mut state, bytemuck::cast_slice::<u8, usize>(header)[0]..steps.start);
    let steps = steps.flat_map(|position| ring.steps[ring.slot(position)].iter().copied());
    places(shape)
        .map(|place| state[place])
        .chain(steps)
        .for_each(|value| out.extend_from_slice(&value.to_le_bytes()));
}

/// The inverse of [`save`], for all heads.
pub(super) fn load(shape: Recurrence, cache: &mut [u8], steps: Range<usize>, saved: &[u8]) {
    let (position, heads) = open(cache);
    let mut saved = saved.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    *position = steps.start;
    for Head { checkpoint, ring } in heads.chunks_exact_mut(head_len(shape)).map(|it| Head::new(shape, it)) {
        checkpoint.fill(0.0);
        places(shape).zip(&mut saved).for_each(|(place, value)| checkpoint[place] = value);
        for position in steps.clone() {
            let slot = ring.slot(position);
            ring.steps[slot].iter_mut().zip(&mut saved).for_each(|(to, value)| *to = value);
        }
    }
}
