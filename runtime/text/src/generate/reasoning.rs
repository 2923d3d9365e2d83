//! Reasoning that a chat template opens for the model.

use quernel_base::prelude::*;

use crate::thinking::REASONINGS;
use crate::tokenizer::Tokenizer;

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
