//! What the user of `chat` types or pipes, a message at a time.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};

use quernel::TextError;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use crate::failure::{Failure, Result};
use crate::input::{self, DASH, Input, Limit, Source};
use crate::output;

/// Opens and closes a message of several lines.
const FENCE: &str = r#"""""#;

pub enum Entry {
    /// One line, which may be a command.
    Line(String),
    /// What was between fences, which never is.
    Block(String),
    /// Given up with Ctrl-C.
    Abandoned,
    /// Why it is not text.
    Unreadable(Failure),
    End,
}

pub struct Lines {
    reader: Reader,
    limit: Limit,
    /// Read, and not yet taken.
    ahead: VecDeque<Entry>,
}

enum Reader {
    Terminal(Box<DefaultEditor>),
    Piped(Pipe),
}

impl Lines {
    pub fn open(input: &Input, limit: Limit) -> Result<Self> {
        let reader = if io::stdin().is_terminal() {
            // The editor draws on the terminal itself, so that standard output holds only answers.
            let config = Config::builder().auto_add_history(true).behavior(Behavior::PreferTerm).build();
            Reader::Terminal(Box::new(DefaultEditor::with_config(config).map_err(broken)?))
        } else {
            Reader::Piped(Pipe { source: input.open(DASH)?, partial: String::new(), fault: None })
        };
        Ok(Self { reader, limit, ahead: VecDeque::new() })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.reader, Reader::Terminal(_))
    }

    pub fn next(&mut self) -> Result<Entry> {
        match self.line("> ")? {
            Entry::Line(line) => self.starting_with(line),
            entry => Ok(entry),
        }
    }

    /// The line itself, or the block that it opens.
    pub fn starting_with(&mut self, line: String) -> Result<Entry> {
        match line.trim_start().strip_prefix(FENCE).filter(|rest| !rest.contains(FENCE)) {
            Some(start) => self.block(start.into()),
            None => Ok(Entry::Line(line)),
        }
    }

    /// Asks for yes or no. Any other answer was typed ahead, so it counts as no and is kept.
    pub fn confirm(&mut self, question: &str) -> Result<bool> {
        let entry = self.line(&format!("{question} [Y/n] "))?;
        match &entry {
            Entry::Line(line) if matches!(&*line.trim().to_lowercase(), "" | "y" | "yes") => return Ok(true),
            Entry::Line(line) if matches!(&*line.trim().to_lowercase(), "n" | "no") => {}
            _ => self.ahead.push_front(entry),
        }
        Ok(false)
    }

    /// Reads up to a line that ends with the fence, or to the end of the input.
    fn block(&mut self, mut text: String) -> Result<Entry> {
        let mut fault = None;
        loop {
            match self.line(". ")? {
                Entry::Line(line) | Entry::Block(line) => {
                    let last = line.trim_end().strip_suffix(FENCE);
                    if !text.is_empty() && last != Some("") {
                        text.push('\n');
                    }
                    text.push_str(last.unwrap_or(&line));
                    self.limit.check_prompt(&text)?;
                    if last.is_some() {
                        break;
                    }
                }
                Entry::Unreadable(failure) => fault = fault.or(Some(failure)),
                Entry::Abandoned => return Ok(Entry::Abandoned),
                Entry::End => break,
            }
        }
        Ok(fault.map_or(Entry::Block(text), Entry::Unreadable))
    }

    fn line(&mut self, prompt: &str) -> Result<Entry> {
        loop {
            if let Some(entry) = self.ahead.pop_front() {
                return Ok(entry);
            }
            match &mut self.reader {
                Reader::Terminal(editor) => return edit(editor, prompt),
                Reader::Piped(pipe) => pipe.read(self.limit, &mut self.ahead)?,
            }
        }
    }
}

fn edit(editor: &mut DefaultEditor, prompt: &str) -> Result<Entry> {
    match editor.readline(prompt) {
        Ok(line) => Ok(Entry::Line(line)),
        Err(ReadlineError::Interrupted) => {
            output::note("Ctrl-D or /exit leaves");
            Ok(Entry::Abandoned)
        }
        Err(ReadlineError::Eof) => Ok(Entry::End),
        Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
            let message = "the terminal sent a byte that is not UTF-8; set it to UTF-8, and type that again";
            Ok(Entry::Unreadable(Failure::Failed(message.into())))
        }
        Err(error) => Err(broken(error)),
    }
}

fn broken(error: ReadlineError) -> Failure {
    input::unreadable("the terminal", &error)
}

/// Read as late as possible, since whoever writes it may be waiting for an answer.
struct Pipe {
    source: Source,
    /// A line whose end has not arrived.
    partial: String,
    /// What is wrong with it.
    fault: Option<TextError>,
}

impl Pipe {
    /// Adds the lines that have arrived.
    fn read(&mut self, limit: Limit, entries: &mut VecDeque<Entry>) -> Result {
        if self.source.has_ended() {
            let is_last_line = !self.partial.is_empty();
            entries.push_back(if is_last_line { self.take_line() } else { Entry::End });
            return Ok(());
        }
        let mut text = String::new();
        let fault = self.source.read_some(&mut text)?.err();
        if let Some(error @ (TextError::Binary { .. } | TextError::Utf32)) = fault {
            return Err(self.source.undecodable(error));
        }
        for part in text.split_inclusive('\n') {
            self.partial.push_str(part);
            if part.ends_with('\n') {
                entries.push_back(self.take_line());
            }
        }
        if fault.is_some() {
            self.partial.push(char::REPLACEMENT_CHARACTER);
            self.fault = self.fault.or(fault);
        }
        limit.check_prompt(&self.partial)
    }

    fn take_line(&mut self) -> Entry {
        let line = std::mem::take(&mut self.partial);
        match self.fault.take() {
            Some(error) => Entry::Unreadable(self.source.undecodable(error)),
            None => Entry::Line(line.lines().collect()),
        }
    }
}
