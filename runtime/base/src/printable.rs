//! Strings that come from strangers, as messages and terminals show them.

use core::fmt::{self, Display, Write};

use crate::prelude::*;

/// Shows `text` on one line, with whatever could steer a terminal or reorder the line written as an escape.
///
/// ```
/// # use quernel_base::printable::printable;
/// assert_eq!(printable("é\u{1b}[2J\n").to_string(), r"é\u{1b}[2J\n");
/// ```
pub fn printable(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        if !text.contains(is_unprintable) {
            return f.pad(text);
        }
        let mut escaped = String::new();
        for c in text.chars() {
            if is_unprintable(c) {
                write!(escaped, "{}", c.escape_default())
            } else {
                escaped.write_char(c)
            }?;
        }
        f.pad(&escaped)
    })
}

/// Whether `c` could steer a terminal or reorder a line.
pub fn is_unprintable(c: char) -> bool {
    let is_bidi_control =
        matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || is_bidi_control || matches!(c, '\u{2028}' | '\u{2029}')
}

/// A name from a file as a message quotes it: printable, in backticks, and cut if it is very long.
pub fn quoted(text: &str) -> String {
    const MOST_CHARACTERS: usize = 120;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("`{}...`", printable(&text[..end])),
        None => format!("`{}`", printable(text)),
    }
}

/// A path as a message shows it.
#[cfg(feature = "std")]
pub fn shown(path: &std::path::Path) -> String {
    printable(&path.to_string_lossy()).to_string()
}
