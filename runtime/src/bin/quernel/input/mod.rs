//! Text from files and from standard input.

mod limit;
mod lines;
mod unread;

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::Path;

use quernel::TextError;
use quernel_text::{Encoding, TextDecoder};

pub use self::limit::Limit;
pub use self::lines::{Line, Lines};
pub use self::unread::warn_if_unread;
use crate::failure::{Failure, Result};
use crate::output;

/// Stands for standard input.
pub const DASH: &str = "-";

#[derive(clap::Args)]
#[command(next_help_heading = "Text")]
pub struct Input {
    /// The encoding of text files and of standard input, such as utf-16le or windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

fn encoding(label: &str) -> std::result::Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("give a label of the WHATWG Encoding Standard, such as utf-16le, windows-1252 or shift_jis")
}

impl Input {
    /// Opens a file, or standard input for `-`. Nothing is read yet.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Source> {
        let path = path.as_ref();
        let (name, bytes): (_, Box<dyn BufRead>) = if path == DASH {
            ("standard input".into(), Box::new(BufReader::new(io::stdin())))
        } else {
            let name = output::shown(path);
            let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
            (name, Box::new(BufReader::new(file)))
        };
        let is_typed = path == DASH && io::stdin().is_terminal();
        Ok(Source { name, bytes, decoder: TextDecoder::new(self.encoding), is_typed, has_ended: false })
    }
}

/// Text that is read only as far as it is needed.
pub struct Source {
    name: String,
    bytes: Box<dyn BufRead>,
    decoder: TextDecoder,
    /// Whether a person has yet to be told that we wait for it.
    is_typed: bool,
    has_ended: bool,
}

impl Source {
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn read_all(mut self) -> Result<String> {
        let mut text = String::new();
        self.read_beyond(usize::MAX, &mut text)?;
        Ok(text)
    }

    /// Appends to `text` until it is longer than `len`, or the source ends.
    pub fn read_beyond(&mut self, len: usize, text: &mut String) -> Result {
        while !self.has_ended && text.len() <= len {
            self.read_some(text)?.map_err(|error| self.undecodable(error))?;
        }
        Ok(())
    }

    /// Appends what has arrived of a line, up to any bytes that are not text. Reading can go on after those.
    pub fn read_some(&mut self, text: &mut String) -> Result<std::result::Result<(), TextError>> {
        if std::mem::take(&mut self.is_typed) {
            let end = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };
            output::note(format!("reading standard input; end it with {end} on an empty line"));
        }
        let mut bytes = match self.bytes.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(Ok(())),
            bytes => bytes.map_err(|error| unreadable(&self.name, &error))?,
        };
        bytes = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or(bytes);
        let arrived = bytes.len();
        self.has_ended = arrived == 0;
        let outcome = self.decoder.decode(&mut bytes, self.has_ended, text);
        let read = arrived - bytes.len();
        self.bytes.consume(read);
        Ok(outcome)
    }

    pub fn undecodable(&self, error: TextError) -> Failure {
        let remedy = if error == TextError::Utf32 { "" } else { ", or name its encoding with --encoding" };
        Failure::Failed(format!("cannot read {} as text: {error}{remedy}", self.name))
    }
}

pub fn unreadable(name: &str, cause: &dyn std::error::Error) -> Failure {
    Failure::Failed(format!("cannot read {name}: {cause}"))
}
