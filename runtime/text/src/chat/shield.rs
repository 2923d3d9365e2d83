//! Keeps control tokens that are spelled in messages from being parsed.
//!
//! A template may trim, cut and join messages, so their place in its output is unknown. Instead, the first
//! character of each spelling is swapped for a stand-in that occurs nowhere else. After rendering it is
//! swapped back, and the tokenizer is told that no control token starts there. Other text is untouched, and
//! the output is tokenized as a whole.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use quernel_base::error::TokenError;

use super::{Message, Role};
use crate::tokenizer::Tokenizer;

/// The two private-use planes.
const STAND_INS: RangeInclusive<char> = '\u{f0000}'..=char::MAX;

pub(super) struct Shield {
    taken: BTreeSet<char>,
    untried: RangeInclusive<char>,
    stand_ins: BTreeMap<char, char>,
}

impl Shield {
    /// A shield whose stand-ins occur in none of `texts`.
    pub(super) fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let taken = texts.flat_map(str::chars).filter(|c| STAND_INS.contains(c)).collect();
        Self { taken, untried: STAND_INS, stand_ins: BTreeMap::new() }
    }

    /// The message's text, with no control token spelled in it or begun at its end.
    pub(super) fn cover(&mut self, tokenizer: &Tokenizer, message: &Message) -> Result<String, TokenError> {
        let text = &message.content;
        // Templates look for these markers, to drop the reasoning of earlier turns.
        let except_thinking = message.role == Role::Assistant;
        let trimmed = text.trim_end();
        let mut covered = String::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            let starts_control = |text: &str| {
                text.get(at..).is_some_and(|rest| tokenizer.starts_control(rest, except_thinking))
            };
            covered.push(if starts_control(text) || starts_control(trimmed) { self.stand_in(c)? } else { c });
        }
        Ok(covered)
    }

    fn stand_in(&mut self, original: char) -> Result<char, TokenError> {
        if let Some(&stand_in) = self.stand_ins.get(&original) {
            return Ok(stand_in);
        }
        let stand_in = self.untried.find(|c| !self.taken.contains(c)).ok_or_else(|| {
            let reason = "the messages hold every private-use character; remove some".to_owned();
            TokenError::TemplateFailed { reason }
        })?;
        self.stand_ins.insert(original, stand_in);
        Ok(stand_in)
    }

    /// `rendered` with the original characters, and the sorted offsets of those that were covered.
    pub(super) fn uncover(&self, rendered: &str) -> (String, Vec<usize>) {
        let originals: BTreeMap<_, _> = self.stand_ins.iter().map(|(&c, &stand_in)| (stand_in, c)).collect();
        let mut text = String::with_capacity(rendered.len());
        let mut offsets = Vec::new();
        for c in rendered.chars() {
            let original = originals.get(&c).inspect(|_| offsets.push(text.len()));
            text.push(*original.unwrap_or(&c));
        }
        (text, offsets)
    }
}
