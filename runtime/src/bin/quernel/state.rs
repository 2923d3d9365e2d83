//! State files: a context, and the conversation in it, kept from one run to the next.

use std::path::{Path, PathBuf};

use quernel::{ChatOptions, Context, ContextOptions, Error, Message, Model, Role, StateError, common_prefix};
use quernel_convert::AtomicFile;

use crate::failure::{Result, failed};
use crate::output;

const ROLES: [(Role, &str); 3] =
    [(Role::System, "system"), (Role::User, "user"), (Role::Assistant, "assistant")];

#[derive(clap::Args)]
#[command(next_help_heading = "Engine")]
pub struct State {
    /// Start from the context saved in this file, if there is one, and save it there after each reply
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
}

impl State {
    pub fn path(&self) -> Option<&Path> {
        self.state.as_deref()
    }

    /// Loads the file if it exists, and returns its conversation.
    pub fn load(&self, context: &mut Context) -> Result<Vec<Message>> {
        let Some(path) = self.path() else { return Ok(Vec::new()) };
        // Now, and not after a conversation that would then be lost.
        drop(AtomicFile::create(path)?);
        if path.exists() { load(path, context) } else { Ok(Vec::new()) }
    }
}

/// Loads a file, and returns its conversation.
pub fn load(path: &Path, context: &mut Context) -> Result<Vec<Message>> {
    let reason = match context.load(path) {
        Ok(note) => return Ok(conversation(&note).unwrap_or_default()),
        Err(Error::ContextFull { needed, capacity }) => {
            format!("it has {needed} tokens, but the context holds {capacity}; raise --ctx")
        }
        Err(Error::State(StateError::WrongCacheType { saved, wanted })) => {
            format!("its cache is {saved}, but the context's is {wanted}; give --cache-type {saved}")
        }
        Err(Error::State(error)) => error.to_string(),
        Err(error) => return Err(error.into()),
    };
    failed(format!("cannot load {}: {reason}", output::shown(path)))
}

/// Refuses to replace any file but a state of this model.
pub fn check_replaceable(path: &Path, model: &Model) -> Result {
    if !path.exists() {
        return Ok(());
    }
    match model.context(&ContextOptions::default().size(1))?.load(path) {
        Ok(_) | Err(Error::ContextFull { .. } | Error::State(StateError::WrongCacheType { .. })) => Ok(()),
        Err(_) => failed(format!(
            "{} exists, and is no state of this model; choose another name",
            output::shown(path)
        )),
    }
}

/// Saves only the tokens that `messages` start with, so that what was undone does not stay in the file.
pub fn save_conversation(path: &Path, context: &mut Context, messages: &[Message]) -> Result {
    let (model, options) = (context.model(), ChatOptions::default().generation_prompt(false));
    // A template may refuse a conversation that has no turn.
    let tokens = model.chat_template()?.encode(model.tokenizer()?, messages, options).unwrap_or_default();
    let common = common_prefix(context.tokens(), &tokens);
    context.rewind(if messages.is_empty() { 0 } else { common });
    save(path, context, messages)
}

pub fn save(path: &Path, context: &Context, messages: &[Message]) -> Result {
    let name = |role| ROLES.iter().find(|(known, _)| *known == role).map(|(_, name)| *name);
    let turns: Vec<_> = messages.iter().map(|turn| (name(turn.role), &turn.content)).collect();
    Ok(context.save(path, &serde_json::to_string(&turns)?)?)
}

/// The number of questions in a conversation.
pub fn turns(messages: &[Message]) -> usize {
    messages.iter().filter(|message| message.role == Role::User).count()
}

/// `None` for the note of another program.
fn conversation(note: &str) -> Option<Vec<Message>> {
    let turn = |(name, content): (String, String)| {
        let mut message = Message::user(content);
        message.role = ROLES.iter().find(|(_, known)| *known == name)?.0;
        Some(message)
    };
    serde_json::from_str::<Vec<(String, String)>>(note).ok()?.into_iter().map(turn).collect()
}
