//! The prompt cache: sequences that no job is using, kept for the start that a later prompt may share.

use quernel_api::{Error, Sequence};

/// Each reserves addresses for a whole context, however little memory it takes up.
const MOST_ENTRIES: usize = 128;

/// An entry is handed over, and not copied, if that loses no more of its tokens than this.
const SPARE_TOKENS: usize = 8;

/// A KV cache takes up memory for so many tokens at a time.
const PAGE_TOKENS: usize = 128;

pub(super) struct PromptCache {
    /// The one that was used longest ago comes first.
    entries: Vec<Entry>,
    budget: u64,
}

struct Entry {
    sequence: Sequence,
    /// It was kept for a position that a longer sequence would forget, so none replaces it.
    is_branch_point: bool,
}

impl PromptCache {
    pub fn new(budget: u64) -> Self {
        Self { entries: Vec::new(), budget }
    }

    pub fn sequences(&self) -> impl ExactSizeIterator<Item = &Sequence> {
        self.entries.iter().map(|entry| &entry.sequence)
    }

    pub fn bytes(&self) -> u64 {
        self.sequences().map(Sequence::bytes_used).sum()
    }

    /// How many of the first of `tokens` the best entry has.
    pub fn reusable(&self, tokens: &[u32]) -> usize {
        self.best_for(tokens).map_or(0, |(len, _)| len)
    }

    /// A sequence with that many, unless it is none.
    pub fn take(&mut self, tokens: &[u32]) -> Option<Result<Sequence, Error>> {
        let (len, index) = self.best_for(tokens).filter(|&(len, _)| len > 0)?;
        let mut entry = self.entries.remove(index);
        if !entry.is_branch_point && entry.sequence.cached() - len <= SPARE_TOKENS.min(len / 2) {
            entry.sequence.rewind(len);
            return Some(Ok(entry.sequence));
        }
        let fork = entry.sequence.fork_at(len);
        self.entries.push(entry);
        Some(fork)
    }

    /// Keeps a sequence whose job has ended, or as much of it as fits, in place of those that it makes needless.
    pub fn keep(&mut self, sequence: Sequence) {
        if let Some(sequence) = self.shortened(sequence).filter(|sequence| self.wants(sequence)) {
            let is_part = |old: &Sequence| sequence.reusable(old.tokens()) == old.cached();
            self.entries.retain(|old| old.is_branch_point || !is_part(&old.sequence));
            self.insert(Entry { sequence, is_branch_point: false });
        }
    }

    /// Keeps a copy of a sequence that is about to go on, and would forget where it is.
    pub fn keep_branch_point(&mut self, sequence: &Sequence) {
        if self.wants(sequence)
            && let Ok(sequence) = sequence.fork()
        {
            self.insert(Entry { sequence, is_branch_point: true });
        }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }

    fn shortened(&self, sequence: Sequence) -> Option<Sequence> {
        if sequence.bytes_used() <= self.budget {
            return Some(sequence);
        }
        let share = self.budget as f64 / sequence.bytes_used() as f64;
        let len = (sequence.cached() as f64 * share) as usize / PAGE_TOKENS * PAGE_TOKENS;
        let start = &sequence.tokens()[..len];
        (sequence.reusable(start) > self.reusable(start)).then(|| sequence.fork_at(len).ok())?
    }

    fn wants(&self, sequence: &Sequence) -> bool {
        sequence.bytes_used() <= self.budget && self.reusable(sequence.tokens()) < sequence.cached()
    }

    fn insert(&mut self, entry: Entry) {
        self.entries.push(entry);
        while self.entries.len() > MOST_ENTRIES || self.bytes() > self.budget {
            self.entries.remove(0);
        }
    }

    /// The length and the index. Of equals it is the latest, so that the others grow old.
    fn best_for(&self, tokens: &[u32]) -> Option<(usize, usize)> {
        self.sequences().map(|sequence| sequence.reusable(tokens)).zip(0..).max()
    }
}
