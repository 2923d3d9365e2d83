//! From a prompt to streamed text. See `docs/library.md`.

mod draft;
mod generation;

pub use generation::Generation;

use crate::{ChatOptions, Context, Error, Message, Sampling};

/// How to generate, and when to stop.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GenerateOptions {
    /// How tokens are chosen.
    pub sampling: Sampling,
    /// The most tokens to generate. Default `None`: until the model ends or the context is full.
    pub max_tokens: Option<usize>,
    /// The text ends before the first of these strings. Empty ones are ignored.
    pub stop: Vec<String>,
    /// Whether an [answer](Context::answer) starts with reasoning. Default `None`: the template decides.
    pub thinking: Option<bool>,
    /// Whether to guess the next tokens from earlier text and verify them in one batch. That changes the
    /// speed and never the result. Default true.
    pub draft: bool,
}

impl Default for GenerateOptions {
    fn default() -> Self {
        Self {
            sampling: Sampling::default(),
            max_tokens: None,
            stop: Vec::new(),
            thinking: None,
            draft: true,
        }
    }
}

/// Why a [`Generation`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The model chose this token, which ends its text or its turn.
    EndToken(u32),
    /// The text reached the string at this index of [`GenerateOptions::stop`].
    StopString(usize),
    /// [`GenerateOptions::max_tokens`] were generated.
    Length,
    /// The context has no room for another token.
    ContextFull,
    /// The context's [`Canceller`](crate::Canceller) was used.
    Cancelled,
}

/// The tokens that a [`Generation`] has dealt with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokenCounts {
    /// The length of the prompt.
    pub prompt: usize,
    /// Tokens of the prompt that the context held already, and did not evaluate again.
    pub reused: usize,
    /// Tokens generated, counting an end token.
    pub generated: usize,
    /// Guesses that were verified.
    pub drafted: usize,
    /// Guesses that were right, each of which saved a step.
    pub accepted: usize,
}

impl Context {
    /// Starts the assistant's next turn of a conversation, through the model's chat template.
    ///
    /// Pass the whole conversation each time: what the context holds already is not evaluated again.
    ///
    /// ```
    /// use quernel::{ContextOptions, GenerateOptions, Message, Model};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.gguf");
    /// # let tiny = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/models/llama");
    /// # quernel::quantize(tiny, &path, quernel::Recipe::Q8_0, &Default::default())?;
    ///
    /// let model = Model::open(path)?;
    /// let mut context = model.context(&ContextOptions::default())?;
    /// let mut options = GenerateOptions::default();
    /// options.max_tokens = Some(16);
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
        let model = self.model();
        let chat = ChatOptions { thinking: options.thinking, ..ChatOptions::default() };
        let prompt = model.chat_template()?.encode(model.tokenizer()?, messages, chat)?;
        Generation::start(self, prompt, options, true)
    }

    /// Starts to continue plain text, after BOS if the model wants one. What spells a control token stays
    /// text.
    ///
    /// # Errors
    /// As for [`generate`](Self::generate).
    pub fn complete(&mut self, text: &str, options: &GenerateOptions) -> Result<Generation<'_>, Error> {
        let tokenizer = self.model().tokenizer()?;
        let bos = tokenizer.wanted_bos();
        let prompt = bos.into_iter().chain(tokenizer.encode(text)).collect();
        Generation::start(self, prompt, options, false)
    }

    /// Evaluates `prompt`, as [`evaluate_prompt`](Self::evaluate_prompt) does, and starts to continue it.
    ///
    /// # Errors
    /// If the prompt is empty, longer than the context or outside the model's vocabulary, a sampling option
    /// is out of range, or the model has no usable tokenizer. Being cancelled is a [`StopReason`].
    pub fn generate(&mut self, prompt: &[u32], options: &GenerateOptions) -> Result<Generation<'_>, Error> {
        Generation::start(self, prompt.to_vec(), options, false)
    }
}
