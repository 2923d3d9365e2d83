//! Finds the tokens that are matched whole, before any merging.

use quernel_base::prelude::*;

use super::vocabulary::{Kind, Vocabulary};

/// The tokens of one kind in byte order, searched like a trie.
pub(super) struct Matcher {
    sorted: Vec<u32>,
    first_bytes: [bool; 256],
}

/// What starts a text.
#[derive(Default)]
pub(super) struct Match {
    /// The length and id of the longest token.
    pub(super) longest: Option<(usize, u32)>,
}

impl Matcher {
    pub(super) fn new(vocabulary: &Vocabulary, kind: Kind) -> Self {
        let mut sorted: Vec<u32> = vocabulary.ids().filter(|&id| vocabulary.kind(id) == Some(kind)).collect();
        sorted.sort_by_key(|&token| vocabulary.bytes(token));
        let mut first_bytes = [false; 256];
        for &byte in sorted.iter().filter_map(|&token| vocabulary.bytes(token).first()) {
            first_bytes[usize::from(byte)] = true;
        }
        Self { sorted, first_bytes }
    }

    #[inline]
    pub(super) fn at_start(&self, vocabulary: &Vocabulary, text: &[u8]) -> Match {
        match text.first() {
            Some(&byte) if self.first_bytes[usize::from(byte)] => self.search(vocabulary, text),
            _ => Match::default(),
        }
    }

    fn search(&self, vocabulary: &Vocabulary, text: &[u8]) -> Match {
        let mut tokens = &self.sorted[..];
        let mut longest = None;
        for (at, byte) in text.iter().enumerate() {
            let next_byte = |&token: &u32| vocabulary.bytes(token).get(at);
            tokens = &tokens[tokens.partition_point(|token| next_byte(token) < Some(byte))..];
            tokens = &tokens[..tokens.partition_point(|token| next_byte(token) == Some(byte))];
            match tokens.first() {
                None => return Match { longest },
                Some(&token) if vocabulary.bytes(token).len() == at + 1 => longest = Some((at + 1, token)),
                Some(_) => {}
            }
        }
        Match { longest }
    }
}
