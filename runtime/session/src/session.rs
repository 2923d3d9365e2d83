//! A model, with the memory that its calls reuse.

use quernel_api::{
    ContextOptions, EmbedOptions, Embedder, Error as LibraryError, GenerateOptions, Model, Sampling,
};
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::parts::parts;
use crate::reply::{Reply, Room};
use crate::request::{self, Field, Fields};
use crate::spare::Spare;

/// Asked on the caller's thread between steps, or between some texts. True ends the call as cancelled.
pub type IsCancelled<'a> = &'a dyn Fn() -> bool;

/// Texts of about so many tokens are embedded between two looks at [`IsCancelled`].
const TOKENS_BETWEEN_LOOKS: usize = 1024;

/// A model that answers requests. Any number of threads and replies may use it at once.
///
/// It keeps the KV cache of the reply that ended last, so a conversation is evaluated only from where it differs.
pub struct Session {
    model: Model,
    sizes: ContextOptions,
    room: Spare<Room>,
    /// With whether it truncates.
    embedder: Spare<(bool, Embedder)>,
}

/// The members of an object. Null has none.
pub(crate) fn fields(options: Value) -> Result<Fields> {
    let field = Field { path: "options".into(), value: if options.is_null() { json!({}) } else { options } };
    Ok(Fields::new(String::new(), field.members()?))
}

impl Session {
    pub(crate) fn with_sizes(model: Model, sizes: ContextOptions) -> Result<Self> {
        let session = Self { model, sizes, room: Spare::default(), embedder: Spare::default() };
        // Sizes that cannot be had are a fault of loading, and not of the first call.
        if session.model.check_is_decoder().is_ok() {
            session.room.keep(session.take_room()?);
        }
        Ok(session)
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// An object of `architecture`, `layers`, `width`, `vocabulary`, `context`, `threads`, `level` and `can_chat`.
    pub fn describe(&self) -> Value {
        json!({
            "architecture": self.model.architecture(),
            "layers": self.model.layers(),
            "width": self.model.width(),
            "vocabulary": self.model.vocab_size(),
            "context": self.capacity(),
            "threads": self.model.pool().threads(),
            "level": self.model.level().name(),
            "can_chat": self.check_can_chat().is_ok(),
        })
    }

    /// Says why the model cannot answer messages, if it cannot.
    fn check_can_chat(&self) -> Result<()> {
        self.model.check_is_decoder()?;
        self.model.tokenizer()?;
        Ok(self.model.chat_template()?.check_for_chat()?)
    }

    /// The ids of a text, with no BOS. If `special`, what spells a control token is that token.
    pub fn tokenize(&self, text: &str, special: bool) -> Result<Vec<u32>> {
        let tokenizer = self.model.tokenizer()?;
        Ok(if special { tokenizer.encode_with_controls(text) } else { tokenizer.encode(text) })
    }

    /// The text of some ids, without control tokens.
    pub fn detokenize(&self, ids: &[u32]) -> Result<String> {
        let vocab_size = self.model.vocab_size();
        match ids.iter().find(|&&token| token as usize >= vocab_size) {
            Some(&token) => Err(LibraryError::UnknownToken { token, vocab_size }.into()),
            None => Ok(self.model.tokenizer()?.decode(ids)),
        }
    }

    /// Starts a reply to the request's `messages`, or a continuation of its `prompt`. Nothing is evaluated yet.
    pub fn reply(&self, request: Value) -> Result<Reply> {
        self.model.check_is_decoder()?;
        let mut fields = fields(request)?;
        let mut options = self.options(&mut fields)?;
        let prompt = match fields.string("prompt")? {
            Some(text) => {
                fields.finish()?;
                self.model.text_prompt(&text, self.capacity())?
            }
            None => {
                let chat = request::chat(&mut fields, &mut options)?;
                fields.finish()?;
                self.check_can_chat()?;
                self.model.chat_prompt(&chat, self.capacity(), &options)?
            }
        };
        Reply::start(&self.model, prompt, &options, self.take_room()?, self.room.clone())
    }

    /// The logits that follow each of `ids`, a row of [`Model::vocab_size`] for each.
    pub fn logits(&self, ids: &[u32], is_cancelled: IsCancelled) -> Result<Vec<f32>> {
        let mut room = self.take_room()?;
        let logits = self.evaluate_each(&mut room, ids, is_cancelled);
        self.room.keep(room);
        logits
    }

    /// A vector of [`Model::width`] for each text. With `truncate`, one that is too long loses its end.
    pub fn embed(&self, texts: &[&str], truncate: bool, is_cancelled: IsCancelled) -> Result<Vec<f32>> {
        let embed = |embedder: &mut Embedder, texts: &[&str]| Ok(embedder.embed(texts)?.concat());
        self.in_parts(None, texts, truncate, is_cancelled, embed)
    }

    /// A cross-encoder's score for each text.
    pub fn rerank(
        &self,
        query: &str,
        texts: &[&str],
        truncate: bool,
        is_cancelled: IsCancelled,
    ) -> Result<Vec<f32>> {
        self.in_parts(Some(query), texts, truncate, is_cancelled, |embedder, texts| {
            embedder.rerank(query, texts)
        })
    }

    /// The most tokens in a prompt and its reply together.
    pub fn capacity(&self) -> usize {
        self.sizes.size.unwrap_or_else(|| self.model.default_context_size())
    }

    fn take_room(&self) -> Result<Room> {
        let new = || {
            Ok(Room {
                sequence: self.model.sequence(&self.sizes)?,
                workspace: self.model.workspace(&self.sizes)?,
            })
        };
        self.room.take().map_or_else(new, Ok)
    }

    fn options(&self, fields: &mut Fields) -> Result<GenerateOptions> {
        let mut options = GenerateOptions::default();
        // As for the command, a faulty recommendation does not make the model unusable.
        options.sampling = Sampling::from_file(self.model.file()).unwrap_or_default();
        request::sampling(fields, &mut options.sampling, self.model.vocab_size())?;
        options.max_tokens = fields.count("max_tokens", 0..=usize::MAX)?;
        options.stop = fields.take("stop").map_or(Ok(Vec::new()), request::stop_strings)?;
        options.thinking = fields.take("thinking").map(|field| field.boolean()).transpose()?;
        options.draft = fields.flag("draft", options.draft)?;
        #[cfg(feature = "grammar")]
        if let Some(field) = fields.take("schema") {
            options.constraint =
                Some(quernel_api::Constraint::json_schema(self.model.tokenizer()?, &field.schema()?)?);
        }
        Ok(options)
    }

    fn evaluate_each(&self, room: &mut Room, ids: &[u32], is_cancelled: IsCancelled) -> Result<Vec<f32>> {
        room.sequence.rewind(0);
        room.sequence.push_each(ids)?;
        let mut rows = Vec::new();
        if rows.try_reserve_exact(ids.len().saturating_mul(self.model.vocab_size())).is_err() {
            room.sequence.withdraw();
            let message = format!("there is not enough memory for the logits of {} tokens", ids.len());
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        room.workspace.evaluate_unless(is_cancelled, &mut room.sequence, &mut |logits| {
            rows.extend_from_slice(logits);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Checks all the texts, and then gives `work` a few at a time.
    fn in_parts(
        &self,
        query: Option<&str>,
        texts: &[&str],
        truncate: bool,
        is_cancelled: IsCancelled,
        work: impl Fn(&mut Embedder, &[&str]) -> Result<Vec<f32>, LibraryError>,
    ) -> Result<Vec<f32>> {
        let mut embedder = match self.embedder.take() {
            Some((truncates, embedder)) if truncates == truncate => embedder,
            _ => {
                let mut options = EmbedOptions::default().truncate(truncate);
                (options.size, options.batch) = (self.sizes.size, self.sizes.batch);
                self.model.embedder(&options)?
            }
        };
        // The kind of model is the first thing to be wrong.
        let mut results = work(&mut embedder, &[])?;
        for part in parts(&count_tokens(&embedder, query, texts, is_cancelled)?, TOKENS_BETWEEN_LOOKS) {
            if is_cancelled() {
                return Err(LibraryError::Cancelled.into());
            }
            results.extend(work(&mut embedder, &texts[part])?);
        }
        self.embedder.keep((truncate, embedder));
        Ok(results)
    }
}

/// The tokens in each text. For many texts that takes long too.
fn count_tokens(
    embedder: &Embedder,
    query: Option<&str>,
    texts: &[&str],
    is_cancelled: IsCancelled,
) -> Result<Vec<usize>, LibraryError> {
    let count = |(position, text): (usize, &&str)| {
        if is_cancelled() {
            return Err(LibraryError::Cancelled);
        }
        let mut counted = embedder.count_tokens(query, &[text]);
        if let Err(LibraryError::TextTooLong { index, .. } | LibraryError::EmptyText { index }) = &mut counted
        {
            *index = position;
        }
        counted.map(|counts| counts[0])
    };
    texts.iter().enumerate().map(count).collect()
}
