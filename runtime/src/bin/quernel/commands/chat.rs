//! `quernel chat`: a conversation.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use quernel::{Canceller, Context, Error, GenerateOptions, Message, Role};

use crate::engine::{Engine, MODEL_HELP};
use crate::failure::{Failure, Result, failed};
use crate::input::Lines;
use crate::output;
use crate::reply::{self, ReplyArgs};
use crate::state::{self, State};

const HELP: &str =
    "Ctrl-C stops an answer, /undo forgets the last turn, /clear starts over, Ctrl-D or /exit leaves";
const REMEDY: &str = "use /undo or /clear, or start again with a larger --ctx";

/// The status of a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

static IS_ANSWERING: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    #[command(flatten)]
    reply: ReplyArgs,
    #[command(flatten)]
    engine: Engine,
    #[command(flatten)]
    state: State,
}

pub fn main(args: &Args) -> Result {
    let options = args.reply.options()?;
    let mut context = args.engine.load_for_text(&args.model, true)?;
    let mut messages = resume(args.state.load(&mut context)?, args.reply.opening());
    let mut lines = Lines::open()?;
    catch_interrupts(context.canceller(), lines.is_terminal())?;
    if lines.is_terminal() {
        output::note(HELP);
        if let turns @ 1.. = state::turns(&messages) {
            output::note(format!("continuing a conversation of {}", output::counted(turns, "turn")));
        }
    }

    let opening = opening_len(&messages);
    while let Some(line) = lines.read()? {
        match line.trim() {
            "" => continue,
            "/exit" | "/quit" => break,
            "/help" => {
                output::note(HELP);
                continue;
            }
            "/clear" => messages.truncate(opening),
            "/undo" => messages.truncate(messages.len().saturating_sub(2).max(opening)),
            _ => {
                context.canceller().reset();
                IS_ANSWERING.store(true, Ordering::SeqCst);
                let outcome = take_turn(&mut context, &mut messages, line, &options);
                IS_ANSWERING.store(false, Ordering::SeqCst);
                match outcome {
                    // A person can go on after a failed turn; a script's later lines would make no sense.
                    Err(Failure::Failed(message)) if lines.is_terminal() => output::error(message),
                    other => other?,
                }
            }
        }
        // At once, since a signal or a closed terminal may end the process while it waits for a line.
        args.state.save_conversation(&mut context, &messages)?;
    }
    Ok(())
}

/// A saved conversation, with the `opening` in place of its own unless that is empty.
fn resume(mut saved: Vec<Message>, opening: Vec<Message>) -> Vec<Message> {
    if !opening.is_empty() {
        saved.splice(..opening_len(&saved), opening);
    }
    saved
}

fn opening_len(messages: &[Message]) -> usize {
    messages.iter().take_while(|message| message.role == Role::System).count()
}

/// Ctrl-C stops an answer. Between answers the editor deals with it, if there is an editor.
fn catch_interrupts(canceller: Canceller, has_editor: bool) -> Result {
    Ok(ctrlc::set_handler(move || {
        if IS_ANSWERING.load(Ordering::SeqCst) {
            canceller.cancel();
        } else if !has_editor {
            std::process::exit(INTERRUPTED);
        }
    })?)
}

/// Adds the question and its answer to `messages`, or neither.
fn take_turn(
    context: &mut Context,
    messages: &mut Vec<Message>,
    question: String,
    options: &GenerateOptions,
) -> Result {
    let capacity = context.capacity();
    messages.push(Message::user(question));
    let asked = Instant::now();
    let outcome = match context.answer(messages, options) {
        Ok(generation) => reply::show(generation, asked),
        Err(Error::ContextFull { needed, .. }) => {
            failed(format!("the context is full: this turn needs {needed} tokens of {capacity}; {REMEDY}"))
        }
        Err(error) => Err(error.into()),
    };
    match &outcome {
        Ok(reply) if !reply.text.is_empty() => messages.push(Message::assistant(&reply.text)),
        _ => drop(messages.pop()),
    }
    if outcome?.filled_context {
        output::warning(format!("the context is full ({capacity} tokens), so the reply is cut; {REMEDY}"));
    }
    Ok(())
}
