//! The loop that samples, drafts and stops.

use std::fmt;

use super::draft::{Drafter, MOST_GUESSES};
use super::{GenerateOptions, StopReason, TokenCounts};
use crate::text::TextStream;
use crate::{Canceller, Context, Error, Sampler};

/// Text that is generated as it is asked for. Dropping it stops early.
///
/// However it stops, the context is left with the prompt and all the [`tokens`](Self::tokens) but the last,
/// which was chosen and not yet evaluated. If it is cancelled within the prompt, the context keeps only the
/// part of that which it held before.
pub struct Generation<'a> {
    context: &'a mut Context,
    canceller: Canceller,
    sampler: Sampler,
    drafter: Option<Drafter>,
    stream: TextStream,
    /// The prompt, the generated tokens, and then those that a verified draft chose ahead of the caller.
    tokens: Vec<u32>,
    /// What `next_text` returned last.
    text: String,
    max_tokens: usize,
    counts: TokenCounts,
    stop_reason: Option<StopReason>,
}

/// Room for the text of any usual token, so that its buffer does not grow.
const TEXT_ROOM: usize = 1024;

impl<'a> Generation<'a> {
    pub(super) fn start(
        context: &'a mut Context,
        prompt: Vec<u32>,
        options: &GenerateOptions,
        starts_text: bool,
    ) -> Result<Self, Error> {
        context.model().tokenizer()?;
        let mut sampler = Sampler::new(&options.sampling)?;
        let evaluated_before = context.evaluated();
        let first = match context.evaluate_prompt(&prompt) {
            Ok(logits) => Some(sampler.sample(logits, &prompt)?),
            Err(Error::Cancelled) => None,
            Err(error) => return Err(error),
        };
        let evaluated = first.map_or(0, |_| (context.evaluated() - evaluated_before) as usize);
        let reused = context.tokens().len().min(prompt.len()).saturating_sub(evaluated);
        let max_tokens = options.max_tokens.unwrap_or(usize::MAX);
        let mut generation = Self {
            canceller: context.canceller(),
            sampler,
            drafter: options.draft.then(Drafter::new),
            stream: TextStream::new(&options.stop, starts_text),
            text: String::with_capacity(TEXT_ROOM + options.stop.iter().map(String::len).max().unwrap_or(0)),
            max_tokens,
            counts: TokenCounts { prompt: prompt.len(), reused, ..TokenCounts::default() },
            stop_reason: None,
            tokens: prompt,
            context,
        };
        match first {
            None => generation.stop_reason = Some(StopReason::Cancelled),
            Some(_) if max_tokens == 0 => generation.stop_reason = Some(StopReason::Length),
            Some(token) => {
                let room = generation.context.capacity() - generation.tokens.len();
                generation.tokens.reserve_exact(max_tokens.min(room + 1));
                generation.tokens.push(token);
            }
        }
        Ok(generation)
    }

    /// Generates until there is text to show, and returns it; or `None` once generation has stopped.
    ///
    /// A piece is never empty, and holds whole characters and no part of a stop string. Nothing is
    /// allocated. The text is the model's own, and may hold control characters.
    ///
    /// # Errors
    /// If the logits are not finite, which means that the weights are damaged.
    pub fn next_text(&mut self) -> Result<Option<&str>, Error> {
        self.text.clear();
        while self.text.is_empty() && self.stop_reason.is_none() {
            self.stop_reason = match self.choose_next() {
                Ok(()) => self.hand_out()?,
                Err(Error::ContextFull { .. }) => Some(StopReason::ContextFull),
                Err(Error::Cancelled) => Some(StopReason::Cancelled),
                Err(error) => return Err(error),
            };
            if self.stop_reason.is_some() {
                self.text.push_str(self.stream.finish());
            }
        }
        Ok(Some(&*self.text).filter(|text| !text.is_empty()))
    }

    /// Generates the rest of the text, and returns it whole.
    ///
    /// # Errors
    /// As for [`next_text`](Self::next_text).
    pub fn remaining_text(&mut self) -> Result<String, Error> {
        let mut whole = String::new();
        while let Some(text) = self.next_text()? {
            whole.push_str(text);
        }
        Ok(whole)
    }

    /// Why generation stopped, once it has.
    pub fn stop_reason(&self) -> Option<StopReason> {
        self.stop_reason
    }

    /// The tokens generated so far, with any end token and those that spell a stop string.
    pub fn tokens(&self) -> &[u32] {
        &self.tokens[self.counts.prompt..self.handed_out()]
    }

    /// How many tokens were evaluated, reused, generated and guessed so far.
    pub fn counts(&self) -> TokenCounts {
        self.counts
    }

    /// How many of `tokens` the caller knows of.
    fn handed_out(&self) -> usize {
        self.counts.prompt + self.counts.generated
    }

    /// Makes sure that a token is waiting to be handed out.
    fn choose_next(&mut self) -> Result<(), Error> {
        // The context would notice only after the rest of a draft.
        if self.canceller.is_cancelled() {
            self.canceller.reset();
            return Err(Error::Cancelled);
        }
        if self.tokens.len() > self.handed_out() { Ok(()) } else { self.step() }
    }

    /// Evaluates the last token with the guesses that follow it, and samples for as long as those are right.
    ///
    /// Logits do not depend on the batch, and the sampler sees just those that it would see with no guesses.
    fn step(&mut self) -> Result<(), Error> {
        let held = self.tokens.len() - 1;
        self.rewind_to(held);
        let mut batch = [self.tokens[held]; 1 + MOST_GUESSES];
        let guesses = self.guess(&mut batch[1..])?;
        let batch = &batch[..=guesses];

        let (tokens, sampler) = (&mut self.tokens, &mut self.sampler);
        let mut sampled = Ok(());
        self.context.evaluate_each(batch, |index, logits| {
            if tokens.len() == held + index + 1 && tokens.last() == Some(&batch[index]) {
                sampled = sampler.sample(logits, tokens).map(|token| tokens.push(token));
            }
        })?;
        sampled?;
        self.counts.drafted += guesses;
        self.counts.accepted += self.tokens.len() - held - 2;
        Ok(())
    }

    /// Writes the guesses that could save a step to `out`, and returns their number.
    fn guess(&self, out: &mut [u32]) -> Result<usize, Error> {
        let Some(drafter) = &self.drafter else { return Ok(0) };
        let tokenizer = self.context.model().tokenizer()?;
        let room = self.context.capacity().saturating_sub(self.tokens.len());
        let most = room.min(self.context.batch() - 1).min(self.max_tokens - self.counts.generated - 1);
        let guesses = drafter.guesses(&self.tokens).take(most).take_while(|&token| !tokenizer.is_end(token));
        Ok(out.iter_mut().zip(guesses).map(|(slot, token)| *slot = token).count())
    }

    /// Turns the waiting token into text, and says whether it is the last.
    fn hand_out(&mut self) -> Result<Option<StopReason>, Error> {
        let tokenizer = self.context.model().tokenizer()?;
        let token = self.tokens[self.handed_out()];
        self.counts.generated += 1;
        if tokenizer.is_end(token) {
            return Ok(Some(StopReason::EndToken(token)));
        }
        let known = &self.tokens[..self.handed_out()];
        if let Some(drafter) = &mut self.drafter {
            drafter.observe(known);
        }
        self.text.push_str(self.stream.push(tokenizer, token));
        let length = (self.counts.generated == self.max_tokens).then_some(StopReason::Length);
        Ok(self.stream.stopped_by().map(StopReason::StopString).or(length))
    }

    /// Takes back the guesses that were wrong or are not wanted.
    fn rewind_to(&mut self, len: usize) {
        if self.context.tokens().len() > len {
            self.context.rewind(len);
        }
    }
}

impl Drop for Generation<'_> {
    fn drop(&mut self) {
        self.rewind_to(self.counts.prompt + self.counts.generated.saturating_sub(1));
    }
}

impl fmt::Debug for Generation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Generation")
            .field("counts", &self.counts)
            .field("stop_reason", &self.stop_reason)
            .finish_non_exhaustive()
    }
}
