//! The commands within `chat`.

use std::path::Path;

use quernel::printable;

use crate::failure::{Result, failed};

pub const HELP: &str = r#"/undo           Forget the last question and its answer
/clear          Forget the conversation, except for its instructions
/system [TEXT]  Set the instructions, or show them
/save FILE      Save the conversation
/load FILE      Continue a saved conversation
/exit, Ctrl-D   Leave
Ctrl-C          Stop an answer
"""             Start or end a message of several lines"#;

pub enum Command<'a> {
    Help,
    Exit,
    Undo,
    Clear,
    ShowSystem,
    SetSystem(&'a str),
    Save(&'a Path),
    Load(&'a Path),
}

/// `None` for a line that is meant for the model, such as one about `/usr/bin`.
pub fn parse(line: &str) -> Result<Option<Command<'_>>> {
    let line = line.trim();
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let argument = argument.trim_start();
    let Some(name) = name.strip_prefix('/') else { return Ok(None) };
    Ok(Some(match (name, argument) {
        ("help" | "?", "") => Command::Help,
        ("exit" | "quit" | "bye", "") => Command::Exit,
        ("undo", "") => Command::Undo,
        ("clear", "") => Command::Clear,
        ("system", "") => Command::ShowSystem,
        ("system", text) => Command::SetSystem(text),
        ("save" | "load", "") => return failed(format!("/{name} needs the name of a file")),
        ("save", path) => Command::Save(path.as_ref()),
        ("load", path) => Command::Load(path.as_ref()),
        (_, "") if name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') => {
            let name = printable(name);
            return failed(format!(
                r#"there is no command /{name}; see /help, or put it between lines of """"#
            ));
        }
        _ => return Ok(None),
    }))
}
