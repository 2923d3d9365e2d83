//! How much text is worth reading.

use quernel::Tokenizer;

use crate::failure::{Result, failed};
use crate::output;

/// The most bytes that are read for so many tokens.
#[derive(Clone, Copy)]
pub struct Limit {
    pub bytes: usize,
    tokens: usize,
}

impl Limit {
    /// So much is cheap to read, and then its tokens can be counted.
    const LEAST: usize = 1 << 20;

    pub fn new(tokenizer: &Tokenizer, tokens: usize) -> Self {
        Self { bytes: tokens.saturating_mul(tokenizer.longest_token()).max(Self::LEAST), tokens }
    }

    pub fn check_prompt(self, text: &str) -> Result {
        if text.len() <= self.bytes {
            return Ok(());
        }
        let (size, tokens) = (output::size(self.bytes as u64), self.tokens);
        failed(format!(
            "the prompt is over {size}, but the context holds {tokens} tokens; shorten it or raise --ctx"
        ))
    }
}
