//! The tokens: all their bytes in one buffer, and an index from bytes to ids.

use core::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use quernel_base::prelude::*;

/// Ids fit in this many bits, which leaves the rest of an index slot for a part of the hash.
const ID_BITS: u32 = 22;
const ID_MASK: u32 = (1 << ID_BITS) - 1;
const EMPTY: u32 = u32::MAX;

/// The most tokens in a vocabulary: 15 times Gemma's.
pub(super) const MAX_TOKENS: usize = 4_000_000;
const _: () = assert!(MAX_TOKENS < ID_MASK as usize);

/// How a token comes out of text, and whether it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Made by merging.
    Normal,
    /// Matched whole before merging, wherever it is spelled.
    Added,
    /// Matched whole only where control tokens are parsed, and not shown.
    Control,
    /// Shown, but neither merged nor matched: a fallback byte, a duplicate or a misspelled token.
    Literal,
    /// Padding: neither made nor shown.
    Unused,
}

pub(super) struct Vocabulary {
    bytes: Vec<u8>,
    /// Token `i` is `bytes[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<u32>,
    kinds: Vec<Kind>,
    /// The normal tokens, by open addressing; never full.
    slots: Vec<u32>,
    /// Seeded afresh, so that a file cannot be made to collide. No result depends on the seed.
    hasher: RandomState,
}

impl Vocabulary {
    pub(super) fn new(bytes: Vec<u8>, bounds: Vec<u32>, kinds: Vec<Kind>) -> Self {
        let slots = vec![EMPTY; (kinds.len() * 3 / 2 + 1).next_power_of_two()];
        let mut this = Self { bytes, bounds, kinds, slots, hasher: RandomState::default() };
        // Hashing a batch first lets the cache misses of its slots overlap.
        const BATCH: usize = 64;
        for first in this.ids().step_by(BATCH) {
            let hashes: [u64; BATCH] = core::array::from_fn(|i| this.hash(this.bytes(first + i as u32)));
            for (token, hash) in (first..).zip(hashes) {
                if this.kind(token) == Some(Kind::Normal) {
                    match this.probe(hash, this.bytes(token)) {
                        Ok(_) => this.kinds[token as usize] = Kind::Literal,
                        Err((slot, tag)) => this.slots[slot] = tag | token,
                    }
                }
            }
        }
        this
    }

    pub(super) fn len(&self) -> usize {
        self.kinds.len()
    }

    pub(super) fn ids(&self) -> core::ops::Range<u32> {
        0..self.len() as u32
    }

    pub(super) fn kind(&self, token: u32) -> Option<Kind> {
        self.kinds.get(token as usize).copied()
    }

    /// The bytes of `token`; none if there is no such token.
    pub(super) fn bytes(&self, token: u32) -> &[u8] {
        match self.bounds.get(token as usize..) {
            Some(&[start, end, ..]) => &self.bytes[start as usize..end as usize],
            _ => &[],
        }
    }

    /// The normal token that is exactly `bytes`.
    pub(super) fn find(&self, bytes: &[u8]) -> Option<u32> {
        self.probe(self.hash(bytes), bytes).ok()
    }

    #[inline]
    fn hash(&self, bytes: &[u8]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(bytes);
        hasher.finish()
    }

    /// The token, or else the free slot and the tag that it would have.
    #[inline]
    fn probe(&self, hash: u64, bytes: &[u8]) -> Result<u32, (usize, u32)> {
        let tag = (hash >> 32) as u32 & !ID_MASK;
        let mut slot = hash as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.slots[slot] {
                EMPTY => return Err((slot, tag)),
                entry if entry & !ID_MASK == tag && self.bytes(entry & ID_MASK) == bytes => {
                    return Ok(entry & ID_MASK);
                }
                _ => slot += 1,
            }
        }
    }
}
