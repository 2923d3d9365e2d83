//! Reads values as Python and Gemma write them.

use serde_json::{Map, Value};

use super::syntax::GEMMA_QUOTE;
use crate::conversation::MAX_DEPTH;

/// Each method skips the white space before what it reads.
pub(super) struct Reader<'a> {
    /// The text that is left to read.
    pub(super) rest: &'a str,
    /// How many bytes are left where each marker starts. Sorted. Anywhere else, its spelling is plain text.
    markers: &'a [usize],
    /// Whether it has met a number that is too large, or a value that is nested too deeply.
    pub(super) is_past_limit: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, markers: &'a [usize]) -> Self {
        Self { rest: text, markers, is_past_limit: false }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    pub(super) fn expect(&mut self, text: &str) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(text)?;
        Some(())
    }

    /// All up to `end`, with its white space. It goes on after `end`.
    pub(super) fn until(&mut self, end: &str) -> Option<&'a str> {
        let text;
        (text, self.rest) = self.rest.split_once(end)?;
        Some(text)
    }

    /// Like [`until`](Self::until), for a marker.
    pub(super) fn until_marker(&mut self, marker: &str) -> Option<&'a str> {
        let (text, rest) = self.rest.split_at(self.find_marker(marker)?);
        self.rest = &rest[marker.len()..];
        Some(text)
    }

    pub(super) fn find_marker(&self, marker: &str) -> Option<usize> {
        self.rest.match_indices(marker).map(|(at, _)| at).find(|&at| self.has_marker_at(at))
    }

    fn has_marker_at(&self, at: usize) -> bool {
        self.markers.binary_search(&(self.rest.len() - at)).is_ok()
    }

    /// What `item` reads, between commas, up to `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.expect(close).is_none() {
            items.push(item(self)?);
            if self.expect(",").is_none() {
                self.expect(close)?;
                break;
            }
        }
        Some(items)
    }

    /// Pairs with `sign` between key and value, up to `close`. They are at this `depth`, counting from 1.
    pub(super) fn fields(&mut self, sign: &str, close: &str, depth: usize) -> Option<Map<String, Value>> {
        let fields = self.list(close, |reader| Some((reader.key(sign)?, reader.value(depth)?)))?;
        Some(fields.into_iter().collect())
    }

    /// A value within so many objects and arrays.
    pub(super) fn value(&mut self, depth: usize) -> Option<Value> {
        self.rest = self.rest.trim_start();
        if self.is_at_string() {
            return self.string().map(Value::String);
        }
        for [open, close] in [["{", "}"], ["[", "]"], ["(", ")"]] {
            if self.expect(open).is_some() {
                self.is_past_limit |= depth >= MAX_DEPTH;
                return match open {
                    _ if self.is_past_limit => None,
                    "{" => self.fields(":", close, depth + 1).map(Value::Object),
                    _ => self.list(close, |reader| reader.value(depth + 1)).map(Value::Array),
                };
            }
        }
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let word = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        match word {
            "true" | "True" => Some(true.into()),
            "false" | "False" => Some(false.into()),
            "null" | "None" => Some(Value::Null),
            number => {
                self.is_past_limit |= number.ends_with(|c: char| c.is_ascii_digit())
                    && number.parse().is_ok_and(f64::is_infinite);
                number.parse().ok().map(Value::Number)
            }
        }
    }

    fn is_at_string(&self) -> bool {
        self.rest.starts_with(['"', '\'']) || self.is_at_gemma_quote()
    }

    fn is_at_gemma_quote(&self) -> bool {
        self.rest.starts_with(GEMMA_QUOTE) && self.has_marker_at(0)
    }

    fn key(&mut self, sign: &str) -> Option<String> {
        self.rest = self.rest.trim_start();
        if self.is_at_string() {
            return self.string().filter(|_| self.expect(sign).is_some());
        }
        self.until(sign).map(str::trim_end).filter(|key| is_bare_key(key)).map(String::from)
    }

    fn string(&mut self) -> Option<String> {
        if self.is_at_gemma_quote() {
            self.expect(GEMMA_QUOTE)?;
            return self.until_marker(GEMMA_QUOTE).map(String::from);
        }
        let (quote, mut text) = (self.next()?, String::new());
        loop {
            match self.next()? {
                '\\' => self.escape(&mut text)?,
                // LFM's template escapes nothing, so a quote ends a string only where a value can end.
                c if c == quote
                    && (self.is_at_end()
                        || self.rest.trim_start().starts_with([',', ':', ')', ']', '}'])) =>
                {
                    return Some(text);
                }
                c => text.push(c),
            }
        }
    }

    /// Adds what follows a backslash.
    fn escape(&mut self, text: &mut String) -> Option<()> {
        let c = match self.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'b' => '\x08',
            'f' => '\x0c',
            'x' => char::from_u32(self.hex(2)?)?,
            'U' => char::from_u32(self.hex(8)?)?,
            'u' => {
                let first = self.hex(4)?;
                char::from_u32(first).or_else(|| {
                    self.rest = self.rest.strip_prefix("\\u")?;
                    char::decode_utf16([first as u16, self.hex(4)? as u16]).next()?.ok()
                })?
            }
            c @ ('\\' | '\'' | '"') => c,
            c => {
                text.push('\\');
                c
            }
        };
        text.push(c);
        Some(())
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        (0..digits).try_fold(0, |number, _| Some(number << 4 | self.next()?.to_digit(16)?))
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }
}

/// Whether `key` can be written without quotes.
pub(super) fn is_bare_key(key: &str) -> bool {
    !key.is_empty() && key.trim() == key && !key.contains(|c| "\"'\n,:=<>()[]{}".contains(c))
}
