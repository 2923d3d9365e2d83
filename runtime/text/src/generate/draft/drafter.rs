//! What a drafter is asked, and what it answers.

use core::fmt;

use quernel_base::prelude::*;

use crate::generate::chooser::Chooser;
use crate::tokenizer::Tokenizer;

/// The most tokens guessed at once.
pub const MOST_GUESSES: usize = 7;

/// How often a model spells forced text as its tokenizer does.
const FORCED_CHANCE: f32 = 0.85;

/// Guesses what the model will say. No guess changes the text: a right one saves a step.
///
/// A [`Speculator`](crate::Speculator) decides when to ask, and which guesses to verify. From one call to the
/// next the tokens may grow, shrink or change altogether.
///
/// ```
/// # use quernel_text as quernel;
/// use quernel::{Draft, Drafter, Guess};
///
/// /// Knows what usually follows each token.
/// struct Bigrams(Vec<Guess>);
///
/// impl Drafter for Bigrams {
///     fn guess(&mut self, draft: &mut Draft<'_>) -> Option<Guess> {
///         self.0.get(*draft.tokens().last()? as usize).copied()
///     }
/// }
/// ```
pub trait Drafter {
    /// The token that follows the draft's, if it has any idea.
    fn guess(&mut self, draft: &mut Draft<'_>) -> Option<Guess>;

    /// How many tokens it would have to work through, to guess what follows `tokens`. Default 0, for a drafter
    /// that keeps no cache.
    fn unread(&mut self, tokens: &[u32]) -> usize {
        _ = tokens;
        0
    }

    /// Works through the first `count` of those. So a long prompt is read in parts, between steps, and only if
    /// that is likely to pay.
    fn read(&mut self, tokens: &[u32], count: usize) {
        _ = (tokens, count);
    }

    /// Gives up on all but `keep` of `tokens`, because reading more would take too long. By default it does not,
    /// and then a drafter that is far behind may never be asked.
    fn skip(&mut self, tokens: &[u32], keep: usize) {
        _ = (tokens, keep);
    }
}

/// A token that may come next.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Guess {
    /// The token. One that the model lacks is dropped.
    pub token: u32,
    /// The chance that it is right if the guesses before it are, from 0 to 1. It may be rough, since it is
    /// corrected by how guesses turn out.
    pub confidence: f32,
}

impl Guess {
    /// A guess at `token`.
    pub fn new(token: u32, confidence: f32) -> Self {
        Self { token, confidence }
    }
}

/// The text so far, and the guesses that have been added to it.
pub struct Draft<'a> {
    tokens: &'a mut Vec<u32>,
    chooser: &'a mut Chooser,
    limits: Limits<'a>,
    /// Where the guesses start.
    chosen: usize,
}

/// Which guesses could save a step.
pub struct Limits<'a> {
    pub tokenizer: &'a Tokenizer,
    /// The logits in a row of the model's.
    pub vocab_size: usize,
    pub most_guesses: usize,
    /// The tokens that the reply has, and those that it may still get.
    pub generated: usize,
    pub remaining: usize,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(tokens: &'a mut Vec<u32>, chooser: &'a mut Chooser, limits: Limits<'a>) -> Self {
        Self { chosen: tokens.len(), tokens, chooser, limits }
    }

    /// The prompt, the reply so far, and then the guesses.
    pub fn tokens(&self) -> &[u32] {
        self.tokens
    }

    /// The last of the [`tokens`](Self::tokens), which are only guessed.
    pub fn guesses(&self) -> &[u32] {
        &self.tokens[self.chosen..]
    }

    /// What the reply's sampler would choose next from these logits: with its settings, bias, penalties, suppressed
    /// tokens and constraint, and with the random number that it will draw there. `None` if a logit is not finite.
    pub fn choose(&mut self, logits: &[f32]) -> Option<Guess> {
        let logits = &logits[..logits.len().min(self.limits.vocab_size)];
        let ahead = self.guesses().len();
        let (token, confidence) = self.chooser.foresee(logits, self.tokens, ahead)?;
        Some(Guess { token, confidence })
    }

    /// The next token of any text that the constraint forces. The model may still spell that text otherwise.
    pub(super) fn forced(&mut self) -> Option<Guess> {
        let (guesses, last) = (&self.tokens[self.chosen..], *self.tokens.last()?);
        let token = self.chooser.guide()?.forced_after(guesses, last, self.limits.tokenizer)?;
        Some(Guess::new(token, FORCED_CHANCE))
    }

    pub(super) fn limits(&self) -> &Limits<'a> {
        &self.limits
    }

    /// How many more guesses fit.
    pub(super) fn room(&self) -> usize {
        self.limits.most_guesses - self.guesses().len()
    }

    /// Adds a guess, and says whether it did. No step follows an end token, so guessing one saves none. Nor
    /// does one that the constraint forbids, or ends with.
    pub(super) fn push(&mut self, token: u32) -> bool {
        let Limits { tokenizer, vocab_size, .. } = self.limits;
        let is_useful = self.room() > 0 && (token as usize) < vocab_size && !tokenizer.is_end(token);
        if !is_useful {
            return false;
        }
        self.tokens.push(token);
        let fits = self.chooser.guide().is_none_or(|guide| guide.goes_on_after(&self.tokens[self.chosen..]));
        self.tokens.truncate(self.tokens.len() - usize::from(!fits));
        fits
    }

    pub(super) fn keep_guesses(&mut self, count: usize) {
        self.tokens.truncate(self.chosen + count);
    }
}

impl fmt::Debug for Draft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").field("guesses", &self.guesses()).finish_non_exhaustive()
    }
}
