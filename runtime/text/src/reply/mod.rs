//! A reply as events: text, reasoning and tool calls.

mod calls;
mod event;
mod extent;
mod format;
#[cfg(feature = "grammar")]
mod grammar;
mod kinds;
mod literal;
mod parser;
mod rules;
mod syntax;
mod unread;

use std::mem::take;

use quernel_base::error::TokenError;

pub use self::event::Event;
pub use self::format::ReplyFormat;
use self::parser::Parser;
use crate::generate::{Decoder, GenerateOptions, StopReason};
use crate::tokenizer::Tokenizer;

/// A [`Decoder`] whose text is read as [`Event`]s. It borrows nothing.
#[derive(Debug)]
pub struct Reply {
    decoder: Decoder,
    parser: Parser,
    /// The tokens that the decoder is to show, from the first call for an event on.
    markers: Option<Vec<u32>>,
    /// The bytes at the start of the decoder's text that the prompt wrote.
    opening_len: usize,
}

impl Reply {
    /// Starts a reply to the `prompt` that `format` was made for.
    #[doc(hidden)]
    pub fn new(
        format: &ReplyFormat,
        prompt: Vec<u32>,
        capacity: usize,
        options: &GenerateOptions,
    ) -> Result<Self, TokenError> {
        Ok(Self {
            decoder: format.decoder(prompt, capacity, options)?,
            parser: Parser::new(format.rules.clone()),
            markers: Some(format.rules.marker_tokens()),
            opening_len: format.opening_len,
        })
    }

    /// The decoder, which has the tokens, their counts and the reason for stopping.
    pub fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    /// The decoder, to propose, accept and cancel. Take either its text or the events, and not both.
    pub fn decoder_mut(&mut self) -> &mut Decoder {
        &mut self.decoder
    }

    /// The next event, or `None` if it needs logits first, or has stopped and handed out everything.
    ///
    /// The events depend only on the tokens, and not on how many were accepted at once.
    pub fn next_event(&mut self, tokenizer: &Tokenizer) -> Option<Event> {
        if let Some(markers) = self.markers.take() {
            self.decoder.stream_mut().watch(markers);
        }
        loop {
            let event = self.parser.next_event();
            if event.is_some() || self.parser.is_done() {
                return event;
            }
            if self.decoder.next_text(tokenizer).is_none() {
                let reason = self.decoder.stop_reason()?;
                self.parser.finish(matches!(reason, StopReason::EndToken(_) | StopReason::StopString(_)));
                continue;
            }
            let marker_starts = self.decoder.stream_mut().new_marker_starts();
            let text = self.decoder.latest_text().and_then(|text| text.get(take(&mut self.opening_len)..));
            self.parser.push(text.unwrap_or_default(), marker_starts);
            if self.parser.is_done() {
                self.decoder.stop(StopReason::ToolCall);
            }
        }
    }
}
