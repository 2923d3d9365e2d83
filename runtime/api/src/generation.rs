//! From a prompt to streamed text: a decoder that drives a context. See `docs/rust.md`.

use std::fmt;

use quernel_base::tokens::common_prefix;
use quernel_engine::Error;
use quernel_text::{
    Chat, Decoder, Event, GenerateOptions, Logprobs, Message, Reply, StopReason, TokenCounts, TokenError,
    Tokenizer,
};

use crate::cancel::Canceller;
use crate::context::Context;
use crate::prompt::Prompt;

impl Context {
    /// Starts the assistant's next turn of a conversation, through the model's chat template.
    ///
    /// Pass the whole conversation each time: what the context holds already is not evaluated again.
    ///
    /// ```
    /// # use quernel_api as quernel;
    /// use quernel::{ContextOptions, GenerateOptions, Message, Model};
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/lfm2.gguf");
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
        self.reply(&Chat::new(messages), options)
    }

    /// Like [`answer`](Self::answer), for a chat that may have tools, or a last message to continue. Read it with
    /// [`Generation::next_event`]. `docs/json-and-tools.md` has an example.
    ///
    /// # Errors
    /// As for [`Model::chat_prompt`](crate::Model::chat_prompt) and [`generate`](Self::generate).
    pub fn reply(&mut self, chat: &Chat, options: &GenerateOptions) -> Result<Generation<'_>, Error> {
        let prompt = self.prompter(options).prompt(chat);
        let canceller = self.next_answer.take();
        match prompt {
            Err(Error::Cancelled) => Generation::cancelled(self, options),
            prompt => Generation::start(self, canceller, &prompt?, options),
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
        Generation::start(self, canceller, &Prompt::from_tokens(prompt), options)
    }

    /// Evaluates `prompt`, as [`evaluate_prompt`](Self::evaluate_prompt) does, and starts to continue it.
    ///
    /// # Errors
    /// If the prompt is empty, longer than the context or outside the model's vocabulary, a sampling option
    /// is out of range, or the model has no usable tokenizer. Being cancelled is a [`StopReason`].
    pub fn generate(&mut self, prompt: &[u32], options: &GenerateOptions) -> Result<Generation<'_>, Error> {
        let canceller = self.next_answer.take();
        Generation::start(self, canceller, &Prompt::from_tokens(prompt.to_vec()), options)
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
    reply: Reply,
    reused: usize,
}

impl<'a> Generation<'a> {
    fn start(
        context: &'a mut Context,
        canceller: Option<Canceller>,
        prompt: &Prompt,
        options: &GenerateOptions,
    ) -> Result<Self, Error> {
        let tokenizer = context.model().tokenizer()?;
        let mut reply = prompt.reply(context.capacity(), options)?;
        reply.decoder_mut().prepare(tokenizer);
        reply.decoder_mut().limit_to_batch(context.batch());
        let held = common_prefix(context.tokens(), prompt.tokens());
        let pause = prompt.start(&mut context.sequence)?;
        let mut generation = Self { reused: context.sequence.cached(), context, canceller, reply };
        match pause {
            None => generation.evaluate()?,
            Some(pause) => {
                let outcome = generation.evaluate_around(pause, prompt.tokens());
                if generation.context.tokens().len() < prompt.tokens().len() {
                    generation.context.rewind(held);
                }
                outcome?;
            }
        }
        Ok(generation)
    }

    /// Evaluates the tokens that the context is waiting with, up to `pause`, and then the rest of `prompt`.
    fn evaluate_around(&mut self, pause: usize, prompt: &[u32]) -> Result<(), Error> {
        if self.finish(|_, _| Ok(()))? {
            self.context.sequence.push(&prompt[pause..])?;
            self.evaluate()?;
        }
        Ok(())
    }

    /// One that was cancelled before it had a prompt, and leaves the context as it is.
    fn cancelled(context: &'a mut Context, options: &GenerateOptions) -> Result<Self, Error> {
        context.canceller.reset();
        let mut reply = Prompt::from_tokens(context.tokens().to_vec()).reply(context.capacity(), options)?;
        reply.decoder_mut().cancel();
        Ok(Self { reused: context.tokens().len(), context, canceller: None, reply })
    }

    /// Generates until there is text to show, and returns it; or `None` once generation has stopped.
    ///
    /// A piece is never empty, and holds whole characters and no part of a stop string. By default nothing is
    /// allocated. The text is the model's own, and may hold control characters.
    ///
    /// # Errors
    /// If the logits are not finite, which means that the weights are damaged.
    pub fn next_text(&mut self) -> Result<Option<&str>, Error> {
        self.generate_until(|reply, tokenizer| reply.decoder_mut().next_text(tokenizer).map(drop))?;
        Ok(self.reply.decoder().latest_text())
    }

    /// Like [`next_text`](Self::next_text), but tells text, reasoning and tool calls apart, and allocates. Use one
    /// or the other for all of a generation.
    ///
    /// # Errors
    /// As for [`next_text`](Self::next_text).
    pub fn next_event(&mut self) -> Result<Option<Event>, Error> {
        self.generate_until(Reply::next_event)
    }

    /// Generates until `take` finds something, or generation stops.
    fn generate_until<T>(
        &mut self,
        take: fn(&mut Reply, &Tokenizer) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let model = self.context.model().clone();
        let tokenizer = model.tokenizer()?;
        loop {
            if self.stop_reason().is_none() && self.context.canceller.take_with(self.canceller.as_ref()) {
                self.reply.decoder_mut().cancel();
            }
            let found = take(&mut self.reply, tokenizer);
            if found.is_some() || self.stop_reason().is_some() {
                return Ok(found);
            }
            let proposal = match &mut self.context.speculator {
                Some(speculator) => self.reply.decoder_mut().propose_with(tokenizer, speculator),
                None => self.reply.decoder_mut().propose(tokenizer),
            };
            if let Some((tokens, wanted)) = proposal {
                self.context.sequence.set_tokens(tokens, wanted)?;
                self.evaluate()?;
                // A step that was cancelled did not run.
                if let (None, Some(speculator)) = (self.stop_reason(), &mut self.context.speculator) {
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
        self.reply.decoder().stop_reason()
    }

    /// The tokens generated so far, with any end token and those that spell a stop string.
    pub fn tokens(&self) -> &[u32] {
        self.reply.decoder().tokens()
    }

    /// One for each of the [`tokens`](Self::tokens), if [`logprobs`](field@GenerateOptions::logprobs) asks for them.
    pub fn logprobs(&self) -> &[Logprobs] {
        self.reply.decoder().logprobs()
    }

    /// How many tokens were evaluated, reused, generated and guessed so far.
    pub fn counts(&self) -> TokenCounts {
        let mut counts = self.reply.decoder().counts();
        counts.reused = self.reused;
        counts
    }

    /// Gives the decoder the logits that the context is waiting for.
    fn evaluate(&mut self) -> Result<(), Error> {
        self.finish(Decoder::accept).map(drop)
    }

    /// Gives `take` those logits. Returns false if it was cancelled first.
    fn finish(&mut self, take: fn(&mut Decoder, &[f32]) -> Result<(), TokenError>) -> Result<bool, Error> {
        match self
            .context
            .finish(self.canceller.as_ref(), &mut |logits| Ok(take(self.reply.decoder_mut(), logits)?))
        {
            Err(Error::Cancelled) => self.reply.decoder_mut().cancel(),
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
