//! Text from standard input.

use std::io::{self, BufRead, IsTerminal, Read};

use quernel::decode_text;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use crate::failure::{Failure, Result};
use crate::output;

/// All of standard input.
pub fn read_all() -> Result<String> {
    if io::stdin().is_terminal() {
        let end = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };
        output::note(format!("reading standard input; end it with {end} on an empty line"));
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(unreadable)?;
    decode_text(&bytes).map_err(unreadable)
}

fn unreadable(cause: impl std::fmt::Display) -> Failure {
    Failure::Failed(format!("cannot read standard input: {cause}"))
}

/// Standard input, a line at a time.
pub enum Lines {
    Terminal(Box<DefaultEditor>),
    /// Read as late as possible, since whoever writes it may be waiting for an answer.
    Piped,
    /// UTF-16, which cannot be cut into lines before it is decoded.
    Decoded(std::vec::IntoIter<String>),
}

impl Lines {
    pub fn open() -> Result<Self> {
        if io::stdin().is_terminal() {
            // The editor draws on the terminal itself, so that standard output holds only answers.
            let config = Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm).build();
            return Ok(Self::Terminal(Box::new(DefaultEditor::with_config(config).map_err(unreadable)?)));
        }
        let is_utf16 = match io::stdin().lock().fill_buf().map_err(unreadable)? {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => true,
            start => start.contains(&0),
        };
        if is_utf16 {
            return Ok(Self::Decoded(read_all()?.lines().map(String::from).collect::<Vec<_>>().into_iter()));
        }
        Ok(Self::Piped)
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Terminal(_))
    }

    /// The next line, without its end. A line abandoned with Ctrl-C is empty.
    pub fn read(&mut self) -> Result<Option<String>> {
        match self {
            Self::Terminal(editor) => match editor.readline("> ") {
                Ok(line) => Ok(Some(line)),
                Err(ReadlineError::Interrupted) => {
                    output::note("Ctrl-D or /exit leaves");
                    Ok(Some(String::new()))
                }
                Err(ReadlineError::Eof) => Ok(None),
                Err(error) => Err(unreadable(error)),
            },
            Self::Piped => {
                let mut bytes = Vec::new();
                io::stdin().lock().read_until(b'\n', &mut bytes).map_err(unreadable)?;
                Ok(decode_text(&bytes).map_err(unreadable)?.lines().next().map(String::from))
            }
            Self::Decoded(lines) => Ok(lines.next()),
        }
    }
}
