//! Sampling, drafting and stopping for one reply.

use core::fmt;

use quernel_base::error::TokenError;
use quernel_base::prelude::*;

use super::chooser::Chooser;
use super::draft::{Draft, Limits, MOST_GUESSES, PromptLookup, Speculator};
use super::options::{GenerateOptions, StopReason, TokenCounts};
use super::reasoning;
use crate::logprobs::Logprobs;
use crate::stream::TextStream;
use crate::tokenizer::Tokenizer;

/// Room for the text of any usual token, so that its buffer does not grow.
const TEXT_ROOM: usize = 1024;

/// One reply in progress. It borrows nothing and runs no model, so any number can share steps.
///
/// Until it has a [`stop_reason`](Self::stop_reason): evaluate what it [`propose`](Self::propose)s, let it
/// [`accept`](Self::accept) the logits, and take its [`next_text`](Self::next_text) while there is any.
pub struct Decoder {
    chooser: Chooser,
    lookup: Option<PromptLookup>,
    most_guesses: usize,
    /// The logits in a row, once it has seen one.
    vocab_size: usize,
    stream: TextStream,
    is_answer: bool,
    /// Whether it has taken what it needs from the tokenizer.
    is_prepared: bool,
    /// The reasoning's opening tag, if the prompt wrote it and the reader has yet to see it.
    opening: String,
    /// The prompt, the tokens that are handed out as text, those that are only chosen, and then guesses.
    tokens: Vec<u32>,
    /// Where the guesses start.
    chosen: usize,
    /// Guesses count once they have been evaluated, since a proposal may be made again.
    uncounted_guesses: usize,
    /// Whether the next logits follow the chosen tokens, and not a wrong guess.
    expects_logits: bool,
    /// What `next_text` returned last.
    text: String,
    /// How many alternatives are wanted, and the log-probabilities of the chosen tokens.
    alternatives: Option<usize>,
    logprobs: Vec<Logprobs>,
    max_tokens: usize,
    capacity: usize,
    counts: TokenCounts,
    stop_reason: Option<StopReason>,
}

impl Decoder {
    /// Starts to continue `prompt`, in a sequence that can hold `capacity` tokens.
    ///
    /// # Errors
    /// If a sampling option is out of its range.
    pub fn continuation(
        prompt: Vec<u32>,
        capacity: usize,
        options: &GenerateOptions,
    ) -> Result<Self, TokenError> {
        Self::new(prompt, capacity, options, false)
    }

    /// Like [`continuation`](Self::continuation), for the prompt of a chat template. The reply is a text of its
    /// own: it loses the space that SentencePiece puts in front of one, and if the prompt ends by opening the
    /// reasoning, it starts with that tag.
    pub fn answer(prompt: Vec<u32>, capacity: usize, options: &GenerateOptions) -> Result<Self, TokenError> {
        Self::new(prompt, capacity, options, true)
    }

    fn new(
        mut tokens: Vec<u32>,
        capacity: usize,
        options: &GenerateOptions,
        is_answer: bool,
    ) -> Result<Self, TokenError> {
        let max_tokens = options.max_tokens.unwrap_or(usize::MAX);
        // If that much cannot be had at once, the tokens grow as they come.
        _ = tokens.try_reserve_exact(max_tokens.min(capacity.saturating_sub(tokens.len()).saturating_add(1)));
        Ok(Self {
            chooser: Chooser::new(options, tokens.len(), is_answer)?,
            lookup: options.draft.then(PromptLookup::new),
            most_guesses: MOST_GUESSES,
            vocab_size: 0,
            stream: TextStream::new(&options.stop, is_answer),
            is_answer,
            is_prepared: false,
            opening: String::new(),
            chosen: tokens.len(),
            uncounted_guesses: 0,
            expects_logits: true,
            text: String::with_capacity(TEXT_ROOM + options.stop.iter().map(String::len).max().unwrap_or(0)),
            alternatives: options.logprobs,
            logprobs: Vec::new(),
            max_tokens,
            capacity,
            counts: TokenCounts { prompt: tokens.len(), ..TokenCounts::default() },
            stop_reason: None,
            tokens,
        })
    }

    /// All the tokens that its sequence should have, and how many of the last need logits: the arguments of
    /// `Sequence::set_tokens`. `None` once it has stopped, or while it has text to hand out.
    pub fn propose(&mut self, tokenizer: &Tokenizer) -> Option<(&[u32], usize)> {
        self.propose_by(tokenizer, PromptLookup::extend)
    }

    /// Like [`propose`](Self::propose), with the guesses of a speculator's drafter too. Call
    /// [`Speculator::end_step`] once they are evaluated. The drafter is not used before the first token.
    pub fn propose_with(
        &mut self,
        tokenizer: &Tokenizer,
        speculator: &mut Speculator,
    ) -> Option<(&[u32], usize)> {
        self.propose_by(tokenizer, |lookup, draft| speculator.extend(draft, lookup))
    }

    fn propose_by(
        &mut self,
        tokenizer: &Tokenizer,
        guess: impl FnOnce(&mut PromptLookup, &mut Draft<'_>),
    ) -> Option<(&[u32], usize)> {
        self.prepare(tokenizer);
        if self.stop_reason.is_some() || self.handed_out() < self.chosen || self.is_full() {
            return None;
        }
        self.tokens.truncate(self.chosen);
        let limits = self.limits(tokenizer);
        if let Some(lookup) = &mut self.lookup {
            guess(lookup, &mut Draft::new(&mut self.tokens, &mut self.chooser, limits));
        }
        if self.chooser.has_hook() && self.tokens.len() > self.chosen {
            self.drop_guesses_from_stop(tokenizer);
        }
        let count = self.tokens.len() - self.chosen;
        (self.uncounted_guesses, self.expects_logits) = (count, true);
        Some((&self.tokens, count + 1))
    }

    /// Takes the next row of the logits that were asked for. It samples for as long as the guesses were right,
    /// and so sees just the rows that it would see with no guesses.
    ///
    /// # Errors
    /// If a logit is not finite, a bias is for a token that has none, every token is masked, or the constraint
    /// is too complex to follow.
    pub fn accept(&mut self, logits: &[f32]) -> Result<(), TokenError> {
        if !core::mem::take(&mut self.expects_logits) || self.stop_reason.is_some() {
            return Ok(());
        }
        let token = match self.chooser.choose(logits, &self.tokens[..self.chosen]) {
            Err(error @ TokenError::NonFiniteLogit { .. }) => return Err(error),
            // With no guesses, the text before this row would come out first, and might stop the reply.
            Err(_) if self.handed_out() < self.chosen => return Ok(()),
            outcome => outcome?,
        };
        self.vocab_size = logits.len();
        self.counts.drafted += core::mem::take(&mut self.uncounted_guesses);
        if self.max_tokens == 0 {
            self.stop_reason = Some(StopReason::Length);
            return Ok(());
        }
        self.expects_logits = self.tokens.get(self.chosen) == Some(&token);
        if self.expects_logits {
            self.counts.accepted += 1;
        } else {
            self.tokens.truncate(self.chosen);
            self.tokens.push(token);
        }
        self.chosen += 1;
        self.expects_logits &= self.chooser.end().is_none();
        self.logprobs.extend(self.alternatives.map(|top| Logprobs::new(logits, token, top)));
        Ok(())
    }

    /// The next text that can be shown, or `None` if it needs logits first or has stopped.
    ///
    /// The text is never empty, and holds whole characters and no part of a stop string.
    pub fn next_text(&mut self, tokenizer: &Tokenizer) -> Option<&str> {
        self.prepare(tokenizer);
        self.text.clear();
        while self.text.is_empty() && self.stop_reason.is_none() && self.handed_out() < self.chosen {
            self.stop_reason = self.hand_out(tokenizer);
        }
        if self.text.is_empty() && self.is_full() {
            self.stop_reason.get_or_insert(StopReason::ContextFull);
        }
        if self.stop_reason.is_some() {
            self.text.push_str(self.stream.finish());
        }
        self.latest_text()
    }

    /// Stops it, unless it has stopped. [`next_text`](Self::next_text) then releases any text that was held back.
    pub fn cancel(&mut self) {
        self.stop(StopReason::Cancelled);
    }

    pub(crate) fn stop(&mut self, reason: StopReason) {
        self.stop_reason.get_or_insert(reason);
    }

    #[cfg(feature = "std")]
    pub(crate) fn stream_mut(&mut self) -> &mut TextStream {
        &mut self.stream
    }

    /// Why it stopped, once it has.
    pub fn stop_reason(&self) -> Option<StopReason> {
        self.stop_reason
    }

    /// The tokens generated so far, with any end token and those that spell a stop string.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens[self.counts.prompt..self.handed_out()]
    }

    /// One for each of the [`tokens`](Self::tokens), if [`logprobs`](field@GenerateOptions::logprobs) asks for them.
    pub fn logprobs(&self) -> &[Logprobs] {
        self.logprobs.get(..self.counts.generated).unwrap_or_default()
    }

    /// How many tokens were generated and guessed so far. It cannot know of any that were reused.
    pub fn counts(&self) -> TokenCounts {
        self.counts
    }

    /// What [`next_text`](Self::next_text) returned last.
    #[doc(hidden)]
    pub fn latest_text(&self) -> Option<&str> {
        Some(&*self.text).filter(|text| !text.is_empty())
    }

    /// Needed before [`accept`](Self::accept) only if nothing was proposed.
    #[doc(hidden)]
    pub fn prepare(&mut self, tokenizer: &Tokenizer) {
        if core::mem::replace(&mut self.is_prepared, true) {
            return;
        }
        self.chooser.prepare(tokenizer);
        if self.is_answer {
            self.opening = reasoning::opening(tokenizer, &self.tokens[..self.counts.prompt]);
        }
    }

    /// From now on, guesses only as many tokens as fit in a step of `batch`: none for 1. That changes no result.
    pub fn limit_to_batch(&mut self, batch: usize) {
        self.most_guesses = MOST_GUESSES.min(batch.saturating_sub(1));
    }

    /// How many of `tokens` the caller knows of.
    fn handed_out(&self) -> usize {
        self.counts.prompt + self.counts.generated
    }

    /// Whether the last chosen token has no room. A prompt that has none is for the sequence to refuse.
    fn is_full(&self) -> bool {
        self.chosen > self.capacity.max(self.counts.prompt)
    }

    fn limits<'a>(&self, tokenizer: &'a Tokenizer) -> Limits<'a> {
        let (room, generated) = (self.capacity.saturating_sub(self.chosen), self.counts.generated);
        let remaining = room.min(self.max_tokens.saturating_sub(generated + 1));
        let most_guesses = remaining.min(self.most_guesses);
        Limits { tokenizer, vocab_size: self.vocab_size, most_guesses, generated, remaining }
    }

    /// A hook must not see the rows that follow a stop string.
    fn drop_guesses_from_stop(&mut self, tokenizer: &Tokenizer) {
        let mut stream = self.stream.clone();
        let before_stop = self.tokens[self.chosen..].iter().take_while(|&&token| {
            stream.push(tokenizer, token);
            stream.stopped_by().is_none()
        });
        self.tokens.truncate(self.chosen + before_stop.count());
    }

    /// Turns the next chosen token into text, and says whether it is the last.
    fn hand_out(&mut self, tokenizer: &Tokenizer) -> Option<StopReason> {
        let token = self.tokens[self.handed_out()];
        self.counts.generated += 1;
        if tokenizer.is_end(token) {
            return Some(StopReason::EndToken(token));
        }
        let known = &self.tokens[..self.handed_out()];
        if let Some(lookup) = &mut self.lookup {
            lookup.observe(known);
        }
        self.text.extend(self.opening.drain(..));
        self.text.push_str(self.stream.push(tokenizer, token));
        let length = (self.counts.generated == self.max_tokens).then_some(StopReason::Length);
        let end = self.chooser.end().filter(|_| self.handed_out() == self.chosen).map(StopReason::EndToken);
        self.stream.stopped_by().map(StopReason::StopString).or(end).or(length)
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder")
            .field("counts", &self.counts)
            .field("stop_reason", &self.stop_reason)
            .finish_non_exhaustive()
    }
}
