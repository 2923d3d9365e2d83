//! What a decoder needs of a constraint, so that it is the same code with and without the feature `grammar`.

use core::panic::{RefUnwindSafe, UnwindSafe};

use quernel_base::error::TokenError;

use crate::tokenizer::Tokenizer;

/// Follows one reply through a grammar. Nothing that it is asked about guesses changes what it allows.
pub(crate) trait Guide: Send + Sync + UnwindSafe + RefUnwindSafe {
    /// Shows it the reply's tokenizer, before anything else.
    fn prepare(&mut self, tokenizer: &Tokenizer);

    /// Masks the tokens that cannot come next.
    fn mask(&self, logits: &mut [f32]) -> Result<(), TokenError>;

    /// Takes a token that was not masked.
    fn advance(&mut self, token: u32);

    /// The end token that the reply stops with, once nothing else can follow.
    fn end(&self) -> Option<u32>;

    /// Whether these tokens can come next, and leave something to choose after them.
    fn goes_on_after(&mut self, guesses: &[u32]) -> bool;

    /// The likely next token of the text that must follow the guesses. `last` is the token before it.
    fn forced_after(&mut self, guesses: &[u32], last: u32, tokenizer: &Tokenizer) -> Option<u32>;

    /// Masks the tokens that cannot follow the guesses.
    fn mask_after(&mut self, guesses: &[u32], logits: &mut [f32]) -> Result<(), TokenError>;
}
