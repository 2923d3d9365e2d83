//! Results go to standard output, and everything else to standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use clap::builder::styling::{AnsiColor, Style};
use quernel::printable;

use crate::failure::{Failure, Result};

/// Writes a result at once.
pub fn write(bytes: impl AsRef<[u8]>) -> Result {
    let mut out = io::stdout().lock();
    out.write_all(bytes.as_ref()).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::Failed(format!("cannot write the results: {error}; send them somewhere else")),
    })
}

pub fn line(text: impl Display) -> Result {
    write(format!("{text}\n"))
}

/// Writes little-endian floats.
pub fn floats(values: &[f32]) -> Result {
    write(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

pub fn refuse_binary_on_terminal() -> Result {
    if io::stdout().is_terminal() {
        return Err(Failure::Usage("the results are binary; send them to a file or a pipe".into()));
    }
    Ok(())
}

/// Writes what a model said.
pub fn model_text(text: &str) -> Result {
    write(harmless(text, io::stdout().is_terminal()).as_bytes())
}

/// Escapes control characters, also for a pipe, since that may end in a terminal. A carriage return is kept
/// for files, and dropped where it could overwrite a line.
fn harmless(text: &str, for_terminal: bool) -> Cow<'_, str> {
    let is_kept = |c: char| !c.is_control() || matches!(c, '\n' | '\t') || c == '\r' && !for_terminal;
    if text.chars().all(is_kept) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.chars() {
        if is_kept(c) {
            shown.push(c);
        } else if c != '\r' {
            shown.extend(c.escape_default());
        }
    }
    shown.into()
}

/// Progress or timings.
pub fn note(text: impl Display) {
    tell(Style::new().dimmed(), text, "");
}

/// A user's own text, among the notes.
pub fn quote(text: &str) {
    note(harmless(text, true));
}

pub fn warning(text: impl Display) {
    tell(AnsiColor::Yellow.on_default().bold(), "warning: ", text);
}

pub fn error(text: impl Display) {
    tell(AnsiColor::Red.on_default().bold(), "error: ", text);
}

fn tell(style: Style, styled: impl Display, plain: impl Display) {
    let style = if has_colour() { style } else { Style::new() };
    // If standard error is closed, there is nobody to tell.
    let _ = io::stderr().write_all(format!("{style}{styled}{style:#}{plain}\n").as_bytes());
}

fn has_colour() -> bool {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let is_understood = std::env::var_os("TERM").is_some_and(|name| name != "dumb");
    io::stderr().is_terminal() && is_understood && !is_refused
}

pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).to_string()
}

/// A size such as `105.5 MB`.
pub fn size(bytes: u64) -> String {
    let units = [(1e9, "GB", 2), (1e6, "MB", 1), (1e3, "kB", 1)];
    match units.into_iter().find(|&(unit, ..)| bytes as f64 >= unit) {
        Some((unit, name, digits)) => format!("{:.digits$} {name}", bytes as f64 / unit),
        None => format!("{bytes} B"),
    }
}

/// A count with its noun, such as `1 token` or `2 tokens`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn model_text_cannot_steer_a_terminal() {
        let text = "é\t\u{1b}[2J\u{9b}\u{7}\r\n";
        assert_eq!(harmless(text, true), "é\t\\u{1b}[2J\\u{9b}\\u{7}\n");
        assert_eq!(harmless(text, false), "é\t\\u{1b}[2J\\u{9b}\\u{7}\r\n");
    }
}
