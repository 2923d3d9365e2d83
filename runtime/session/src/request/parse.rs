//! Reading JSON within limits.

use serde_json::Value;

use super::limits;

/// Parses a client's text. The error completes a sentence about that text.
pub fn parse(text: &[u8]) -> Result<Value, String> {
    let (mut depth, mut values, mut in_string) = (0_usize, 1, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => _ = bytes.next(),
            (false, b'[' | b'{') => (depth, values) = (depth + 1, values + 1),
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            (false, b',') => values += 1,
            _ => {}
        }
        if depth > limits::NESTING {
            return Err(format!("is nested more than {} deep", limits::NESTING));
        }
        if values > limits::VALUES {
            return Err(format!("has more than {} values", limits::VALUES));
        }
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    serde_json::from_slice(text).map_err(|error| format!("is not valid JSON: {error}"))
}
