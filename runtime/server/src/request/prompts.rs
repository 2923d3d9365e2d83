//! The four forms of a `prompt` or an `input`: a string, token ids, or a list of either.

use quernel_session::request::{Field, RequestError};
use serde_json::Value;

pub enum Text {
    Written(String),
    Tokens(Vec<u32>),
}

/// From one to `most` texts, all in one form.
pub fn texts(field: Field, most: usize, vocab_size: usize) -> Result<Vec<Text>, RequestError> {
    let written = |field: Field| field.string().map(Text::Written);
    let tokens = |field: Field| {
        if field.value.as_array().is_some_and(Vec::is_empty) {
            return Err(field.invalid("is empty"));
        }
        let ids = field.list(usize::MAX)?.map(|id| Ok(id.count(0..=vocab_size - 1)? as u32));
        ids.collect::<Result<_, RequestError>>().map(Text::Tokens)
    };
    match &field.value {
        Value::String(_) => Ok(vec![written(field)?]),
        Value::Array(items) => match items.first() {
            Some(Value::String(_)) => field.list(most)?.map(written).collect(),
            Some(Value::Array(_)) => field.list(most)?.map(tokens).collect(),
            _ => Ok(vec![tokens(field)?]),
        },
        _ => Err(field.expected("a string, a list of token ids, or a list of either")),
    }
}
