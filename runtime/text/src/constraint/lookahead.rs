//! What a grammar says about tokens that are only guessed.

use llguidance::earley::ParserRecognizer;
use llguidance::toktrie::{Recognizer, TokTrie};

use super::cursor::Cursor;
use crate::tokenizer::Tokenizer;

/// Enough for a step's guesses.
const MOST_FORCED_BYTES: usize = 48;

/// Whether the guesses fit, and more can follow them.
pub(super) fn goes_on(cursor: &mut Cursor, guesses: &[u32]) -> Result<bool, String> {
    Ok(cursor.explore(guesses, |recognizer| next_bytes(recognizer).next().is_some())? == Some(true))
}

/// The usual tokens of the text that must follow the guesses, of which `last` is the one before it.
pub(super) fn forced_tokens(
    cursor: &mut Cursor,
    guesses: &[u32],
    last: u32,
    tokenizer: &Tokenizer,
) -> Result<Vec<u32>, String> {
    let forced = cursor.explore(guesses, forced_bytes)?.unwrap_or_default();
    if forced.is_empty() {
        return Ok(Vec::new());
    }
    // Alone, the text would be taken for the start of a word.
    let text = [tokenizer.token_bytes(last), &forced].concat();
    let usual = tokenizer.encode(&String::from_utf8_lossy(&text));
    let trie = cursor.trie().tokens();
    let spelling = (0..usual.len()).map(|start| &usual[start..]).find(|it| trie.decode_raw(it) == forced);
    let mut tokens = spelling.map_or_else(|| trie.greedy_tokenize(&forced), <[u32]>::to_vec);
    // The last one either ends the reply, or is likely to merge with what the model chooses next.
    tokens.pop();
    Ok(tokens)
}

fn forced_bytes(recognizer: &mut ParserRecognizer<'_>) -> Vec<u8> {
    let mut forced = Vec::new();
    while forced.len() < MOST_FORCED_BYTES {
        let choices: Vec<u8> = next_bytes(recognizer).take(2).collect();
        match *choices {
            [byte] if byte != TokTrie::SPECIAL_TOKEN_MARKER && recognizer.try_push_byte(byte) => {
                forced.push(byte);
            }
            _ => break,
        }
    }
    forced
}

fn next_bytes(recognizer: &mut ParserRecognizer<'_>) -> impl Iterator<Item = u8> {
    (b' '..=u8::MAX).chain(0..b' ').filter(|&byte| recognizer.byte_allowed(byte))
}
