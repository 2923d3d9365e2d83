//! From a prompt to streamed text: a decoder that drives a context. See `docs/library.md`.

use std::fmt;

use quernel_engine::Error;
use quernel_text::{
    Decoder, GenerateOptions, Logprobs, Message, StopReason, TokenCounts, TokenError, Tokenizer,
};

use crate::cancel::Canceller;
use crate::context::Context;
use crate::prompt::common_start;

/// A snapshot serves for at least this many tokens before it, even from a state file.
const SNAPSHOT_REACH: usize = 8;

impl Context {
    /// Starts the assistant's next turn of a conversation, through the model's chat template.
    ///
    /// Pass the whole conversation each time: what the context holds already is not evaluated again.
    ///
    /// ```
    /// # use quernel_api as quernel;
    /// use quernel::{ContextOptions, GenerateOptions, Message, Model};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.gguf");
    /// # let tiny = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/models/llama");
    /// # quernel::quantize(tiny, &path, quernel::Recipe::Q8_0, &Default::default())?;
    ///
    /// let model = Model::open(path)?;
    /// let mut context = model.context(&ContextOptions::default())?;
    /// let options = GenerateOptions::default().max_tokens(16);
    /// let mut answer = context.answer(&[Message::user("Why is the sky blue?")], &options)?;
    /// while let Some(text) = answer.next_text()? {
    ///     print!("{text}");
    /// }
    /// # assert!(answer.stop_reason().is_some() && answer.counts().generated > 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the model has no usable chat template, or as for [`generate`](Self::generate).
    pub fn answer(
        &mut self,
        messages: &[Message],
        options: &GenerateOptions,
    ) -> Result<Generation<'_>, Error> {
        let prompt = self.chat_prompt(messages, options);
        let lasting = prompt.as_ref().ok().map(|prompt| self.lasting_part(prompt, messages, options));
        let canceller = self.next_answer.take();
        match prompt {
            Err(Error::Cancelled) => Generation::cancelled(self, options),
            prompt => Generation::start(self, canceller, prompt?, lasting, options, Decoder::answer),
        }
    }

    /// Starts to continue plain text, after BOS if the model wants one. What spells a control token stays
    /// text.
    ///
    /// # Errors
    /// As for [`generate`](Self::generate).
    pub fn complete(&mut self, text: &str, options: &GenerateOptions) -> Result<Generation<'_>, Error> {
        let canceller = self.next_answer.take();
        let prompt = self.plain_prompt(text, Tokenizer::encode)?;
        Generation::start(self, canceller, prompt, None, options, Decoder::continuation)
    }

    /// Evaluates `prompt`, as [`evaluate_prompt`](Self::evaluate_prompt) does, and starts to continue it.
    ///
    /// # Errors
    /// If the prompt is empty, longer than the context or outside the model's vocabulary, a sampling option
    /// is out of range, or the model has no usable tokenizer. Being cancelled is a [`StopReason`].
    pub fn generate(&mut self, prompt: &[u32], options: &GenerateOptions) -> Result<Generation<'_>, Error> {
        let canceller = self.next_answer.take();
        Generation::start(self, canceller, prompt.to_vec(), None, options, Decoder::continuation)
    }
}

/// Text that is generated as it is asked for. Dropping it stops early.
///
/// However it stops, the context is left with the prompt and all the [`tokens`](Self::tokens) but the last,
/// which was chosen and not yet evaluated. If it is cancelled within the prompt, the context keeps only the
/// part of that which it held before.
pub struct Generation<'a> {
    context: &'a mut Context,
    /// This answer's own, beside the context's.
    canceller: Option<Canceller>,
    decoder: Decoder,
    reused: usize,
}

impl<'a> Generation<'a> {
    /// `lasting` is how much of `prompt` the next one is expected to start with, if that is known.
    fn start(
        context: &'a mut Context,
        canceller: Option<Canceller>,
        prompt: Vec<u32>,
        lasting: Option<usize>,
        options: &GenerateOptions,
        new_decoder: fn(Vec<u32>, usize, &GenerateOptions) -> Result<Decoder, TokenError>,
    ) -> Result<Self, Error> {
        let tokenizer = context.model().tokenizer()?;
        let mut decoder = new_decoder(prompt.clone(), context.capacity(), options)?;
        decoder.prepare(tokenizer);
        decoder.limit_to_batch(context.batch());
        let held = common_start(context.tokens(), &prompt);
        context.sequence.set_prompt(&prompt)?;
        let mut generation = Self { reused: context.sequence.cached(), context, canceller, decoder };
        match lasting.filter(|lasting| lasting + SNAPSHOT_REACH < prompt.len()) {
            None => generation.evaluate()?,
            Some(lasting) => {
                let outcome = generation.evaluate_with_snapshot_at(lasting, &prompt);
                if generation.context.tokens().len() < prompt.len() {
                    generation.context.rewind(held);
                }
                outcome?;
            }
        }
        Ok(generation)
    }

    /// Evaluates the `prompt` that the context is waiting with, but takes the snapshot after `lasting` tokens and
    /// not at the end: a model that forgets old positions could not go back to there from the end.
    fn evaluate_with_snapshot_at(&mut self, lasting: usize, prompt: &[u32]) -> Result<(), Error> {
        let mut done = self.reused;
        // Otherwise that place is behind, where an earlier prompt left its snapshot.
        if done < lasting + SNAPSHOT_REACH {
            done = lasting.max(done + 1);
            self.context.sequence.set_prompt(&prompt[..done])?;
            if !self.finish(|_, _| Ok(()))? {
                return Ok(());
            }
        }
        self.context.rewind(done);
        self.context.sequence.push(&prompt[done..])?;
        self.evaluate()
    }

    /// One that was cancelled before it had a prompt, and leaves the context as it is.
    fn cancelled(context: &'a mut Context, options: &GenerateOptions) -> Result<Self, Error> {
        context.canceller.reset();
        let mut decoder = Decoder::answer(context.tokens().to_vec(), context.capacity(), options)?;
        decoder.cancel();
        Ok(Self { reused: context.tokens().len(), context, canceller: None, decoder })
    }

    /// Generates until there is text to show, and returns it; or `None` once generation has stopped.
    ///
    /// A piece is never empty, and holds whole characters and no part of a stop string. By default nothing is
    /// allocated. The text is the model's own, and may hold control characters.
    ///
    /// # Errors
    /// If the logits are not finite, which means that the weights are damaged.
    pub fn next_text(&mut self) -> Result<Option<&str>, Error> {
        let model = self.context.model().clone();
        let tokenizer = model.tokenizer()?;
        loop {
            if self.stop_reason().is_none() && self.context.canceller.take_with(self.canceller.as_ref()) {
                self.decoder.cancel();
            }
            if self.decoder.next_text(tokenizer).is_some() || self.stop_reason().is_some() {
                return Ok(self.decoder.latest_text());
            }
            let proposal = match &mut self.context.speculator {
                Some(speculator) => self.decoder.propose_with(tokenizer, speculator),
                None => self.decoder.propose(tokenizer),
            };
            if let Some((tokens, wanted)) = proposal {
                self.context.sequence.set_tokens(tokens, wanted)?;
                self.evaluate()?;
                // A step that was cancelled did not run.
                if let (Some(speculator), None) = (&mut self.context.speculator, self.decoder.stop_reason()) {
                    speculator.end_step();
                }
            }
        }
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
        self.decoder.stop_reason()
    }

    /// The tokens generated so far, with any end token and those that spell a stop string.
    pub fn tokens(&self) -> &[u32] {
        self.decoder.tokens()
    }

    /// One for each of the [`tokens`](Self::tokens), if [`logprobs`](field@GenerateOptions::logprobs) asks for them.
    pub fn logprobs(&self) -> &[Logprobs] {
        self.decoder.logprobs()
    }

    /// How many tokens were evaluated, reused, generated and guessed so far.
    pub fn counts(&self) -> TokenCounts {
        let mut counts = self.decoder.counts();
        counts.reused = self.reused;
        counts
    }

    /// Gives the decoder the logits that the context is waiting for.
    fn evaluate(&mut self) -> Result<(), Error> {
        self.finish(Decoder::accept).map(drop)
    }

    /// Gives `take` those logits. Returns false if it was cancelled first.
    fn finish(&mut self, take: fn(&mut Decoder, &[f32]) -> Result<(), TokenError>) -> Result<bool, Error> {
        match self.context.finish(self.canceller.as_ref(), &mut |logits| Ok(take(&mut self.decoder, logits)?))
        {
            Err(Error::Cancelled) => self.decoder.cancel(),
            outcome => return outcome.map(|()| true),
        }
        Ok(false)
    }
}

impl Drop for Generation<'_> {
    /// Takes back the guesses that were wrong or are not wanted.
    fn drop(&mut self) {
        let TokenCounts { prompt, generated, .. } = self.counts();
        self.context.rewind(prompt + generated.saturating_sub(1));
    }
}

impl fmt::Debug for Generation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Generation")
            .field("counts", &self.counts())
            .field("stop_reason", &self.stop_reason())
            .finish_non_exhaustive()
    }
}
