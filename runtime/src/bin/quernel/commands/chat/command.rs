//! The commands within `chat`.

use std::path::PathBuf;

use quernel::printable;

use crate::failure::{Result, failed};

pub const HELP: &str = r#"/undo           Forget the last question and its answer
/clear          Forget the conversation, except for its instructions
/system [TEXT]  Show the instructions, or set them; "" removes them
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
    Save(PathBuf),
    Load(PathBuf),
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
        ("undo", count) if count.parse::<usize>().is_ok() => {
            return failed("/undo forgets one turn; repeat it for more");
        }
        ("clear", "") => Command::Clear,
        ("system", "") => Command::ShowSystem,
        ("system", r#""""#) => Command::SetSystem(""),
        ("system", text) => Command::SetSystem(text),
        ("save" | "load", "") => return failed(format!("/{name} needs the name of a file")),
        ("save", path) => Command::Save(as_typed(path)),
        ("load", path) => Command::Load(as_typed(path)),
        (_, "") if name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') => {
            let name = printable(name);
            return failed(format!(
                r#"there is no command /{name}; see /help, or put it between lines of """"#
            ));
        }
        _ => return Ok(None),
    }))
}

/// A path as people write it for a shell: perhaps in quotes, or from `~`.
fn as_typed(path: &str) -> PathBuf {
    let path = path.trim_matches(['"', '\'']);
    path.strip_prefix("~/").zip(std::env::home_dir()).map_or(path.into(), |(rest, home)| home.join(rest))
}
