//! `quernel chat`: a conversation.

mod command;
mod conversation;
mod lines;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use quernel::{Canceller, Context, Error, GenerateOptions, Message};

use self::command::Command;
use self::conversation::Conversation;
use self::lines::{Entry, Lines};
use crate::engine::{Engine, MODEL_HELP};
use crate::failure::{Failure, Result, failed};
use crate::input::{Input, Limit};
use crate::output::{self, counted};
use crate::reply;
use crate::reply_args::ReplyArgs;
use crate::state::{self, State};
use crate::text::TextArgs;

/// The status of a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

static IS_ANSWERING: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// When the context is full, forget the oldest turns without asking
    #[arg(long)]
    drop_oldest: bool,
    #[command(flatten)]
    reply: ReplyArgs,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    engine: Engine,
    #[command(flatten)]
    state: State,
}

pub fn main(args: &Args) -> Result {
    args.reply.check(&args.engine)?;
    let schema = args.reply.read_schema(&args.input)?;
    let mut context = args.text.load(&args.engine, &args.model, true)?;
    let speculator = args.reply.draft.speculator(context.model(), &args.engine, &args.text.pre_tokenizer)?;
    context.set_speculator(speculator);
    let options = args.reply.options(context.model(), schema)?;
    let mut conversation = Conversation { messages: args.state.load(&mut context)? };
    if let opening @ [_, ..] = &*args.reply.opening() {
        conversation.set_instructions(opening.to_vec());
    }
    let lines = Lines::open(&args.input, Limit::new(context.model().tokenizer()?, context.capacity()))?;
    catch_interrupts(context.canceller(), lines.is_terminal())?;
    if lines.is_terminal() {
        output::note("Ctrl-C stops an answer, Ctrl-D leaves, and /help has the commands");
        if let turns @ 1.. = state::turns(&conversation.messages) {
            output::note(format!("continuing a conversation of {}", counted(turns, "turn")));
        }
    }
    Chat { args, context, options, conversation, lines, is_unanswered: false, skipped: 0 }.run()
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

struct Chat<'a> {
    args: &'a Args,
    context: Context,
    options: GenerateOptions,
    conversation: Conversation,
    lines: Lines,
    /// Whether the last question got no answer, and so is in the user's mind but not in the conversation.
    is_unanswered: bool,
    /// Entries that were not understood.
    skipped: usize,
}

impl Chat<'_> {
    fn run(mut self) -> Result {
        loop {
            let outcome = match self.lines.next()? {
                Entry::End => break,
                Entry::Abandoned => continue,
                Entry::Line(text) | Entry::Block(text) if text.trim().is_empty() => continue,
                Entry::Unreadable(failure) => {
                    self.is_unanswered = true;
                    self.skip(failure)
                }
                Entry::Block(text) => self.ask(text),
                Entry::Line(line) => match command::parse(&line) {
                    Ok(Some(Command::Exit)) => break,
                    Ok(Some(command)) => self.obey(command),
                    Ok(None) => self.ask(line),
                    Err(failure) => self.skip(failure),
                },
            };
            match outcome {
                // A person can go on after a failure; a script's later lines would make no sense.
                Err(Failure::Failed(message)) if self.lines.is_terminal() => output::error(message),
                other => other?,
            }
        }
        if self.skipped > 0 && !self.lines.is_terminal() {
            return failed(format!("skipped {} of the input", counted(self.skipped, "line")));
        }
        Ok(())
    }

    fn skip(&mut self, failure: Failure) -> Result {
        let Failure::Failed(message) = failure else { return Err(failure) };
        output::warning(message);
        self.skipped += 1;
        Ok(())
    }

    fn obey(&mut self, command: Command<'_>) -> Result {
        match command {
            Command::Exit => {}
            Command::Help => output::note(command::HELP),
            Command::ShowSystem => match self.conversation.instructions() {
                [] => output::note("there are no instructions; /system TEXT sets some"),
                messages => messages.iter().for_each(|message| output::quote(&message.content)),
            },
            Command::SetSystem(start) => match self.lines.starting_with(start.into())? {
                Entry::Line(text) | Entry::Block(text) => self.set_instructions(text)?,
                Entry::Unreadable(failure) => self.skip(failure)?,
                Entry::Abandoned | Entry::End => {}
            },
            Command::Undo if std::mem::take(&mut self.is_unanswered) => {
                output::note("forgot the question that had no answer");
            }
            Command::Undo => {
                let had_turn = self.conversation.forget_last();
                self.keep(if had_turn { "forgot the last turn" } else { "there is no turn to forget" })?;
            }
            Command::Clear => {
                self.conversation.clear();
                self.is_unanswered = false;
                self.keep("forgot the conversation")?;
            }
            Command::Save(path) => {
                state::check_replaceable(&path, self.context.model())?;
                state::save_conversation(&path, &mut self.context, &self.conversation.messages)?;
                output::note(format!("saved {} to {}", self.turns(), output::shown(&path)));
            }
            Command::Load(path) => {
                let messages = state::load(&path, &mut self.context)?;
                if messages.is_empty() {
                    return failed(format!("{} holds no conversation", output::shown(&path)));
                }
                (self.conversation.messages, self.is_unanswered) = (messages, false);
                output::note(format!("loaded {} from {}", self.turns(), output::shown(&path)));
            }
        }
        Ok(())
    }

    fn set_instructions(&mut self, text: String) -> Result {
        if text.trim().is_empty() {
            self.conversation.set_instructions(Vec::new());
            return self.keep("there are no instructions now");
        }
        // Some templates take none, and would then refuse every question.
        let [instructions, question] = [Message::system(text), Message::user("Hello")];
        self.context.canceller().reset();
        self.context.chat_prompt(&[instructions.clone(), question], &self.options)?;
        self.conversation.set_instructions(vec![instructions]);
        self.keep("the instructions are set")
    }

    fn turns(&self) -> String {
        counted(state::turns(&self.conversation.messages), "turn")
    }

    /// Saves a change, and then tells of it.
    fn keep(&mut self, change: &str) -> Result {
        self.save_state()?;
        output::note(change);
        Ok(())
    }

    /// After every change, since a signal or a closed terminal may end the process while it waits for a line.
    fn save_state(&mut self) -> Result {
        let Some(path) = self.args.state.path() else { return Ok(()) };
        state::save_conversation(path, &mut self.context, &self.conversation.messages)
    }

    /// Changes the conversation only if the question gets an answer.
    fn ask(&mut self, question: String) -> Result {
        let mut next = self.conversation.clone();
        next.messages.push(Message::user(question));
        self.is_unanswered = true;
        self.context.canceller().reset();
        IS_ANSWERING.store(true, Ordering::SeqCst);
        let answer = self.answer(&mut next);
        IS_ANSWERING.store(false, Ordering::SeqCst);
        let (answer, kept) = (answer?, state::turns(&next.messages) - 1);
        if answer.is_empty() {
            return Ok(());
        }
        let forgotten = state::turns(&self.conversation.messages) - kept;
        next.messages.push(Message::assistant(answer));
        (self.conversation, self.is_unanswered) = (next, false);
        if forgotten > 0 {
            return self.keep(&format!("forgot {}, to make room", oldest(forgotten)));
        }
        self.save_state()
    }

    /// Returns whether the question still stands.
    fn make_room(&mut self, conversation: &mut Conversation) -> Result<bool> {
        if !self.args.drop_oldest && !self.lines.is_terminal() {
            return Ok(true);
        }
        let turns = match conversation.excess(&self.context, &self.options) {
            // The answer then stops at once.
            Ok(0) | Err(Error::Cancelled) => return Ok(true),
            turns => turns?,
        };
        let question = format!("The context is nearly full. Forget {}?", oldest(turns));
        let agrees = if self.args.drop_oldest { Some(true) } else { self.lines.confirm(&question)? };
        if agrees == Some(true) {
            conversation.forget_oldest(turns);
        }
        Ok(agrees.is_some())
    }

    fn answer(&mut self, conversation: &mut Conversation) -> Result<String> {
        if !self.make_room(conversation)? {
            return Ok(String::new());
        }
        let (capacity, asked) = (self.context.capacity(), Instant::now());
        let reply = match self.context.answer(&conversation.messages, &self.options) {
            Err(Error::ContextFull { needed, .. }) => {
                // So that /undo frees a turn, as the remedy says.
                self.is_unanswered = false;
                let remedy = match state::turns(&conversation.messages) {
                    1 => "ask for less, or start again with a larger --ctx",
                    _ => "use /undo or /clear, or start again with --drop-oldest or a larger --ctx",
                };
                failed(format!(
                    "the context is full: this turn needs at least {needed} tokens of {capacity}; {remedy}"
                ))
            }
            generation => reply::show(generation?, &self.options, asked),
        }?;
        if reply.filled_context {
            output::warning(format!("the context is full ({capacity} tokens), so the reply is cut"));
        }
        Ok(reply.text)
    }
}

fn oldest(turns: usize) -> String {
    if turns == 1 { "the oldest turn".into() } else { format!("the {turns} oldest turns") }
}
