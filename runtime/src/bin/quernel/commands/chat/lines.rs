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
            Reader::Piped(Pipe {
                source: input.open(DASH)?,
                partial: String::new(),
                fault: None,
                has_lines: false,
            })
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
        let Some(start) = line.trim_start().strip_prefix(FENCE) else { return Ok(Entry::Line(line)) };
        match start.trim_end().split_once(FENCE) {
            None => self.block(start.into()),
            Some((text, "")) => Ok(Entry::Block(text.trim_matches('\n').into())),
            Some(_) => Ok(Entry::Line(line)),
        }
    }

    /// Asks for yes or no, and gives `None` for Ctrl-C or Ctrl-D. Any other answer was typed ahead, so it counts as
    /// no and is kept.
    pub fn confirm(&mut self, question: &str) -> Result<Option<bool>> {
        let entry = self.line(&format!("{question} [y/N] "))?;
        let answer = match &entry {
            Entry::Line(line) => match &*line.trim().to_lowercase() {
                "y" | "yes" => return Ok(Some(true)),
                "n" | "no" => return Ok(Some(false)),
                _ => Some(false),
            },
            Entry::Block(_) | Entry::Unreadable(_) => Some(false),
            Entry::Abandoned | Entry::End => None,
        };
        self.ahead.push_front(entry);
        Ok(answer)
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
            let message = "the terminal sent a byte that is not UTF-8, so the line and any typed ahead are lost; \
                           set it to UTF-8, and type them again";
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
    /// Whether any line has ended. Until then a zero means that the input is not text at all.
    has_lines: bool,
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
        let has_zero = matches!(fault, Some(TextError::Binary { .. } | TextError::Utf32));
        if let Some(error) = fault.filter(|_| has_zero && !self.has_lines) {
            return Err(self.source.undecodable(error));
        }
        for part in text.split_inclusive('\n') {
            self.partial.push_str(part);
            self.fault = self.fault.or(fault.filter(|_| has_zero && part.contains('\0')));
            if part.ends_with('\n') {
                entries.push_back(self.take_line());
            }
        }
        if fault.is_some() && !has_zero {
            self.partial.push(char::REPLACEMENT_CHARACTER);
            self.fault = self.fault.or(fault);
        }
        limit.check_prompt(&self.partial)
    }

    fn take_line(&mut self) -> Entry {
        let line = std::mem::take(&mut self.partial);
        self.has_lines = true;
        match self.fault.take() {
            Some(error) => Entry::Unreadable(self.source.undecodable(error)),
            None => Entry::Line(line.lines().collect()),
        }
    }
}
