//! Dividing many texts, so that other things can happen between them.

use std::ops::Range;

/// Runs of texts that have at most `most` tokens together, or are one text. `counts` has the tokens in each.
pub fn parts(counts: &[usize], most: usize) -> Vec<Range<usize>> {
    let (mut parts, mut tokens) = (Vec::<Range<usize>>::new(), 0);
    for (index, &count) in counts.iter().enumerate() {
        tokens += count;
        match parts.last_mut() {
            Some(part) if tokens <= most => part.end += 1,
            _ => {
                parts.push(index..index + 1);
                tokens = count;
            }
        }
    }
    parts
}
