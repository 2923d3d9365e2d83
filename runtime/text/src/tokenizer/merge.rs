//! Pair merging, which BPE and SentencePiece share: they differ only in how they rank a pair.

use alloc::collections::BinaryHeap;
use core::cmp::Reverse;
use core::ops::Range;

use quernel_base::prelude::*;

use super::vocabulary::Vocabulary;

/// Which pairs merge, and in what order: the lowest rank first, and the leftmost among equals.
///
/// Ranks are filed under the token that a pair makes, so loading a merge takes one look-up, not three.
pub(super) enum Ranks {
    /// SentencePiece: any pair that makes a token, by the token's score.
    Scores(Vec<u32>),
    /// BPE: the listed pairs, by their place in the list.
    Listed(MergeList),
}

impl Ranks {
    /// A rank that falls as `score` rises.
    pub(super) fn of_score(score: f32) -> u32 {
        // Adding zero makes the two zeros one.
        let bits = (score + 0.0).to_bits();
        if bits >> 31 == 1 { bits } else { bits ^ (u32::MAX >> 1) }
    }

    fn get(&self, token: u32, left_len: usize) -> Option<u32> {
        match self {
            Self::Scores(ranks) => Some(ranks[token as usize]),
            Self::Listed(list) => list.rank(token, left_len),
        }
    }
}

/// For each token, a chain of the merges that make it. A merge's index is its rank.
pub(super) struct MergeList {
    last: Vec<u32>,
    previous: Vec<u32>,
    left_lens: Vec<u16>,
}

impl MergeList {
    const END: u32 = u32::MAX;

    pub(super) fn new(tokens: usize, merges: usize) -> Self {
        Self {
            last: vec![Self::END; tokens],
            previous: Vec::with_capacity(merges),
            left_lens: Vec::with_capacity(merges),
        }
    }

    /// Adds the merge of `token`'s first `left_len` bytes with its others, unless it is there already.
    #[inline]
    pub(super) fn push(&mut self, token: u32, left_len: u16) {
        if self.rank(token, left_len.into()).is_none() {
            let rank = self.previous.len() as u32;
            self.previous.push(core::mem::replace(&mut self.last[token as usize], rank));
            self.left_lens.push(left_len);
        }
    }

    fn rank(&self, token: u32, left_len: usize) -> Option<u32> {
        let mut rank = self.last[token as usize];
        while usize::from(*self.left_lens.get(rank as usize)?) != left_len {
            rank = self.previous[rank as usize];
        }
        Some(rank)
    }
}

/// A part of a word, stored at the offset of its first byte.
#[derive(Clone, Copy, Default)]
struct Part {
    len: u16,
    /// The length of the part before; 0 for the first.
    previous_len: u16,
    /// The rank of its merge with the next part, if there is one.
    rank: Option<u32>,
}

/// Merges words in O(n log n), reusing its buffers.
pub(super) struct Merger<'a> {
    vocabulary: &'a Vocabulary,
    ranks: &'a Ranks,
    parts: Vec<Part>,
    /// Ranks and offsets. An entry is stale if its part no longer has that rank.
    queue: BinaryHeap<Reverse<(u32, usize)>>,
}

impl<'a> Merger<'a> {
    pub(super) fn new(vocabulary: &'a Vocabulary, ranks: &'a Ranks) -> Self {
        Self { vocabulary, ranks, parts: Vec::new(), queue: BinaryHeap::new() }
    }

    /// Merges `word`, from first parts whose lengths are `lens`, and yields the parts that are left.
    pub(super) fn merge(
        &mut self,
        word: &[u8],
        lens: impl Iterator<Item = u16>,
    ) -> impl Iterator<Item = Range<usize>> {
        self.parts.clear();
        self.parts.resize(word.len(), Part::default());
        let (mut start, mut previous_len) = (0, 0);
        for len in lens {
            self.parts[start] = Part { len, previous_len, rank: None };
            self.rank_with_previous(word, start);
            (start, previous_len) = (start + usize::from(len), len);
        }
        while let Some(Reverse((rank, start))) = self.queue.pop() {
            if self.parts[start].rank == Some(rank) {
                self.join_next(word, start);
            }
        }
        let mut start = 0;
        core::iter::from_fn(move || {
            let end = start + usize::from(self.parts.get(start)?.len);
            Some(core::mem::replace(&mut start, end)..end)
        })
    }

    fn join_next(&mut self, word: &[u8], start: usize) {
        let left = self.parts[start];
        let right = core::mem::take(&mut self.parts[start + usize::from(left.len)]);
        // The two make a token, and a token's length fits.
        let len = left.len + right.len;
        self.parts[start] = Part { len, rank: None, ..left };
        self.rank_with_previous(word, start);
        let end = start + usize::from(len);
        if let Some(next) = self.parts.get_mut(end) {
            next.previous_len = len;
            self.rank_with_previous(word, end);
        }
    }

    fn rank_with_previous(&mut self, word: &[u8], middle: usize) {
        let Part { len, previous_len, .. } = self.parts[middle];
        if previous_len == 0 {
            return;
        }
        let start = middle - usize::from(previous_len);
        let token = self.vocabulary.find(&word[start..middle + usize::from(len)]);
        let rank = token.and_then(|token| self.ranks.get(token, previous_len.into()));
        self.parts[start].rank = rank;
        if let Some(rank) = rank {
            self.queue.push(Reverse((rank, start)));
        }
    }
}
