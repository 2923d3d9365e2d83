//! `quernel run`: one prompt, one reply.

use std::path::PathBuf;
use std::time::Instant;

use quernel::{Error, Message, read_text};

use crate::engine::{Engine, MODEL_HELP};
use crate::failure::{Result, failed};
use crate::reply::{self, ReplyArgs};
use crate::state::{self, State};
use crate::{input, output};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// What to ask [default: standard input]
    prompt: Option<String>,
    /// Read the prompt from a file
    #[arg(short, long, conflicts_with = "prompt")]
    file: Option<PathBuf>,
    /// Continue the prompt as plain text, without the chat template
    #[arg(long, conflicts_with_all = ["system", "think", "no_think"])]
    raw: bool,
    #[command(flatten)]
    reply: ReplyArgs,
    #[command(flatten)]
    engine: Engine,
    #[command(flatten)]
    state: State,
}

pub fn main(args: &Args) -> Result {
    let options = args.reply.options()?;
    let given = args.file.as_ref().map(read_text).transpose()?.or_else(|| args.prompt.clone());
    let mut context = args.engine.load_for_text(&args.model, !args.raw)?;
    let prompt = given.map_or_else(input::read_all, Ok)?;
    if !args.raw && prompt.trim().is_empty() {
        return failed("the prompt is empty; give it after the model, with -f, or on standard input");
    }
    let saved_turns = state::turns(&args.state.load(&mut context)?);

    let (asked, mut messages) = (Instant::now(), args.reply.opening());
    let generation = if args.raw {
        context.complete(&prompt, &options)
    } else {
        messages.push(Message::user(prompt));
        context.answer(&messages, &options)
    };
    let generation = generation.or_else(|error| match error {
        Error::ContextFull { needed, capacity } => failed(format!(
            "the prompt has {needed} tokens, but the context holds {capacity}; shorten it or raise --ctx"
        )),
        error => Err(error.into()),
    })?;
    let reply = reply::show(generation, asked)?;
    messages.extend((!args.raw).then(|| Message::assistant(reply.text)));
    if saved_turns > 1 {
        output::warning("the state file holds a conversation, so it is left as it is; `chat` continues that");
    } else {
        args.state.save(&context, &messages)?;
    }
    if reply.filled_context {
        let capacity = context.capacity();
        output::warning(format!("the context is full ({capacity} tokens), so the reply is cut; raise --ctx"));
    }
    Ok(())
}
