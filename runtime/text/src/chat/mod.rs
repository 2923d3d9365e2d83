//! Conversations to token ids, through the model's own template.

mod budget;
mod clock;
mod dialect;
mod json;
mod shield;
mod source;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use minijinja::{Environment, Value, context};
use quernel_base::error::TokenError;
use quernel_base::keys::{Keys, TypedKeys};
use quernel_base::setters;

use crate::tokenizer::Tokenizer;
use budget::{Budget, IsCancelled};
use shield::Shield;

const NAME: &str = "template";
const CHATML: &str = "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n{% endfor %}\
    {% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

/// Who wrote a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Instructions that come before the conversation.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// What it says.
    pub content: String,
}

impl Message {
    /// Instructions that come before the conversation.
    pub fn system(content: impl Into<String>) -> Self {
        Self { role: Role::System, content: content.into() }
    }

    /// What the person said.
    pub fn user(content: impl Into<String>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    /// What the model answered.
    pub fn assistant(content: impl Into<String>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }
}

/// The switches of a [`ChatTemplate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChatOptions {
    /// Whether the model should reason before it answers. Default `None`: the template decides.
    pub thinking: Option<bool>,
    /// Whether to end by opening the assistant's turn. Default true.
    pub generation_prompt: bool,
}

impl ChatOptions {
    setters!(thinking: Some(bool), generation_prompt: bool,);
}

impl Default for ChatOptions {
    fn default() -> Self {
        Self { thinking: None, generation_prompt: true }
    }
}

/// A Jinja chat template, rendered as transformers renders it.
///
/// ```no_run
/// # mod quernel { pub use quernel_engine::ModelFile; pub use quernel_text::*; }
/// use quernel::{ChatOptions, ChatTemplate, Message, ModelFile, Tokenizer};
///
/// let file = ModelFile::open("model.gguf")?;
/// let (tokenizer, template) = (Tokenizer::from_file(&file)?, ChatTemplate::from_file(&file)?);
/// let prompt = template.encode(&tokenizer, &[Message::user("Hello")], ChatOptions::default())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ChatTemplate {
    source: String,
    environment: Environment<'static>,
}

impl ChatTemplate {
    /// The template in a model's `ModelFile`.
    ///
    /// # Errors
    /// [`TokenError::NoTemplate`] if it has none, or as for [`new`](Self::new).
    pub fn from_file(file: &impl Keys) -> Result<Self, TokenError> {
        let source = file.optional::<&str>("tokenizer.chat_template")?;
        Self::new(source.filter(|source| !source.trim().is_empty()).ok_or(TokenError::NoTemplate)?)
    }

    /// Compiles a template.
    ///
    /// # Errors
    /// [`TokenError::InvalidTemplate`] if it is not valid Jinja, or is too large.
    pub fn new(source: &str) -> Result<Self, TokenError> {
        let rewritten = source::rewrite(source).map_err(|reason| TokenError::InvalidTemplate { reason })?;
        let mut environment = dialect::environment();
        guarded(|| environment.add_template_owned(NAME, rewritten))
            .map_err(|reason| TokenError::InvalidTemplate { reason })?;
        Ok(Self { source: source.into(), environment })
    }

    /// The ChatML format, with turns between `<|im_start|>` and `<|im_end|>`: the usual guess for a model that
    /// has no template.
    #[expect(clippy::missing_panics_doc, reason = "the source is a constant")]
    pub fn chatml() -> Self {
        Self::new(CHATML).expect("the built-in template is valid")
    }

    /// The conversation as text, for a person to read. Give a model the result of [`encode`](Self::encode).
    ///
    /// # Errors
    /// [`TokenError::TemplateFailed`] if the template refuses the messages, fails or passes a limit.
    pub fn render(
        &self,
        tokenizer: &Tokenizer,
        messages: &[Message],
        options: ChatOptions,
    ) -> Result<String, TokenError> {
        self.run(tokenizer, messages, options, Arc::new(|| false))
    }

    fn run(
        &self,
        tokenizer: &Tokenizer,
        messages: &[Message],
        options: ChatOptions,
        is_cancelled: IsCancelled,
    ) -> Result<String, TokenError> {
        let spell = |token: Option<u32>| {
            token.map_or(Value::UNDEFINED, |token| {
                String::from_utf8_lossy(tokenizer.token_bytes(token)).into()
            })
        };
        let budget = Budget::new(messages);
        let messages =
            messages.iter().map(|turn| context! { role => turn.role.name(), content => turn.content });
        let variables = context! {
            messages => messages.collect::<Value>(),
            tools => (),
            documents => (),
            add_generation_prompt => options.generation_prompt,
            enable_thinking => options.thinking.map_or(Value::UNDEFINED, Value::from),
            bos_token => spell(tokenizer.bos()),
            eos_token => spell(tokenizer.eos()),
        };
        guarded(|| budget.render(self.environment.clone(), NAME, variables, is_cancelled))
            .map_err(|reason| TokenError::TemplateFailed { reason })
    }

    /// The conversation as token ids.
    ///
    /// Control tokens come only from the template: what spells one in a message stays text. If the tokenizer
    /// wants BOS and the template does not start with it, one is added.
    ///
    /// # Errors
    /// As for [`render`](Self::render).
    pub fn encode(
        &self,
        tokenizer: &Tokenizer,
        messages: &[Message],
        options: ChatOptions,
    ) -> Result<Vec<u32>, TokenError> {
        self.tokens(tokenizer, messages, options, Arc::new(|| false))
    }

    /// Like [`encode`](Self::encode), but gives `None` soon after `is_cancelled` turns true. That is called at
    /// nearly every step, so it has to be cheap, and once true it has to stay so.
    #[doc(hidden)]
    pub fn encode_unless(
        &self,
        tokenizer: &Tokenizer,
        messages: &[Message],
        options: ChatOptions,
        is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
    ) -> Result<Option<Vec<u32>>, TokenError> {
        let tokens = self.tokens(tokenizer, messages, options, is_cancelled.clone());
        if is_cancelled() { Ok(None) } else { tokens.map(Some) }
    }

    /// Whether [`ChatOptions::thinking`] makes a difference to a question.
    #[doc(hidden)]
    pub fn has_thinking_switch(&self, tokenizer: &Tokenizer) -> bool {
        let render = |thinking| {
            self.render(tokenizer, &[Message::user("Hello")], ChatOptions::default().thinking(thinking)).ok()
        };
        render(true) != render(false)
    }

    fn tokens(
        &self,
        tokenizer: &Tokenizer,
        messages: &[Message],
        options: ChatOptions,
        is_cancelled: IsCancelled,
    ) -> Result<Vec<u32>, TokenError> {
        let mut shield = Shield::new(messages.iter().map(|turn| &*turn.content).chain([&*self.source]));
        let covered: Vec<_> = messages
            .iter()
            .map(|turn| Ok(Message { role: turn.role, content: shield.cover(tokenizer, turn)? }))
            .collect::<Result<_, TokenError>>()?;
        let (text, untrusted) = shield.uncover(&self.run(tokenizer, &covered, options, is_cancelled)?);
        let mut tokens = tokenizer.encode_where(&text, |offset| untrusted.binary_search(&offset).is_err());
        if let Some(bos) = tokenizer.wanted_bos().filter(|bos| tokens.first() != Some(bos)) {
            tokens.insert(0, bos);
        }
        Ok(tokens)
    }
}

impl fmt::Debug for ChatTemplate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("ChatTemplate").field(&self.source).finish()
    }
}

/// The panics of minijinja that we know are avoided. Where there is unwinding, others end here.
fn guarded<T>(call: impl FnOnce() -> Result<T, minijinja::Error>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(failure("it met a fault in the template engine")))
        .map_err(|error| describe(&error))
}

/// The innermost cause, and its line.
fn describe(error: &minijinja::Error) -> String {
    if let Some(cause) = std::error::Error::source(error).and_then(|cause| cause.downcast_ref()) {
        return describe(cause);
    }
    let what = match (error.kind(), error.detail()) {
        (minijinja::ErrorKind::OutOfFuel, _) => "it runs for too long".into(),
        (minijinja::ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    let what: String = what.chars().take(500).collect();
    error.line().map_or_else(|| what.clone(), |line| format!("{what} (line {line})"))
}

/// An error for a template to fail with.
fn failure(reason: impl Into<String>) -> minijinja::Error {
    minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, reason.into())
}
