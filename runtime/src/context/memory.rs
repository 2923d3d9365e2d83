//! What a context remembers of its tokens, and how far that can be rewound.
//!
//! Layers that read only recent positions keep them in rings. Writing to a ring destroys an old position, so
//! rewinding far needs a snapshot, or else evaluating again from the start.

use super::buffers::reserve;
use crate::Error;
use crate::model::graph;
use crate::os::memory::Buffer;

/// Rings hold enough to rewind at least this many tokens.
const FREE_REWIND: usize = 32;

/// One layer's positions. Position `p` is kept in slot `p % slots`.
pub(super) struct Store {
    pub bytes: Buffer,
    pub slots: usize,
}

pub(super) struct Memories {
    pub stores: Vec<Store>,
    /// The indices of the stores that are too small for the whole context.
    rings: Vec<usize>,
    /// How far behind the furthest position written every ring can still resume.
    history: usize,
    /// The positions that the stores can resume from.
    resumable: Span,
    /// A copy of each ring, and the positions that it can resume from.
    snapshot: (Vec<Buffer>, Span),
}

/// From `first` to `last`, both included. Position 0 needs no memory, so it can always be resumed from.
#[derive(Clone, Copy, Default)]
struct Span {
    first: usize,
    last: usize,
}

impl Span {
    /// The latest position up to `limit` that can be resumed from.
    fn latest(self, limit: usize) -> usize {
        if limit >= self.first { limit.min(self.last) } else { 0 }
    }
}

/// The positions that a layer's store holds. With fewer than `capacity` it is a ring.
fn slots(layer: &graph::Memory, capacity: usize, batch: usize) -> usize {
    let wanted = layer.reach.map_or(capacity, |reach| reach + batch.max(FREE_REWIND));
    wanted.min(capacity).next_multiple_of(layer.granule)
}

impl Memories {
    /// The bytes that [`Self::new`] reserves.
    pub fn bytes(layers: &[graph::Memory], capacity: usize, batch: usize) -> u64 {
        let with_snapshot = |layer| {
            let slots = slots(layer, capacity, batch);
            slots as u64 * layer.bytes_per_position as u64 * if slots < capacity { 2 } else { 1 }
        };
        layers.iter().map(with_snapshot).sum()
    }

    pub fn new(layers: &[graph::Memory], capacity: usize, batch: usize) -> Result<Self, Error> {
        let mut memories = Self {
            stores: Vec::new(),
            rings: Vec::new(),
            history: usize::MAX,
            resumable: Span::default(),
            snapshot: Default::default(),
        };
        for layer in layers {
            let slots = slots(layer, capacity, batch);
            let bytes = || reserve(&[slots, layer.bytes_per_position]);
            if let Some(reach) = layer.reach.filter(|_| slots < capacity) {
                memories.rings.push(memories.stores.len());
                memories.history = memories.history.min(slots + 1 - reach);
                memories.snapshot.0.push(bytes()?);
            }
            memories.stores.push(Store { bytes: bytes()?, slots });
        }
        Ok(memories)
    }

    /// The number of positions that are remembered.
    pub fn len(&self) -> usize {
        self.resumable.last
    }

    /// Notes that the layers have written `count` more positions.
    pub fn advance(&mut self, count: usize) {
        self.resumable.last += count;
        self.resumable.first = self.resumable.first.max(self.len().saturating_sub(self.history));
    }

    /// Forgets the positions from `len` on, and as few before them as it can.
    pub fn rewind(&mut self, len: usize) {
        let (copies, saved) = &mut self.snapshot;
        let limit = len.min(self.resumable.last);
        if saved.latest(limit) > self.resumable.latest(limit) {
            for (&ring, copy) in self.rings.iter().zip(copies) {
                self.stores[ring].bytes.copy_from_slice(copy);
            }
            self.resumable = *saved;
        }
        // Other tokens will follow `len`, so what either copy has from there on is void.
        for span in [&mut self.resumable, saved] {
            let last = span.latest(limit);
            *span = if last == 0 { Span::default() } else { Span { last, ..*span } };
        }
    }

    /// Makes the present position one that can be rewound to, however many tokens follow.
    pub fn take_snapshot(&mut self) {
        for (&ring, copy) in self.rings.iter().zip(&mut self.snapshot.0) {
            copy.copy_from_slice(&self.stores[ring].bytes);
        }
        self.snapshot.1 = self.resumable;
    }
}
