//! Finding that a text is too long without encoding all of it.

use quernel_base::prelude::*;

/// Encoding this many bytes takes a few milliseconds.
const LEAST_PART: usize = 64 << 10;

/// If `texts` are large and have over twice `limit` tokens, a count above `limit` that they surely reach.
///
/// It encodes them a part at a time, and stops as soon as it knows. The factor of two covers the tokens that the
/// cuts change.
pub fn far_more_tokens<'a>(
    texts: impl Iterator<Item = &'a str> + Clone,
    limit: usize,
    encode: impl Fn(&str) -> Vec<u32>,
) -> Option<usize> {
    let enough = limit.saturating_mul(2);
    let mut unread: usize = texts.clone().map(str::len).sum();
    if unread <= LEAST_PART {
        return None;
    }
    let mut count = 0;
    for mut text in texts {
        // A byte gives at most one token.
        while !text.is_empty() && count + unread > enough {
            let part;
            (part, text) = text.split_at(text.floor_char_boundary(LEAST_PART));
            unread -= part.len();
            count += encode(part).len();
            if count > enough {
                return Some(count.div_ceil(2));
            }
        }
    }
    None
}
