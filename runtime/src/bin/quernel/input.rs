//! Text from files and from standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::Path;

use quernel::{TextError, Tokenizer};
use quernel_text::{Encoding, TextDecoder};

use crate::failure::{Failure, Result, failed};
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

    /// Appends what has arrived, up to any bytes that are not text. Reading can go on after those.
    pub fn read_some(&mut self, text: &mut String) -> Result<std::result::Result<(), TextError>> {
        if std::mem::take(&mut self.is_typed) {
            let end = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };
            output::note(format!("reading standard input; end it with {end} on an empty line"));
        }
        let mut bytes = match self.bytes.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(Ok(())),
            bytes => bytes.map_err(|error| unreadable(&self.name, &error))?,
        };
        let arrived = bytes.len();
        self.has_ended = arrived == 0;
        let outcome = self.decoder.decode(&mut bytes, self.has_ended, text);
        let read = arrived - bytes.len();
        self.bytes.consume(read);
        Ok(outcome)
    }

    pub fn undecodable(&self, error: TextError) -> Failure {
        let name = &self.name;
        Failure::Failed(format!("cannot read {name} as text: {error}, or name its encoding with --encoding"))
    }
}

pub fn unreadable(name: &str, cause: &dyn std::error::Error) -> Failure {
    Failure::Failed(format!("cannot read {name}: {cause}"))
}

/// The most bytes that are read for so many tokens.
#[derive(Clone, Copy)]
pub struct Limit {
    pub bytes: usize,
    tokens: usize,
}

impl Limit {
    /// So much is cheap to read, and then its tokens can be counted.
    const LEAST: usize = 1 << 20;

    pub fn new(tokenizer: &Tokenizer, tokens: usize) -> Self {
        Self { bytes: tokens.saturating_mul(tokenizer.longest_token()).max(Self::LEAST), tokens }
    }

    pub fn check_prompt(self, text: &str) -> Result {
        if text.len() <= self.bytes {
            return Ok(());
        }
        let (size, tokens) = (output::size(self.bytes as u64), self.tokens);
        failed(format!(
            "the prompt is over {size}, but the context holds {tokens} tokens; shorten it or raise --ctx"
        ))
    }
}

/// Whether standard input has bytes waiting, or is a pipe that may yet get some. It reads none.
#[cfg(unix)]
fn is_waiting() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::{FileType, fstat};

    /// Time for a parent that has nothing to say to close the pipe.
    const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

    let stdin = io::stdin();
    let is_pipe = fstat(&stdin).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_fifo());
    let is_open = is_pipe && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PATIENCE)) == Ok(0);
    is_open || !stdin.is_terminal() && rustix::io::ioctl_fionread(&stdin).is_ok_and(|bytes| bytes > 0)
}

/// Other systems are not asked.
#[cfg(not(unix))]
fn is_waiting() -> bool {
    false
}

/// Warns if text was sent to a command that had its own, and says which `argument` would read it.
pub fn warn_if_unread(argument: &str) {
    if is_waiting() {
        output::warning(format!("standard input was not read; {argument} reads it"));
    }
}
