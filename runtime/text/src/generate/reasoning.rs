//! The markers around reasoning, and reasoning that a chat template opens for the model.

use quernel_base::prelude::*;

use crate::tokenizer::Tokenizer;

/// How a family of models sets its reasoning apart.
#[derive(Debug)]
#[cfg_attr(not(feature = "grammar"), allow(dead_code, reason = "replies and their grammars read the rest"))]
pub(crate) struct Reasoning {
    pub(crate) open: &'static str,
    /// Plain text that belongs to the opening.
    pub(crate) label: &'static str,
    pub(crate) close: &'static str,
    /// What the models write between the reasoning and the answer.
    pub(crate) gap: &'static str,
}

pub(crate) static REASONINGS: [Reasoning; 3] = [
    Reasoning { open: "<think>", label: "", close: "</think>", gap: "\n\n" },
    Reasoning { open: "[THINK]", label: "", close: "[/THINK]", gap: "" },
    Reasoning { open: "<|channel>", label: "thought", close: "<channel|>", gap: "" },
];

/// Enough for an opening and the blanks after it, even at a token for each byte.
const TAIL: usize = 24;

/// The opening of reasoning that `prompt` ends with, or else nothing.
pub(crate) fn opening(tokenizer: &Tokenizer, prompt: &[u32]) -> String {
    let tail = &prompt[prompt.len().saturating_sub(TAIL)..];
    let bytes: Vec<u8> = tail.iter().flat_map(|&token| tokenizer.token_bytes(token)).copied().collect();
    let text = String::from_utf8_lossy(&bytes);
    let before = REASONINGS
        .iter()
        .find_map(|reasoning| text.trim_end().strip_suffix(reasoning.label)?.strip_suffix(reasoning.open));
    before.map_or_else(String::new, |before| text[before.len()..].into())
}
