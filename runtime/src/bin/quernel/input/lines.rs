//! A source as lines, none of which takes more memory than a limit allows.

use super::{Limit, Source};
use crate::failure::Result;

pub struct Lines {
    source: Source,
    limit: Limit,
    /// What has been read and not yet handed out.
    pending: String,
    /// Whether that starts with the rest of a line that was cut.
    skips: bool,
}

pub struct Line {
    /// Without its ending.
    pub text: String,
    /// Whether it went on past the limit.
    pub is_cut: bool,
}

impl Lines {
    pub fn new(source: Source, limit: Limit) -> Self {
        Self { source, limit, pending: String::new(), skips: false }
    }

    pub fn next_line(&mut self) -> Result<Option<Line>> {
        let mut searched = 0;
        loop {
            let end = self.pending[searched..].find('\n').map(|at| searched + at + 1);
            let is_cut = end.is_none() && self.pending.len() > self.limit.bytes;
            if end.is_none() && !is_cut && !self.source.has_ended() {
                searched = self.pending.len();
                self.source.read_some(&mut self.pending)?.map_err(|error| self.source.undecodable(error))?;
                continue;
            }
            let line: String = self.pending.drain(..end.unwrap_or(self.pending.len())).collect();
            if !std::mem::replace(&mut self.skips, is_cut) {
                return Ok(line.lines().next().map(|text| Line { text: text.into(), is_cut }));
            }
            searched = 0;
        }
    }
}
