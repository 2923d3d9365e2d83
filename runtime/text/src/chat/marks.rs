//! Tells the template's own characters from all others.
//!
//! A template may cut, change and join messages in any way, so they cannot be recognised in its output. Its own
//! text is marked instead: each character is moved into two planes that Unicode has not assigned. A control
//! token counts only where all of its characters are marked, so losing a mark can never make one.

use std::borrow::Cow;
use std::ops::Range;

use minijinja::Value;
use minijinja::value::{Kwargs, ValueKind};

/// What the characters of planes 0 and 1 become.
const MARKED: Range<u32> = 0x4_0000..0x6_0000;
/// Stands before a character that would pass for a marked one, or for this one, and that was moved away.
const ESCAPE: char = '\u{6_0000}';
const ESCAPED: Range<u32> = 0x7_0000..0x9_0001;
/// The first byte in UTF-8 of `ESCAPE`, and of every marked character.
const LEAD_BYTE: u8 = 0xf1;

/// `c`, moved to start at `to` if it is in `from`.
fn moved(c: char, from: Range<u32>, to: u32) -> Option<char> {
    from.contains(&c.into()).then(|| char::from_u32(u32::from(c) - from.start + to))?
}

pub(super) fn marked(c: char) -> char {
    moved(c, 0..MARKED.end - MARKED.start, MARKED.start).unwrap_or(c)
}

pub(super) fn unmarked(c: char) -> char {
    moved(c, MARKED, 0).unwrap_or(c)
}

pub(super) fn is_marked(c: char) -> bool {
    MARKED.contains(&c.into())
}

/// A quick test, which is also true of some other unassigned characters.
pub(super) fn may_be_marked(text: &str) -> bool {
    text.as_bytes().contains(&LEAD_BYTE)
}

/// Text from outside, with nothing in it that passes for marked.
pub(super) fn escape(text: &str) -> Cow<'_, str> {
    if !may_be_marked(text) {
        return text.into();
    }
    let escaped = |c| match moved(c, MARKED.start..MARKED.end + 1, ESCAPED.start) {
        Some(away) => [Some(ESCAPE), Some(away)],
        None => [Some(c), None],
    };
    text.chars().flat_map(escaped).flatten().collect()
}

/// Text that has no marks, as it was before [`escape`].
pub(super) fn unescape(text: &str) -> Cow<'_, str> {
    if may_be_marked(text) { Rendered::new(text).text.into() } else { text.into() }
}

pub(super) fn mark(text: &str) -> String {
    text.chars().map(marked).collect()
}

/// What comes before the first character that may be marked, that character, and the rest.
fn split_at_mark(text: &str) -> Option<(&str, char, &str)> {
    let (before, rest) = text.split_at(text.bytes().position(|byte| byte == LEAD_BYTE)?);
    let mut rest = rest.chars();
    Some((before, rest.next()?, rest.as_str()))
}

pub(super) fn unmark(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some((before, c, rest)) = split_at_mark(text) {
        plain += before;
        plain.push(unmarked(c));
        text = rest;
    }
    plain + text
}

/// `value` with the strings in it changed, other than keys, or `None` if `change` leaves them all.
pub(super) fn change_text(value: &Value, change: &impl Fn(&str) -> Option<String>) -> Option<Value> {
    let change_all = |items: &mut dyn Iterator<Item = &mut Value>| {
        items.filter_map(|item| change_text(item, change).map(|changed| *item = changed)).count() > 0
    };
    match value.kind() {
        ValueKind::String => change(value.as_str()?).map(|text| like(value, text)),
        ValueKind::Seq | ValueKind::Iterable => {
            let mut items: Vec<_> = value.try_iter().ok()?.collect();
            change_all(&mut items.iter_mut()).then(|| items.into())
        }
        ValueKind::Map => {
            let mut pairs: Vec<_> = value.as_object()?.try_iter_pairs()?.collect();
            change_all(&mut pairs.iter_mut().map(|(_, item)| item)).then(|| match value.is_kwargs() {
                true => {
                    pairs.into_iter().map(|(key, item)| (key.to_string(), item)).collect::<Kwargs>().into()
                }
                false => pairs.into_iter().collect(),
            })
        }
        _ => None,
    }
}

/// `text` as a value that is safe from escaping if `model` is.
pub(super) fn like(model: &Value, text: String) -> Value {
    if model.is_safe() { Value::from_safe_string(text) } else { text.into() }
}

/// What a template wrote.
pub(super) struct Rendered {
    pub(super) text: String,
    /// The stretches of the template's own, in order.
    own: Vec<Range<usize>>,
}

impl Rendered {
    pub(super) fn new(output: &str) -> Self {
        let (mut text, mut own) = (String::with_capacity(output.len()), Vec::<Range<usize>>::new());
        let mut rest = output;
        while let Some((before, c, after)) = split_at_mark(rest) {
            text += before;
            rest = after;
            let start = text.len();
            if c != ESCAPE {
                text.push(unmarked(c));
            } else if let Some(back) = rest.chars().next().and_then(|away| moved(away, ESCAPED, MARKED.start))
            {
                text.push(back);
                // It is as long as what it was moved to.
                rest = &rest[back.len_utf8()..];
            }
            match own.last_mut() {
                _ if !is_marked(c) => {}
                Some(last) if last.end == start => last.end = text.len(),
                _ => own.push(start..text.len()),
            }
        }
        Self { text: text + rest, own }
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.text.truncate(len);
        self.own.retain_mut(|own| {
            own.end = own.end.min(len);
            own.start < len
        });
    }

    /// Whether the template wrote all of these bytes.
    pub(super) fn is_own(&self, bytes: &Range<usize>) -> bool {
        let stretch = self.own.get(self.own.partition_point(|own| own.end < bytes.end));
        stretch.is_some_and(|own| own.start <= bytes.start)
    }

    /// The stretches that are not the template's own.
    pub(super) fn foreign(&self) -> impl Iterator<Item = &str> {
        let starts = [0].into_iter().chain(self.own.iter().map(|own| own.end));
        let ends = self.own.iter().map(|own| own.start).chain([self.text.len()]);
        starts.zip(ends).map(|(start, end)| &self.text[start..end])
    }
}
