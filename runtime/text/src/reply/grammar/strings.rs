//! The texts that a schema allows, as expressions for terminals.

use super::keywords::Keywords;
use super::lark::{ANY, any_of, repeated};
use crate::constraint::{literal, regex};

const LENGTHS: [&str; 2] = ["minLength", "maxLength"];

/// Text with no quotes and no escapes.
pub(super) fn raw(keywords: &Keywords) -> Result<String, String> {
    limited("/(?s:.)/", keywords)
}

/// A string of Python's, in either kind of quotes.
pub(super) fn quoted(keywords: &Keywords) -> Result<String, String> {
    // A pattern is about the characters, and not their escapes.
    let escapes = if keywords.get("pattern").is_some() { "" } else { r#"|\\[nrt\\'"]"# };
    let between = |quote: &str| {
        let text = limited(&format!(r"/[^{quote}\\\x00-\x08\x0b-\x1f]{escapes}/"), keywords)?;
        Ok(format!("{0} {text} {0}", literal(quote)))
    };
    Ok(any_of(&["'", "\""].map(between).into_iter().collect::<Result<Vec<_>, String>>()?))
}

/// This one string, as [`quoted`] would have it.
pub(super) fn quoted_constant(text: &str) -> String {
    let between = |quote: char| {
        let escaped = text.chars().map(|c| match c {
            _ if c == quote || "\\\n\r\t".contains(c) => c.escape_default().to_string(),
            _ => c.into(),
        });
        literal(&format!("{quote}{}{quote}", escaped.collect::<String>()))
    };
    any_of(&['\'', '"'].map(between))
}

/// As many of `character` as the keywords allow, in their pattern.
fn limited(character: &str, keywords: &Keywords) -> Result<String, String> {
    let (least, most) = keywords.range(LENGTHS)?;
    let text = repeated(character, least, most);
    match keywords.get("pattern") {
        Some(pattern) => {
            Ok(format!("({text} & {})", searched(pattern.as_str().ok_or("`pattern` must be a string")?)?))
        }
        None => Ok(text),
    }
}

/// The texts in which `pattern` is found.
fn searched(pattern: &str) -> Result<String, String> {
    let (mut alternatives, mut start, mut depth, mut class_depth) = (Vec::new(), 0, 0, 0);
    let (mut characters, mut anchors) = (pattern.char_indices().chain([(pattern.len(), '|')]), Vec::new());
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => _ = characters.next(),
            '[' => class_depth += 1,
            ']' if class_depth > 0 => class_depth -= 1,
            _ if class_depth > 0 => {}
            '(' => depth += 1,
            ')' => depth -= 1,
            '^' | '$' => anchors.push((at, c)),
            '|' if depth == 0 => {
                let [has_start, has_end] =
                    [(start, '^'), (at.wrapping_sub(1), '$')].map(|it| anchors.contains(&it));
                if anchors.drain(..).count() > usize::from(has_start) + usize::from(has_end) {
                    return Err("`pattern` can be enforced with `^` and `$` only at its ends".into());
                }
                let inner = regex(&pattern[start + usize::from(has_start)..at - usize::from(has_end)])?;
                let [before, after] =
                    [has_start, has_end].map(|is_anchored| if is_anchored { "" } else { ANY });
                alternatives.push(format!("{before} {inner} {after}"));
                start = at + 1;
            }
            _ => {}
        }
    }
    match start > pattern.len() {
        true => Ok(any_of(&alternatives)),
        false => Err("`pattern` is no regular expression".into()),
    }
}
