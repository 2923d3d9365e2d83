//! Following one reply through a constraint.

use quernel_base::error::TokenError;

use super::cursor::{Cursor, Mask, guarded};
use super::{invalid, lookahead};
use crate::guide::Guide;
use crate::tokenizer::Tokenizer;

pub(super) struct Follower {
    cursor: Cursor,
    /// Computed as soon as a token is chosen, since it shows whether the reply needs another step.
    mask: Result<Mask, String>,
    /// Keeps up with `cursor`, and tries guesses. That can use up a lexer's fuel, which must not fail the reply.
    scout: Option<Cursor>,
    /// The last guesses that text was forced after, and then its tokens.
    plan: Vec<u32>,
}

impl Follower {
    pub(super) fn new(mut cursor: Cursor) -> Self {
        Self { mask: guarded(|| cursor.mask()), cursor, scout: None, plan: Vec::new() }
    }

    /// A scout that fails is replaced for the next question.
    fn scout<T>(&mut self, ask: impl FnOnce(&mut Cursor) -> Result<T, String>) -> Result<T, String> {
        self.mask.as_ref()?;
        let mut scout = self.scout.take().unwrap_or_else(|| self.cursor.independent());
        let answer = guarded(|| ask(&mut scout))?;
        self.scout = Some(scout);
        Ok(answer)
    }
}

impl Guide for Follower {
    fn prepare(&mut self, tokenizer: &Tokenizer) {
        if !self.cursor.trie().is_of(tokenizer) {
            self.mask = Err("it was compiled for another tokenizer".into());
        }
    }

    fn mask(&self, logits: &mut [f32]) -> Result<(), TokenError> {
        self.mask.as_ref().map(|mask| mask.apply(logits)).map_err(|reason| invalid(reason.clone()))
    }

    fn advance(&mut self, token: u32) {
        if self.cursor.trie().ends.contains(&token) {
            return;
        }
        self.mask = guarded(|| self.cursor.advance(token).and_then(|()| self.cursor.mask()));
        self.scout.take_if(|scout| guarded(|| scout.advance(token)).is_err());
        self.plan.clear();
    }

    fn end(&self) -> Option<u32> {
        self.mask.as_ref().is_ok_and(|mask| mask.is_complete).then(|| self.cursor.trie().ends[0])
    }

    fn goes_on_after(&mut self, guesses: &[u32]) -> bool {
        self.scout(|scout| lookahead::goes_on(scout, guesses)).unwrap_or(false)
    }

    fn forced_after(&mut self, guesses: &[u32], last: u32, tokenizer: &Tokenizer) -> Option<u32> {
        if !self.plan.starts_with(guesses) || self.plan.len() == guesses.len() {
            let forced =
                self.scout(|scout| lookahead::forced_tokens(scout, guesses, last, tokenizer)).ok()?;
            self.plan = [guesses, &forced].concat();
        }
        self.plan.get(guesses.len()).copied()
    }

    fn mask_after(&mut self, guesses: &[u32], logits: &mut [f32]) -> Result<(), TokenError> {
        if guesses.is_empty() {
            return self.mask(logits);
        }
        let mask = self.scout(|scout| {
            let mut ahead = scout.clone();
            guesses.iter().try_for_each(|&token| ahead.advance(token))?;
            ahead.mask()
        });
        mask.map(|mask| mask.apply(logits)).map_err(invalid)
    }
}
