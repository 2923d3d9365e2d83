//! The text of a reply that is yet to become events, and the markers in it.

use std::ops::Range;

use crate::tokenizer::Tokenizer;

/// Text that opens or closes something. If the vocabulary has a token for it, only that token counts: a model
/// that quotes a marker from a message, where it was plain text, calls nothing.
#[derive(Clone, Debug)]
pub(super) struct Marker {
    pub(super) spelling: String,
    pub(super) token: Option<u32>,
}

impl Marker {
    pub(super) fn new(tokenizer: &Tokenizer, spelling: &str) -> Self {
        Self { spelling: spelling.into(), token: tokenizer.matched_token(spelling) }
    }
}

/// Whether something stands at a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Seen {
    Yes,
    /// More text will tell.
    Maybe,
    No,
}

#[derive(Debug, Default)]
pub(super) struct Unread {
    pub(super) text: String,
    /// The bytes that came before `text`.
    taken: usize,
    /// Where the markers' tokens start, in all the text. Sorted.
    marker_starts: Vec<usize>,
    /// Whether no more will come.
    pub(super) is_whole: bool,
}

impl Unread {
    pub(super) fn push(&mut self, text: &str, marker_starts: Vec<usize>) {
        self.text += text;
        self.marker_starts.extend(marker_starts);
    }

    pub(super) fn take(&mut self, len: usize) -> String {
        self.taken += len;
        self.text.drain(..len).collect()
    }

    pub(super) fn sees_text(&self, text: &str, at: usize) -> Seen {
        match &self.text[at..] {
            rest if rest.starts_with(text) => Seen::Yes,
            rest if !self.is_whole && text.starts_with(rest) => Seen::Maybe,
            _ => Seen::No,
        }
    }

    pub(super) fn sees(&self, marker: &Marker, at: usize) -> Seen {
        let is_spelled =
            || marker.token.is_some() && self.marker_starts.binary_search(&(self.taken + at)).is_err();
        match self.sees_text(&marker.spelling, at) {
            Seen::Yes | Seen::Maybe if is_spelled() => Seen::No,
            seen => seen,
        }
    }

    /// How far before the end of `part` each of the `markers` in it starts. Sorted.
    pub(super) fn distances_to_end(&self, markers: &[Marker], part: Range<usize>) -> Vec<usize> {
        let places = self.text[part.clone()].char_indices().rev().map(|(at, _)| part.start + at);
        let starts = places.filter(|&at| markers.iter().any(|marker| self.sees(marker, at) == Seen::Yes));
        starts.map(|at| part.end - at).collect()
    }

    /// The first place where `marker` is or may be, or else the end, and whether it is there.
    pub(super) fn find(&self, marker: &Marker) -> (usize, bool) {
        let mut places = self.text.char_indices().map(|(at, _)| (at, self.sees(marker, at)));
        let found = places.find(|&(_, seen)| seen != Seen::No);
        found.map_or((self.text.len(), false), |(at, seen)| (at, seen == Seen::Yes))
    }
}
