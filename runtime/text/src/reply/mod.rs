//! A reply as events: text, reasoning and tool calls.

use quernel_base::error::TokenError;

use crate::conversation::{Chat, ToolCall};
use crate::generate::{Decoder, GenerateOptions};
use crate::tokenizer::Tokenizer;

/// A part of a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// More of the answer. It is never empty.
    Text(String),
    /// More of the reasoning, without its markers. It is never empty.
    Reasoning(String),
    /// A whole call of one of the chat's tools.
    ToolCall(ToolCall),
}

/// How to read the reply to one prompt. The default is for plain text.
#[derive(Clone, Debug, Default)]
pub struct ReplyFormat {
    starts_text: bool,
}

impl ReplyFormat {
    /// For the reply to `chat`.
    pub fn new(chat: &Chat) -> Result<Self, TokenError> {
        chat.check().map(|()| Self { starts_text: !chat.continues_last })
    }

    /// Starts a reply to the prompt that this was made for.
    pub fn reply(
        &self,
        prompt: Vec<u32>,
        capacity: usize,
        options: &GenerateOptions,
    ) -> Result<Reply, TokenError> {
        let start = if self.starts_text { Decoder::answer } else { Decoder::continuation };
        Ok(Reply { decoder: start(prompt, capacity, options)? })
    }
}

/// A [`Decoder`] whose text is read as [`Event`]s. It borrows nothing.
#[derive(Debug)]
pub struct Reply {
    decoder: Decoder,
}

impl Reply {
    /// The decoder, which has the tokens, their counts and the reason for stopping.
    pub fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    /// The decoder, to propose, accept and cancel. Text that is taken from it is missing from the events.
    pub fn decoder_mut(&mut self) -> &mut Decoder {
        &mut self.decoder
    }

    /// The next event, or `None` if it needs logits first, or has stopped and handed out everything.
    ///
    /// The events depend only on the tokens, and not on how many were accepted at once.
    pub fn next_event(&mut self, tokenizer: &Tokenizer) -> Option<Event> {
        self.decoder.next_text(tokenizer).map(|text| Event::Text(text.into()))
    }
}
