//! A sequence as bytes. `docs/files.md` has the format.
//!
//! Caches are written by position, without padding, ring offsets or stale slots. So the bytes do not depend on
//! the CPU, and a sequence of other sizes can load them.

use core::hash::Hasher;
use core::ops::Range;

use quernel_base::error::{Error, StateError};
use quernel_base::prelude::*;
use quernel_core::{CacheType, PIECE};
use twox_hash::XxHash64;

use super::cache::{Caches, FREE_REWIND, LayerCache, Resumable};
use super::{Sequence, recurrence};
use crate::model::graph::CacheShape;

const MAGIC: &[u8; 8] = b"QRNLSTAT";
/// The magic, the version and the length.
const PREAMBLE_BYTES: usize = 20;
const CHECKSUM_BYTES: usize = 8;

/// A loaded ring can rewind so many tokens. The rest of [`FREE_REWIND`] leaves room for wrong guesses, so that
/// drafting does not change the bytes.
const SAVED_REWIND: usize = FREE_REWIND / 2;

/// About how much is handed on at a time.
const WRITE_BYTES: usize = 1 << 14;

impl Sequence {
    /// Passes the tokens and their caches to `write`, a part at a time, with a `note` of the caller's own.
    ///
    /// The bytes are the same on every CPU. They identify the model by a hash of all its weights.
    ///
    /// # Errors
    /// The first that `write` returns.
    pub fn save<E>(&self, note: &str, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let mut outcome = Ok(());
        self.write_state(note, &mut |bytes| {
            outcome = write(bytes);
            outcome.is_ok().then_some(())
        });
        outcome
    }

    /// Becomes the sequence that was [saved](Self::save) as `state`, and returns its note. It is not waiting.
    ///
    /// # Errors
    /// [`Error::State`] if the bytes are damaged, from another model or of another cache type, and
    /// [`Error::ContextFull`] if the tokens do not fit. Nothing has changed then.
    pub fn load(&mut self, state: &[u8]) -> Result<String, Error> {
        let (saved, mut reader) = checked_contents(state)?;
        let (fingerprint, name, note) = (reader.u64()?, reader.text()?, reader.text()?);
        match (fingerprint ^ self.fingerprint(), self.model.graph().longest_short_context) {
            (0, _) => {}
            (1, Some(limit)) => {
                return Err(StateError::WrongContextSize { limit, was_longer: !self.is_long() }.into());
            }
            _ => return Err(StateError::WrongModel { name: name.into() }.into()),
        }
        if saved != self.cache_type {
            return Err(StateError::WrongCacheType { saved, wanted: self.cache_type }.into());
        }
        let tokens = reader.counted(size_of::<u32>())?.as_chunks().0.iter().map(|&id| u32::from_le_bytes(id));
        if tokens.len() > self.capacity {
            return Err(Error::ContextFull { needed: tokens.len(), capacity: self.capacity });
        }
        if tokens.clone().any(|token| token as usize >= self.model.vocab_size()) {
            return Err(damaged("a token is outside the vocabulary").into());
        }
        let ranges @ [live, snapshot] = [reader.range()?, reader.range()?];
        let is_sound =
            |range: &Resumable| range.first <= range.last && self.caches.saved_part(*range) == *range;
        if !(snapshot.last <= live.last && live.last <= tokens.len() && ranges.iter().all(is_sound))
            || self.caches.saved_bytes(ranges) != reader.0.len() as u64
        {
            return Err(damaged("its caches do not match its tokens").into());
        }

        self.tokens.clear();
        self.tokens.extend(tokens);
        self.caches.rewind(0);
        (self.caches.live, self.caches.snapshot, self.request) = (live, snapshot, None);
        for layer in &mut self.caches.layers {
            layer.recent.iter_mut().for_each(|recent| recent.position = 0);
            for (is_snapshot, positions) in layer.saved_positions(ranges) {
                let bytes = layer.snapshot.as_mut().filter(|_| is_snapshot).unwrap_or(&mut layer.bytes);
                if let CacheShape::Recurrence(shape) = layer.shape {
                    let saved = reader.take(shape.heads * recurrence::saved_head_bytes(shape, &positions))?;
                    recurrence::load(shape, bytes, positions, saved);
                    continue;
                }
                for run in runs_of(layer.shape, layer.slots, positions) {
                    bytes[run.clone()].copy_from_slice(reader.take(run.len())?);
                }
            }
        }
        Ok(note.into())
    }

    /// The model's, with the lowest bit flipped for LongRoPE's long frequencies.
    fn fingerprint(&self) -> u64 {
        self.model.fingerprint() ^ u64::from(self.is_long())
    }

    /// Stops at the first `None`.
    fn write_state(&self, note: &str, write: &mut dyn FnMut(&[u8]) -> Option<()>) -> Option<()> {
        let name = self.model.file().get("general.name").and_then(|name| name.as_str());
        let ranges = [self.caches.live, self.caches.snapshot].map(|range| self.caches.saved_part(range));
        let count = |count: usize| (count as u64).to_le_bytes();

        let mut header = self.fingerprint().to_le_bytes().to_vec();
        for text in [name.unwrap_or(self.model.architecture()), note] {
            header.extend(count(text.len()).iter().chain(text.as_bytes()));
        }
        header.extend(count(self.tokens.len()));
        header.extend(self.tokens.iter().flat_map(|token| token.to_le_bytes()));
        header.extend(ranges.iter().flat_map(|range| [range.first, range.last]).flat_map(count));
        let len = (PREAMBLE_BYTES + header.len() + CHECKSUM_BYTES) as u64 + self.caches.saved_bytes(ranges);

        let mut pending =
            [MAGIC, &version(self.cache_type).to_le_bytes()[..], &len.to_le_bytes(), &header].concat();
        let mut checksum = XxHash64::with_seed(0);
        let mut append = |part: &dyn Fn(&mut Vec<u8>)| {
            if pending.len() >= WRITE_BYTES {
                checksum.write(&pending);
                write(&pending)?;
                pending.clear();
            }
            part(&mut pending);
            Some(())
        };
        for layer in &self.caches.layers {
            for (is_snapshot, positions) in layer.saved_positions(ranges) {
                let bytes = layer.snapshot.as_ref().filter(|_| is_snapshot).unwrap_or(&layer.bytes);
                match layer.shape {
                    CacheShape::Recurrence(shape) => (0..shape.heads).try_for_each(|head| {
                        append(&|out| {
                            recurrence::save(self.model.cpu(), shape, bytes, head, positions.clone(), out)
                        })
                    })?,
                    shape => runs_of(shape, layer.slots, positions)
                        .try_for_each(|run| append(&|out| out.extend_from_slice(&bytes[run.clone()])))?,
                }
            }
        }
        checksum.write(&pending);
        pending.extend(checksum.finish().to_le_bytes());
        write(&pending)
    }
}

/// The version of the format that has such caches. An f16 state keeps the first, which earlier releases read.
fn version(cache_type: CacheType) -> u32 {
    if cache_type == CacheType::F16 { 1 } else { 2 }
}

/// The type of the caches, and what lies between the preamble and the checksum, if both are right.
fn checked_contents(state: &[u8]) -> Result<(CacheType, Reader<'_>), StateError> {
    let present = state.len() as u64;
    let cut = |_| StateError::Truncated { needed: (PREAMBLE_BYTES + CHECKSUM_BYTES) as u64, present };
    let mut reader = Reader(state.strip_prefix(MAGIC).ok_or(StateError::NotState)?);
    let found = u32::from_le_bytes(reader.array().map_err(cut)?);
    let cache_type = CacheType::ALL.iter().find(|&&cache_type| version(cache_type) == found);
    let cache_type = *cache_type.ok_or(StateError::Version { version: found })?;
    match reader.u64().map_err(cut)? {
        needed if needed > present => return Err(StateError::Truncated { needed, present }),
        needed if needed < present => return Err(damaged("it is longer than it says")),
        _ => {}
    }
    match reader.0.split_last_chunk() {
        Some((contents, &sum))
            if u64::from_le_bytes(sum) == XxHash64::oneshot(0, &state[..state.len() - sum.len()]) =>
        {
            Ok((cache_type, Reader(contents)))
        }
        _ => Err(damaged("its checksum is wrong")),
    }
}

fn damaged(reason: &'static str) -> StateError {
    StateError::Damaged { reason }
}

impl Caches {
    /// The part of `range` that a state keeps resumable.
    fn saved_part(&self, Resumable { first, last }: Resumable) -> Resumable {
        let first = first.max(last.saturating_sub(SAVED_REWIND));
        // Resuming from there may need every earlier position anyway.
        let needs_all = self.layers.iter().all(|layer| layer.shape.reach().is_none_or(|reach| first < reach));
        Resumable { first: if needs_all { 0 } else { first }, last }
    }

    fn saved_bytes(&self, ranges: [Resumable; 2]) -> u64 {
        let of_part = |layer: &LayerCache, positions: Range<usize>| match layer.shape {
            CacheShape::Recurrence(shape) => {
                shape.heads as u64 * recurrence::saved_head_bytes(shape, &positions) as u64
            }
            shape => runs_of(shape, layer.slots, positions).map(|run| run.len() as u64).sum(),
        };
        let parts =
            self.layers.iter().flat_map(|layer| layer.saved_positions(ranges).map(move |it| (layer, it.1)));
        parts.map(|(layer, positions)| of_part(layer, positions)).sum()
    }
}

impl LayerCache {
    /// The positions that a state holds, in its order, and for each range whether it is the snapshot's.
    fn saved_positions(
        &self,
        [live, snapshot]: [Resumable; 2],
    ) -> impl Iterator<Item = (bool, Range<usize>)> + use<> {
        let needed = |range: Resumable, reach: usize| (range.first + 1).saturating_sub(reach)..range.last;
        let parts = match self.shape.reach() {
            Some(reach) => [(false, needed(live, reach)), (true, needed(snapshot, reach))],
            None => [(false, 0..live.last), (true, 0..0)],
        };
        // A recurrence has a state even where it has no steps.
        let has_state = self.recent.is_some();
        parts
            .into_iter()
            .filter(move |(_, positions)| !positions.is_empty() || has_state && positions.end > 0)
    }
}

/// The runs of bytes that hold `positions` in a cache of so many slots.
fn runs_of(
    shape: CacheShape,
    slots: usize,
    positions: Range<usize>,
) -> Box<dyn Iterator<Item = Range<usize>>> {
    let start_of = move |position: usize| position % slots * shape.bytes_per_position();
    let CacheShape::KeysAndValues { kernel, kv_heads, .. } = shape else {
        return Box::new(positions.map(move |at| start_of(at)..start_of(at) + shape.bytes_per_position()));
    };
    Box::new((positions.start / PIECE * PIECE..positions.end).step_by(PIECE).flat_map(move |first| {
        let within = positions.start.saturating_sub(first)..PIECE.min(positions.end - first);
        (0..kv_heads).flat_map(move |head| {
            let start = start_of(first) + head * kernel.piece_bytes();
            kernel.slot_bytes(within.clone()).map(move |run| start + run.start..start + run.end)
        })
    }))
}

/// The bytes that are still to be read.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8], StateError> {
        self.0.split_off(..len).ok_or(damaged("a length in it is too large"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], StateError> {
        Ok(self.take(N)?.as_chunks().0[0])
    }

    fn u64(&mut self) -> Result<u64, StateError> {
        self.array().map(u64::from_le_bytes)
    }

    /// A number too large for memory is too large for any use.
    fn count(&mut self) -> Result<usize, StateError> {
        Ok(self.u64()?.try_into().unwrap_or(usize::MAX))
    }

    /// A count, and so many items of this size.
    fn counted(&mut self, item_bytes: usize) -> Result<&'a [u8], StateError> {
        self.count().and_then(|count| self.take(count.saturating_mul(item_bytes)))
    }

    fn text(&mut self) -> Result<&'a str, StateError> {
        str::from_utf8(self.counted(1)?).map_err(|_| damaged("a text in it is not UTF-8"))
    }

    fn range(&mut self) -> Result<Resumable, StateError> {
        Ok(Resumable { first: self.count()?, last: self.count()? })
    }
}
