//! Gives a conversation to a template, and makes sure of what comes back.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use quernel_base::error::TokenError;

use super::budget::{Budget, IsCancelled};
use super::marks::Rendered;
use super::program::Program;
use super::variables::{self, CONTINUE_TAG};
use super::{ChatOptions, guarded, omissions};
use crate::conversation::{Chat, Message, Tool, ToolCall};
use crate::thinking::is_thinking_marker;
use crate::tokenizer::Tokenizer;
use crate::tokenizer::token_type::TOOL_MARKERS;

/// A text that is part of no control token.
const HARMLESS: &str = "\u{f0000}";

/// Markers that a model may know though its template does not spell them, or spells them in pieces. So are those
/// of thinking, and the [`TOOL_MARKERS`].
#[rustfmt::skip]
const MARKERS: [&str; 14] = [
    "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>", "<|tool>", "<tool|>",
    "[TOOL_CALLS]", "[CALL_ID]", "[ARGS]", "[TOOL_RESULTS]", "[TOOL_CONTENT]", "[/TOOL_RESULTS]",
    "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]",
];

pub(super) struct Renderer<'a> {
    pub(super) source: &'a str,
    pub(super) program: Program<'a>,
    pub(super) tokenizer: &'a Tokenizer,
    pub(super) options: ChatOptions,
    pub(super) is_cancelled: IsCancelled,
}

impl Renderer<'_> {
    pub(super) fn encode(&self, chat: &Chat) -> Result<Vec<u32>, TokenError> {
        let rendered = self.render(chat)?;
        // All further renderings share one budget.
        let for_probes = self.budget(chat)?;
        let probe = |chat: &Chat| self.render_on(chat, &for_probes).ok();
        let opens_turn = self.options.generation_prompt && !chat.continues_last;
        omissions::check(self.source, chat, opens_turn, &rendered, &probe)?;
        let (mut tokens, has_foreign_marker) = self.tokens(&rendered);
        // A marker may lack its marks even where the chat has no part in it. The keys of a mapping have none.
        if has_foreign_marker && probe(&harmless(chat)).is_some_and(|rendered| self.tokens(&rendered).1) {
            let reason =
                "it spells a control token in a way that cannot be told from a message's text".into();
            return Err(TokenError::TemplateFailed { reason });
        }
        if let Some(bos) = self.tokenizer.wanted_bos().filter(|bos| tokens.first() != Some(bos)) {
            tokens.insert(0, bos);
        }
        Ok(tokens)
    }

    pub(super) fn render(&self, chat: &Chat) -> Result<Rendered, TokenError> {
        self.render_on(chat, &self.budget(chat)?)
    }

    fn budget(&self, chat: &Chat) -> Result<Arc<Budget>, TokenError> {
        Ok(Arc::new(Budget::new(chat, chat.check()?, self.is_cancelled.clone())))
    }

    fn render_on(&self, chat: &Chat, budget: &Arc<Budget>) -> Result<Rendered, TokenError> {
        let variables = variables::of(chat, self.tokenizer, self.options);
        let rendered = guarded(|| self.program.run(variables, budget));
        match chat.messages.last().filter(|_| chat.continues_last) {
            Some(last) => rendered.and_then(|rendered| cut_after(&last.content, rendered)),
            None => rendered,
        }
        .map_err(|reason| TokenError::TemplateFailed { reason })
    }

    /// The ids, and whether a marker was spelled but stayed text.
    fn tokens(&self, rendered: &Rendered) -> (Vec<u32>, bool) {
        let (has_foreign_marker, markers) = (Cell::new(false), RefCell::new(HashMap::new()));
        let is_marker = |token| *markers.borrow_mut().entry(token).or_insert_with(|| self.is_marker(token));
        let tokens = self.tokenizer.encode_where(&rendered.text, |token, bytes| {
            let counts = rendered.is_own(&bytes) || !is_marker(token);
            has_foreign_marker.set(has_foreign_marker.get() || !counts);
            counts
        });
        (tokens, has_foreign_marker.get())
    }

    /// Whether only the template may write this matched token. Other user-defined ones are words or blanks.
    fn is_marker(&self, token: u32) -> bool {
        let spelling = str::from_utf8(self.tokenizer.token_bytes(token)).unwrap_or_default();
        let is_tag = spelling.starts_with(['<', '[']) && spelling.ends_with(['>', ']']);
        self.tokenizer.is_control(token)
            || is_thinking_marker(spelling.as_bytes())
            || TOOL_MARKERS.contains(&spelling)
            || MARKERS.contains(&spelling)
            || is_tag && self.source.contains(spelling)
    }
}

/// Ends the text where the last message, which has this `content`, does.
fn cut_after(content: &str, mut rendered: Rendered) -> Result<Rendered, String> {
    let tag = rendered.text.rfind(CONTINUE_TAG.trim_end()).filter(|_| rendered.text.contains(content.trim()));
    let (before, after) =
        rendered.text.split_at(tag.ok_or("it changes or leaves out the message that is to be continued")?);
    // A template that trimmed the tag would have trimmed the message.
    rendered.truncate(if after.starts_with(CONTINUE_TAG) { before } else { before.trim_end() }.len());
    Ok(rendered)
}

/// A chat of the same shape, in which no text is part of a marker.
fn harmless(chat: &Chat) -> Chat {
    let call = ToolCall::new("123456789", HARMLESS, Default::default());
    let messages = chat.messages.iter().map(|message| Message {
        role: message.role,
        content: HARMLESS.into(),
        reasoning: message.reasoning.as_ref().map(|_| HARMLESS.into()),
        tool_calls: vec![call.clone(); message.tool_calls.len()],
        tool_call_id: message.tool_call_id.as_ref().map(|_| call.id.clone()),
        name: None,
    });
    let tools = chat.tools.first().map(|_| Tool::stand_in(HARMLESS));
    Chat::new(Vec::from_iter(messages)).tools(Vec::from_iter(tools)).continues_last(chat.continues_last)
}
