//! Conversations to token ids, through the model's own template.

mod budget;
mod calls;
mod clock;
mod costs;
mod dialect;
mod hooks;
mod json;
mod marks;
mod namespace;
mod omissions;
mod program;
mod renderer;
mod repr;
mod source;
mod variables;

use std::borrow::Cow;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use quernel_base::error::TokenError;
use quernel_base::keys::{Keys, TypedKeys};
use quernel_base::setters;

use crate::conversation::{Chat, Message, Role};
use crate::tokenizer::Tokenizer;
use budget::IsCancelled;
use program::Program;
use renderer::Renderer;

const CHATML: &str = "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n{% endfor %}\
    {% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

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
    /// The source as minijinja reads it. A program borrows this, so each call compiles it again.
    rewritten: String,
    /// The source of the template that takes its place where there are tools. A fault in it harms no other chat.
    for_tools: Option<String>,
}

impl ChatTemplate {
    /// The template in a model's `ModelFile`, with the one named `tool_use` for chats that have tools.
    ///
    /// # Errors
    /// [`TokenError::NoTemplate`] if it has none, or as for [`new`](Self::new).
    pub fn from_file(file: &impl Keys) -> Result<Self, TokenError> {
        let is_given = |source: &&str| !source.trim().is_empty();
        let source = file.optional::<&str>("tokenizer.chat_template")?;
        let template = Self::new(source.filter(is_given).ok_or(TokenError::NoTemplate)?)?;
        let for_tools = file.value("tokenizer.chat_template.tool_use").and_then(|value| value.as_str());
        Ok(Self { for_tools: for_tools.filter(is_given).map(String::from), ..template })
    }

    /// Compiles a template. The bare name `chatml` stands for [`chatml`](Self::chatml).
    ///
    /// # Errors
    /// [`TokenError::InvalidTemplate`] if it is not valid Jinja, or is too large.
    pub fn new(source: &str) -> Result<Self, TokenError> {
        let source = if source.trim() == "chatml" { CHATML } else { source };
        let rewritten = source::rewrite(source).map_err(|reason| TokenError::InvalidTemplate { reason })?;
        let template = Self { source: source.into(), rewritten, for_tools: None };
        template.compile()?;
        Ok(template)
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
        self.render_chat(tokenizer, &Chat::new(messages), options)
    }

    /// Like [`render`](Self::render), with tools and further variables.
    ///
    /// # Errors
    /// [`TokenError::InvalidChat`] if its parts do not go together, or as for [`render`](Self::render).
    pub fn render_chat(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        options: ChatOptions,
    ) -> Result<String, TokenError> {
        Ok(self.for_chat(chat)?.renderer(tokenizer, options, Arc::new(|| false))?.render(chat)?.text)
    }

    /// The conversation as token ids.
    ///
    /// Control tokens, and the markers of tools and of thinking, come only from the template's own text: what
    /// spells one, or a part of one, in a message stays text. The exception is a marker of thinking in the
    /// assistant's message. If the tokenizer wants BOS and the template does not start with it, one is added.
    ///
    /// # Errors
    /// [`TokenError::TemplateFailed`] if the template ignores the last question or a system message, unless it
    /// is Jinja that never names `messages`; or as for [`render`](Self::render).
    pub fn encode(
        &self,
        tokenizer: &Tokenizer,
        messages: &[Message],
        options: ChatOptions,
    ) -> Result<Vec<u32>, TokenError> {
        self.encode_chat(tokenizer, &Chat::new(messages), options)
    }

    /// Like [`encode`](Self::encode), with tools and further variables, none of which can write a marker.
    ///
    /// # Errors
    /// [`TokenError::TemplateFailed`] if the template leaves out a tool or a tool's result, or as for
    /// [`encode`](Self::encode) and [`render_chat`](Self::render_chat).
    pub fn encode_chat(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        options: ChatOptions,
    ) -> Result<Vec<u32>, TokenError> {
        self.for_chat(chat)?.renderer(tokenizer, options, Arc::new(|| false))?.encode(chat)
    }

    /// Like [`encode_chat`](Self::encode_chat), but gives `None` soon after `is_cancelled` turns true. That is called at
    /// nearly every step, so it has to be cheap, and once true it has to stay so.
    #[doc(hidden)]
    pub fn encode_chat_unless(
        &self,
        tokenizer: &Tokenizer,
        chat: &Chat,
        options: ChatOptions,
        is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
    ) -> Result<Option<Vec<u32>>, TokenError> {
        let tokens = self.for_chat(chat)?.renderer(tokenizer, options, is_cancelled.clone())?.encode(chat);
        if is_cancelled() { Ok(None) } else { tokens.map(Some) }
    }

    /// The same for plain messages.
    #[doc(hidden)]
    pub fn encode_unless(
        &self,
        tokenizer: &Tokenizer,
        messages: &[Message],
        options: ChatOptions,
        is_cancelled: Arc<dyn Fn() -> bool + Send + Sync>,
    ) -> Result<Option<Vec<u32>>, TokenError> {
        self.encode_chat_unless(tokenizer, &Chat::new(messages), options, is_cancelled)
    }

    /// Whether [`ChatOptions::thinking`] makes a difference to a question.
    #[doc(hidden)]
    pub fn has_thinking_switch(&self, tokenizer: &Tokenizer) -> bool {
        let render = |thinking| {
            self.render(tokenizer, &[Message::user("Hello")], ChatOptions::default().thinking(thinking)).ok()
        };
        render(true) != render(false)
    }

    /// Refuses the one kind of template that [`encode`](Self::encode) lets leave out a question.
    #[doc(hidden)]
    pub fn check_for_chat(&self) -> Result<(), TokenError> {
        if omissions::ignores_messages(&self.source) {
            return Err(omissions::leaves_out(Role::User, "it never reads `messages`"));
        }
        Ok(())
    }

    /// The Jinja that renders `chat`.
    pub(crate) fn source_for(&self, chat: &Chat) -> &str {
        self.tool_source(chat).unwrap_or(&self.source)
    }

    fn tool_source(&self, chat: &Chat) -> Option<&str> {
        self.for_tools.as_deref().filter(|_| !chat.tools.is_empty())
    }

    fn for_chat(&self, chat: &Chat) -> Result<Cow<'_, Self>, TokenError> {
        self.tool_source(chat).map_or(Ok(Cow::Borrowed(self)), |source| Self::new(source).map(Cow::Owned))
    }

    fn compile(&self) -> Result<Program<'_>, TokenError> {
        guarded(|| Program::new(&self.rewritten)).map_err(|reason| TokenError::InvalidTemplate { reason })
    }

    fn renderer<'a>(
        &'a self,
        tokenizer: &'a Tokenizer,
        options: ChatOptions,
        is_cancelled: IsCancelled,
    ) -> Result<Renderer<'a>, TokenError> {
        Ok(Renderer { source: &self.source, program: self.compile()?, tokenizer, options, is_cancelled })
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
        (minijinja::ErrorKind::InvalidOperation, Some(detail)) => detail.into(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    let what: String = what.chars().map(marks::unmarked).take(500).collect();
    error.line().map_or_else(|| what.clone(), |line| format!("{what} (line {line})"))
}

/// An error for a template to fail with.
fn failure(reason: impl Into<String>) -> minijinja::Error {
    minijinja::Error::new(minijinja::ErrorKind::InvalidOperation, reason.into())
}
