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
}

pub(super) enum End {
    /// The body ends at the first place, and the call at the second.
    Closed(usize, usize),
    /// Another call starts here.
    Interrupted(usize),
}

impl Extent {
    pub(super) fn new(start: usize) -> Self {
        Self { start, at: start, depth: 0, quote: None }
    }

    /// `None` if the text so far does not tell.
    pub(super) fn find_end(&mut self, unread: &Unread, calling: &Calling) -> Option<End> {
        loop {
            let c = unread.text[self.at..].chars().next()?;
            if let Some(quote) = self.quote {
                self.at += self.step_in_string(unread, calling.syntax.body, quote, c)?;
                continue;
            }
            let at = self.at;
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
                if settled(unread.sees_text(open, at))? {
                    (self.quote, len) = (Some(close), open.len());
                }
            }
            self.at += len;
            if calling.close.is_none() && self.closes_json(calling.syntax.body, c) {
                return Some(End::Closed(self.at, self.at));
            }
        }
    }

    /// The bytes to go on by.
    fn step_in_string(&mut self, unread: &Unread, body: Body, quote: &str, c: char) -> Option<usize> {
        if c == '\\' && body.has_escapes() {
            return Some(1 + unread.text[self.at + 1..].chars().next()?.len_utf8());
        }
        if settled(unread.sees_text(quote, self.at))? {
            self.quote = None;
            return Some(quote.len());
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

fn settled(seen: Seen) -> Option<bool> {
    (seen != Seen::Maybe).then_some(seen == Seen::Yes)
}
