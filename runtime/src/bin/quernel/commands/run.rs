//! `quernel run`: one prompt, one reply.

use std::path::{Path, PathBuf};
use std::time::Instant;

use quernel::{Error, Message, Tokenizer};

use crate::engine::{Engine, MODEL_HELP};
use crate::failure::{Failure, Result, failed};
use crate::input::{self, DASH, Input, Limit, Source};
use crate::reply_args::ReplyArgs;
use crate::state::{self, State};
use crate::text::TextArgs;
use crate::{output, reply};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// What to ask, or - for standard input [default: standard input, if there is no -f]
    prompt: Option<String>,
    /// llama.cpp's way to give the prompt.
    #[arg(short = 'p', long = "prompt", hide = true, conflicts_with = "prompt", allow_hyphen_values = true)]
    named_prompt: Option<String>,
    /// Read a file, or standard input for -; its text comes before PROMPT
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Continue the prompt as plain text, without the chat template
    #[arg(long, conflicts_with_all = ["system", "think", "no_think", "template"])]
    raw: bool,
    /// With --raw, text that spells a control token is that token
    #[arg(long, requires = "raw")]
    special: bool,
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
    let prompt = Prompt::open(args)?;
    let reads_stdin = prompt.reads_stdin;
    let mut context = args.text.load(&args.engine, &args.model, !args.raw)?;
    let speculator = args.reply.draft.speculator(context.model(), &args.engine, &args.text.pre_tokenizer)?;
    context.set_speculator(speculator);
    let options = args.reply.options(context.model(), schema)?;
    let prompt = prompt.read(|| Ok(Limit::new(context.model().tokenizer()?, context.capacity())))?;
    if !args.raw && prompt.trim().is_empty() {
        return failed("the prompt is empty; give it after the model, with -f, or on standard input");
    }
    let saved_turns = state::turns(&args.state.load(&mut context)?);

    let (asked, mut messages) = (Instant::now(), args.reply.opening());
    let generation = if args.raw {
        let encode = if args.special { Tokenizer::encode_with_controls } else { Tokenizer::encode };
        context.plain_prompt(&prompt, encode).and_then(|tokens| context.generate(&tokens, &options))
    } else {
        messages.push(Message::user(prompt));
        context.answer(&messages, &options)
    };
    let generation = generation.or_else(|error| match error {
        Error::ContextFull { needed, capacity } => failed(format!(
            "the prompt has at least {needed} tokens, but the context holds {capacity}; shorten it or raise --ctx"
        )),
        error => Err(error.into()),
    })?;
    let reply = reply::show(generation, &options, asked)?;
    messages.extend((!args.raw).then(|| Message::assistant(reply.text)));
    if saved_turns > 1 {
        output::warning("the state file holds a conversation, so it is left as it is; `chat` continues that");
    } else if let Some(path) = args.state.path() {
        state::save(path, &context, &messages)?;
    }
    if reply.filled_context {
        let capacity = context.capacity();
        output::warning(format!("the context is full ({capacity} tokens), so the reply is cut; raise --ctx"));
    }
    if !reads_stdin {
        input::warn_if_unread("`-f -`");
    }
    Ok(())
}

/// The parts of the prompt, in order. The file's text is first, so that questions about it share its tokens.
struct Prompt<'a> {
    sources: Vec<Source>,
    argument: Option<&'a str>,
    reads_stdin: bool,
}

impl<'a> Prompt<'a> {
    fn open(args: &'a Args) -> Result<Self> {
        let given = args.prompt.as_deref().or(args.named_prompt.as_deref());
        let argument = given.filter(|&text| text != DASH);
        let mut paths: Vec<&Path> = args.file.as_deref().into_iter().collect();
        if given == Some(DASH) || given.is_none() && paths.is_empty() {
            paths.push(DASH.as_ref());
        }
        let dashes = paths.iter().filter(|&&path| path == DASH).count();
        if dashes > 1 {
            return Err(Failure::Usage("standard input can be read once; give `-` or `-f -`".into()));
        }
        let sources = paths.into_iter().map(|path| args.input.open(path)).collect::<Result<_>>()?;
        Ok(Self { sources, argument, reads_stdin: dashes > 0 })
    }

    /// Finding the limit takes a look at every token, so it is done only if there is something to read.
    fn read(self, limit: impl Fn() -> Result<Limit>) -> Result<String> {
        let mut prompt = String::new();
        for mut source in self.sources {
            let limit = limit()?;
            end_paragraph(&mut prompt);
            source.read_beyond(limit.bytes, &mut prompt)?;
            limit.check_prompt(&prompt)?;
        }
        if let Some(argument) = self.argument {
            end_paragraph(&mut prompt);
            prompt.push_str(argument);
        }
        Ok(prompt)
    }
}

fn end_paragraph(text: &mut String) {
    while !text.is_empty() && !text.ends_with("\n\n") && !text.ends_with("\n\r\n") {
        text.push('\n');
    }
}
