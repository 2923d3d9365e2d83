//! Reads values as Python and Gemma write them.

use serde_json::{Map, Value};

use super::syntax::GEMMA_QUOTE;
use crate::conversation::MAX_DEPTH;

/// The text that is left to read. Each method skips the white space before what it reads.
pub(super) struct Reader<'a>(pub(super) &'a str);

impl<'a> Reader<'a> {
    pub(super) fn is_at_end(&self) -> bool {
        self.0.trim_start().is_empty()
    }

    pub(super) fn expect(&mut self, text: &str) -> Option<()> {
        self.0 = self.0.trim_start().strip_prefix(text)?;
        Some(())
    }

    /// All up to `end`, with its white space. It goes on after `end`.
    pub(super) fn until(&mut self, end: &str) -> Option<&'a str> {
        let text;
        (text, self.0) = self.0.split_once(end)?;
        Some(text)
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
        self.0 = self.0.trim_start();
        if self.is_at_string() {
            return self.string().map(Value::String);
        }
        for [open, close] in [["{", "}"], ["[", "]"], ["(", ")"]] {
            if depth < MAX_DEPTH && self.expect(open).is_some() {
                return match open {
                    "{" => self.fields(":", close, depth + 1).map(Value::Object),
                    _ => self.list(close, |reader| reader.value(depth + 1)).map(Value::Array),
                };
            }
        }
        let rest = self.0.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let word = &self.0[..self.0.len() - rest.len()];
        self.0 = rest;
        match word {
            "true" | "True" => Some(true.into()),
            "false" | "False" => Some(false.into()),
            "null" | "None" => Some(Value::Null),
            number => number.parse().ok().map(Value::Number),
        }
    }

    fn is_at_string(&self) -> bool {
        self.0.starts_with(['"', '\'']) || self.0.starts_with(GEMMA_QUOTE)
    }

    fn key(&mut self, sign: &str) -> Option<String> {
        self.0 = self.0.trim_start();
        if self.is_at_string() {
            return self.string().filter(|_| self.expect(sign).is_some());
        }
        self.until(sign).map(str::trim_end).filter(|key| is_bare_key(key)).map(String::from)
    }

    fn string(&mut self) -> Option<String> {
        if self.expect(GEMMA_QUOTE).is_some() {
            return self.until(GEMMA_QUOTE).map(String::from);
        }
        let (quote, mut text) = (self.next()?, String::new());
        loop {
            match self.next()? {
                '\\' => self.escape(&mut text)?,
                // LFM's template escapes nothing, so a quote ends a string only where a value can end.
                c if c == quote
                    && (self.is_at_end() || self.0.trim_start().starts_with([',', ':', ')', ']', '}'])) =>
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
                    self.0 = self.0.strip_prefix("\\u")?;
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
        let c = self.0.chars().next()?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }
}

/// Whether `key` can be written without quotes.
pub(super) fn is_bare_key(key: &str) -> bool {
    !key.is_empty() && key.trim() == key && !key.contains(|c| "\"'\n,:=<>()[]{}".contains(c))
}
