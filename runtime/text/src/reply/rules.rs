//! What may stand in the reply to one prompt.

use std::collections::HashMap;

use super::syntax::Syntax;
use super::unread::Marker;
use crate::conversation::Tool;
use crate::thinking::{REASONINGS, Reasoning};
use crate::tokenizer::Tokenizer;

/// The default is for plain text.
#[derive(Debug, Default)]
pub(super) struct Rules {
    /// The kinds of reasoning that the reply may start with.
    pub(super) thoughts: Vec<Thought>,
    /// The one that the prompt has left open.
    pub(super) open_thought: Option<Thought>,
    /// Whether the reply goes on with a text, and so keeps the blanks that it starts with.
    pub(super) continues: bool,
    /// Whether the text is under the caller's constraint. All of it is kept then, and no call starts within it.
    pub(super) is_exact: bool,
    pub(super) calling: Option<Calling>,
}

impl Rules {
    /// The tokens that the parser has to see.
    pub(super) fn marker_tokens(&self) -> Vec<u32> {
        let thoughts = self.thoughts.iter().chain(&self.open_thought).flat_map(|it| [&it.open, &it.close]);
        let calls = self.calling.iter().flat_map(|it| it.inner.iter().chain([&it.open]).chain(&it.close));
        thoughts.chain(calls).filter_map(|marker| marker.token).collect()
    }
}

/// The markers of a kind of reasoning.
#[derive(Clone, Debug)]
pub(super) struct Thought {
    pub(super) kind: &'static Reasoning,
    /// With the label.
    pub(super) open: Marker,
    pub(super) close: Marker,
}

impl Thought {
    pub(super) fn all(tokenizer: &Tokenizer) -> impl Iterator<Item = Self> {
        REASONINGS.iter().map(|kind| {
            let mut open = Marker::new(tokenizer, kind.open);
            open.spelling += kind.label;
            Self { kind, open, close: Marker::new(tokenizer, kind.close) }
        })
    }

    /// Whether `text` starts by opening it, and does not close it.
    pub(super) fn is_open_after(&self, text: &str) -> bool {
        text.trim_start().starts_with(&self.open.spelling) && !text.contains(&self.close.spelling)
    }
}

/// The tools that may be called, and how.
#[derive(Debug)]
pub(super) struct Calling {
    pub(super) syntax: &'static Syntax,
    pub(super) open: Marker,
    pub(super) close: Option<Marker>,
    /// Whether a call that starts the reply needs no opening.
    pub(super) may_be_bare: bool,
    pub(super) inner: Vec<Marker>,
    pub(super) tools: HashMap<String, Tool>,
    /// Whether the reply ends with its first call.
    pub(super) is_single: bool,
    /// What the ids of calls start from.
    pub(super) prompt_hash: u64,
}

impl Calling {
    pub(super) fn new(
        tokenizer: &Tokenizer,
        syntax: &'static Syntax,
        tools: &[Tool],
        is_single: bool,
        prompt: &[u32],
    ) -> Self {
        let marker = |spelling: &str| Marker::new(tokenizer, spelling);
        let prompt: Vec<u8> = prompt.iter().flat_map(|token| token.to_le_bytes()).collect();
        Self {
            syntax,
            open: marker(syntax.open),
            close: syntax.close.map(marker),
            may_be_bare: syntax.may_be_bare,
            inner: syntax.body.markers().iter().copied().map(marker).collect(),
            tools: tools.iter().map(|tool| (tool.name().into(), tool.clone())).collect(),
            is_single,
            prompt_hash: twox_hash::XxHash64::oneshot(0, &prompt),
        }
    }

    /// One of the markers within a call.
    pub(super) fn inner(&self, spelling: &str) -> Option<&Marker> {
        self.inner.iter().find(|marker| marker.spelling == spelling)
    }
}
