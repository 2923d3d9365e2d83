//! Whether two models mean the same by each token.

use quernel_base::error::TokenError;
use quernel_base::prelude::*;

use crate::tokenizer::Tokenizer;

/// Refuses a draft model whose tokens differ from the model's by more than padding.
pub fn check_draft_vocabulary(draft: &Tokenizer, model: &Tokenizer) -> Result<(), TokenError> {
    let sizes = [draft, model].map(Tokenizer::vocab_size);
    let spellings = |token| [draft, model].map(|tokenizer| spelling(tokenizer, token));
    let mut differing = (0..sizes[0].max(sizes[1]) as u32).filter(|&token| {
        let [ours, theirs] = spellings(token);
        ours != theirs && draft.token_bytes(token) != model.token_bytes(token)
    });
    let Some(token) = differing.next() else { return Ok(()) };
    let spellings = spellings(token).map(|bytes| bytes.map(|bytes| String::from_utf8_lossy(bytes).into()));
    Err(TokenError::OtherVocabulary { token, spellings, sizes, differences: 1 + differing.count() })
}

/// `None` for padding, which older converters mark only by its name, and past the end.
fn spelling(tokenizer: &Tokenizer, token: u32) -> Option<&[u8]> {
    let bytes = tokenizer.token_bytes(token);
    let is_unused = tokenizer.shown_bytes(token).is_empty() && !tokenizer.is_control(token);
    let is_named_padding = bytes.starts_with(b"[PAD") && bytes == format!("[PAD{token}]").as_bytes();
    (!is_unused && !is_named_padding).then_some(bytes)
}
