//! What a sequence keeps of its tokens: KV caches, convolution inputs and recurrent states, and how far they
//! can be rewound.
//!
//! Layers that read only recent positions keep them in rings. Writing to a ring destroys an old position, so
//! rewinding far needs a snapshot, or else evaluating again from the start.

use quernel_base::error::Error;
use quernel_base::prelude::*;

use super::recurrence::{self, Recent};
use crate::model::graph::CacheShape;
use crate::os::buffer::Buffer;

/// Rings hold enough to rewind at least this many tokens.
pub(crate) const FREE_REWIND: usize = recurrence::LAG;

/// One layer's positions. Position `p` is kept in slot `p % slots`.
pub(crate) struct LayerCache {
    pub shape: CacheShape,
    pub slots: usize,
    pub bytes: Buffer,
    /// A copy of a ring. A cache with a slot for every position overwrites none, and needs no copy.
    pub(super) snapshot: Option<Buffer>,
    /// A recurrence has these.
    pub recent: Option<Recent>,
}

pub(crate) struct Caches {
    pub layers: Vec<LayerCache>,
    /// How far behind the furthest position written every ring can still resume.
    history: usize,
    /// The positions that the caches can resume from.
    pub(super) live: Resumable,
    /// The positions that the snapshot can resume from. None is past the live ones.
    pub(super) snapshot: Resumable,
    /// The most positions that it had before a rewind. Their pages stay in memory.
    furthest: usize,
}

/// From `first` to `last`, both included. Position 0 needs no cache, so it can always be resumed from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Resumable {
    pub first: usize,
    pub last: usize,
}

impl Resumable {
    /// The latest position up to `limit` that can be resumed from.
    fn latest(self, limit: usize) -> usize {
        if limit >= self.first { limit.min(self.last) } else { 0 }
    }
}

/// The size of one layer's cache.
struct Size {
    slots: usize,
    bytes: u64,
    /// Whether later positions overwrite earlier ones.
    is_ring: bool,
}

fn sizes(shapes: &[CacheShape], capacity: usize, batch: usize) -> impl Iterator<Item = (CacheShape, Size)> {
    // A convolution takes a position at a time. Room for a batch only lets it rewind further, as a recurrence cannot.
    let is_recurrent = shapes.iter().any(|shape| matches!(shape, CacheShape::Recurrence(_)));
    let size = move |shape: CacheShape| {
        let spare = match shape {
            CacheShape::Recurrence(shape) => {
                return Size {
                    slots: recurrence::STEPS,
                    bytes: recurrence::cache_bytes(shape),
                    is_ring: true,
                };
            }
            CacheShape::ConvolutionInputs { .. } if is_recurrent => FREE_REWIND,
            _ => batch.max(FREE_REWIND),
        };
        let wanted = shape.reach().map_or(capacity, |reach| reach + spare);
        let slots = wanted.min(capacity).next_multiple_of(shape.granule());
        Size { slots, bytes: slots as u64 * shape.bytes_per_position() as u64, is_ring: slots < capacity }
    };
    shapes.iter().map(move |&shape| (shape, size(shape)))
}

impl LayerCache {
    fn new(shape: CacheShape, Size { slots, bytes, is_ring }: Size) -> Result<Self, Error> {
        let reserve = || Buffer::of_len(bytes);
        let recent = if let CacheShape::Recurrence(shape) = shape { Some(Recent::new(shape)?) } else { None };
        Ok(Self { shape, slots, bytes: reserve()?, snapshot: is_ring.then(reserve).transpose()?, recent })
    }

    /// The bytes that hold the first `len` positions, or as many of those as a ring still has.
    fn used(&self, len: usize) -> usize {
        match self.shape {
            CacheShape::Recurrence(_) if len > 0 => self.bytes.len(),
            shape => len.next_multiple_of(shape.granule()).min(self.slots) * shape.bytes_per_position(),
        }
    }

    /// How far behind the furthest position written it can still resume, if it is a ring.
    fn history(&self) -> Option<usize> {
        match self.shape {
            CacheShape::Recurrence(_) => Some(recurrence::LAG),
            shape => self.snapshot.as_ref().and(shape.reach()).map(|reach| self.slots + 1 - reach),
        }
    }
}

impl Caches {
    /// The bytes that [`Self::new`] reserves.
    pub fn bytes(shapes: &[CacheShape], capacity: usize, batch: usize) -> u64 {
        let with_copies = |(shape, size): (CacheShape, Size)| {
            let recent = if let CacheShape::Recurrence(shape) = shape { shape.state_bytes() } else { 0 };
            recent + size.bytes * if size.is_ring { 2 } else { 1 }
        };
        sizes(shapes, capacity, batch).map(with_copies).sum()
    }

    pub fn new(shapes: &[CacheShape], capacity: usize, batch: usize) -> Result<Self, Error> {
        let layers = sizes(shapes, capacity, batch).map(|(shape, size)| LayerCache::new(shape, size));
        let layers: Vec<_> = layers.collect::<Result<_, _>>()?;
        let history = layers.iter().filter_map(LayerCache::history).fold(usize::MAX, usize::min);
        Ok(Self { layers, history, live: Resumable::default(), snapshot: Resumable::default(), furthest: 0 })
    }

    /// Becomes what `other`, which has the same sizes, would be if it were rewound to `len`. It has to be new.
    pub fn copy_from(&mut self, other: &Self, len: usize) {
        let len = other.resumable(len);
        // Until it has gone round, a ring too has each position in the slot of its number.
        let used = |layer: &LayerCache, last: usize| layer.used(last.min(len));
        (self.live, self.snapshot) = (other.live, other.snapshot);
        for (to, from) in self.layers.iter_mut().zip(&other.layers) {
            copy(&mut to.bytes, &from.bytes, used(from, other.live.last));
            if let (Some(to), Some(snapshot)) = (&mut to.snapshot, &from.snapshot) {
                copy(to, snapshot, used(from, other.snapshot.last));
            }
        }
        self.rewind(len);
        self.furthest = len;
    }

    /// How many positions a rewind to `len` would leave.
    pub fn resumable(&self, len: usize) -> usize {
        let limit = len.min(self.live.last);
        self.live.latest(limit).max(self.snapshot.latest(limit))
    }

    /// The most bytes that it can have written.
    pub fn bytes_used(&self) -> u64 {
        let of_layer = |layer: &LayerCache| {
            let copies = 1 + usize::from(layer.snapshot.is_some());
            let states = layer.recent.as_ref().map_or(0, |recent| recent.states.len());
            (copies * layer.used(self.furthest.max(self.len())) + states) as u64
        };
        self.layers.iter().map(of_layer).sum()
    }

    /// The number of positions that are cached.
    pub fn len(&self) -> usize {
        self.live.last
    }

    /// Notes that the layers have written `count` more positions.
    pub fn advance(&mut self, count: usize) {
        self.live.last += count;
        self.live.first = self.live.first.max(self.len().saturating_sub(self.history));
    }

    /// Forgets the positions from `len` on, and as few before them as it can.
    pub fn rewind(&mut self, len: usize) {
        self.furthest = self.furthest.max(self.live.last);
        let limit = len.min(self.live.last);
        if self.snapshot.latest(limit) > self.live.latest(limit) {
            for layer in &mut self.layers {
                let used = layer.used(self.snapshot.last.min(limit));
                layer.snapshot.iter().for_each(|snapshot| copy(&mut layer.bytes, snapshot, used));
            }
            self.live = self.snapshot;
        }
        // Other tokens will follow `len`, so what either copy has from there on is void.
        for range in [&mut self.live, &mut self.snapshot] {
            let last = range.latest(limit);
            *range = if last == 0 { Resumable::default() } else { Resumable { last, ..*range } };
        }
    }

    /// Makes the present position one that can be rewound to, however many tokens follow.
    pub fn take_snapshot(&mut self) {
        for layer in &mut self.layers {
            let used = layer.used(self.live.last);
            layer.snapshot.iter_mut().for_each(|snapshot| copy(snapshot, &layer.bytes, used));
        }
        self.snapshot = self.live;
    }
}

fn copy(to: &mut [u8], from: &[u8], len: usize) {
    to[..len].copy_from_slice(&from[..len]);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A page takes memory once it is written.
    #[test]
    fn a_snapshot_and_a_fork_write_only_the_positions_of_their_tokens() {
        let shapes = [CacheShape::ConvolutionInputs { width: 8, taps: 3 }];
        let [mut caches, mut fork] = [(); 2].map(|()| Caches::new(&shapes, 8192, 4096).unwrap());
        caches.layers[0].bytes.fill(1);
        caches.advance(5);
        caches.take_snapshot();
        fork.copy_from(&caches, 5);
        let [original, fork] = [&caches.layers[0], &fork.layers[0]];
        for copy in [original.snapshot.as_ref().unwrap(), fork.snapshot.as_ref().unwrap(), &fork.bytes] {
            assert_eq!(copy.iter().filter(|&&byte| byte == 1).count(), 5 * shapes[0].bytes_per_position());
        }
    }
}
