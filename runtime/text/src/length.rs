//! Finding that a text is too long without encoding all of it.

use quernel_base::prelude::*;

/// Encoding this many bytes takes a few milliseconds.
const PART: usize = 64 << 10;

/// Far more tokens than cutting a text in two can add.
const PER_CUT: usize = 64;

/// If `texts` are large and clearly have over `limit` tokens, a count above that which they surely reach.
///
/// It encodes them a part at a time, and stops as soon as it knows.
pub fn tokens_beyond<'a>(
    texts: impl Iterator<Item = &'a str> + Clone,
    limit: usize,
    encode: impl Fn(&str) -> Vec<u32>,
) -> Option<usize> {
    let mut unread: usize = texts.clone().map(str::len).sum();
    if unread <= PART {
        return None;
    }
    let mut count = 0;
    for mut text in texts {
        // A byte gives at most one token.
        while !text.is_empty() && count + unread > limit {
            let part;
            (part, text) = text.split_at(text.floor_char_boundary(PART));
            unread -= part.len();
            count += encode(part).len().saturating_sub(PER_CUT);
            if count > limit {
                return Some(count);
            }
        }
    }
    None
}
