//! Finds where a call ends, looking at each character once.

use super::rules::Calling;
use super::syntax::Body;
use super::unread::{Seen, Unread};

/// A search through the call that starts the unread text.
#[derive(Debug)]
pub(super) struct Extent {
    /// Where the body starts.
    pub(super) start: usize,
    at: usize,
    depth: usize,
    /// What closes the string that is open.
    quote: Option<&'static str>,
    line: Line,
}

/// Where it is in a line between `<parameter>` tags. Within a string of JSON, the closing tag is text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Line {
    Start,
    Plain,
    Json,
    InString,
    Escaped,
}

impl Line {
    fn after(self, c: char) -> Self {
        match (self, c) {
            (_, '\n') => Self::Start,
            (Self::Start, '[' | '{') | (Self::InString, '"') => Self::Json,
            (Self::Start, _) => Self::Plain,
            (Self::Json, '"') | (Self::Escaped, _) => Self::InString,
            (Self::InString, '\\') => Self::Escaped,
            _ => self,
        }
    }
}

pub(super) enum End {
    /// The body ends at the first place, and the call at the second.
    Closed(usize, usize),
    /// Likewise if the body is a call so far. If it is not, the closing marker is part of a string.
    Possible(usize, usize),
    /// Another call starts here.
    Interrupted(usize),
}

impl Extent {
    pub(super) fn new(start: usize) -> Self {
        Self { start, at: start, depth: 0, quote: None, line: Line::Plain }
    }

    /// `None` if the text so far does not tell.
    pub(super) fn find_end(&mut self, unread: &Unread, calling: &Calling) -> Option<End> {
        loop {
            let (at, c) = (self.at, unread.text[self.at..].chars().next()?);
            if let Some(quote) = self.quote {
                // LFM's template escapes nothing, so what seems an open string may come of an apostrophe.
                if let Some(close) = calling.close.as_ref().filter(|_| calling.syntax.body == Body::Python)
                    && settled(unread.sees(close, at))?
                    && unread.text[..at].trim_end().ends_with(']')
                {
                    self.at += close.spelling.len();
                    return Some(End::Possible(at, self.at));
                }
                self.at += self.step_in_string(unread, calling, quote, c)?;
                continue;
            }
            if let Some(close) = &calling.close
                && settled(unread.sees(close, at))?
            {
                return Some(End::Closed(at, at + close.spelling.len()));
            }
            if settled(unread.sees(&calling.open, at))? {
                return Some(End::Interrupted(at));
            }
            let mut len = c.len_utf8();
            for &[open, close] in calling.syntax.body.quotes() {
                if sees_quote(unread, calling, open, at)? {
                    (self.quote, self.line, len) = (Some(close), Line::Plain, open.len());
                }
            }
            self.at += len;
            if calling.close.is_none() && self.closes_json(calling.syntax.body, c) {
                return Some(End::Closed(self.at, self.at));
            }
        }
    }

    /// The bytes to go on by.
    fn step_in_string(&mut self, unread: &Unread, calling: &Calling, quote: &str, c: char) -> Option<usize> {
        let body = calling.syntax.body;
        if c == '\\' && body.has_escapes() {
            return Some(1 + unread.text[self.at + 1..].chars().next()?.len_utf8());
        }
        if !matches!(self.line, Line::InString | Line::Escaped)
            && sees_quote(unread, calling, quote, self.at)?
        {
            self.quote = None;
            return Some(quote.len());
        }
        if body == Body::Xml {
            self.line = self.line.after(c);
        }
        // So a lost quote spoils only one call. Python's strings do run over lines, as templates write them.
        if c == '\n' && body.has_escapes() && body != Body::Python {
            self.quote = None;
        }
        Some(c.len_utf8())
    }

    fn closes_json(&mut self, body: Body, c: char) -> bool {
        let [open, close] = if body == Body::JsonList { ['[', ']'] } else { ['{', '}'] };
        self.depth = (self.depth + usize::from(c == open)).saturating_sub(usize::from(c == close));
        c == close && self.depth == 0
    }
}

/// Gemma's quote is a marker.
fn sees_quote(unread: &Unread, calling: &Calling, quote: &str, at: usize) -> Option<bool> {
    settled(
        calling.inner(quote).map_or_else(|| unread.sees_text(quote, at), |marker| unread.sees(marker, at)),
    )
}

fn settled(seen: Seen) -> Option<bool> {
    (seen != Seen::Maybe).then_some(seen == Seen::Yes)
}
