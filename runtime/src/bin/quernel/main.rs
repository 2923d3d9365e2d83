//! The `quernel` command. See `docs/cli.md`.

mod commands;
mod draft;
mod engine;
mod failure;
mod input;
mod output;
mod progress;
#[cfg(test)]
mod released;
mod reply;
mod reply_args;
mod state;
mod text;
mod texts;
mod values;

use std::process::ExitCode;
use std::{panic, thread};

use clap::{CommandFactory, Parser};

use commands::{
    bench, chat, completions, dump, embed, inspect, list, logits, perplexity, pull, quantize, rerank, rm,
    run, serve, tokenize,
};
use failure::Failure;

/// Runs quantized language models on CPUs, with the same bits everywhere
#[derive(Parser)]
#[command(name = "quernel", version, after_help = EXAMPLE)]
enum Command {
    /// Answer a prompt
    Run(run::Args),
    /// Hold a conversation
    Chat(chat::Args),
    /// Serve a model over OpenAI's HTTP API
    Serve(serve::Args),
    /// Print each text's embedding as a JSON array
    Embed(embed::Args),
    /// Print how well each text answers a query, as a cross-encoder's logit
    Rerank(rerank::Args),
    /// Download a model, or bring it up to date, and print its path
    Pull(pull::Args),
    /// List the models in the cache
    List,
    /// Delete models from the cache
    Rm(rm::Args),
    /// Measure prefill and decode speed
    Bench(bench::Args),
    /// Describe a model, and how it would run here
    Inspect(inspect::Args),
    /// Write a model as a GGUF file of another type
    Quantize(quantize::Args),
    /// Measure how well a model predicts a text, or how far it is from another model
    Perplexity(perplexity::Args),
    /// Print the token ids of a text as a JSON array
    Tokenize(tokenize::Args),
    /// Write the logits of every position as little-endian f32
    Logits(logits::Args),
    /// Write a tensor's decoded values, row by row, as little-endian f32
    Dump(dump::Args),
    /// Print a script with which a shell completes commands and options
    Completions(completions::Args),
}

const EXAMPLE: &str = "Example:\n  quernel run HuggingFaceTB/SmolLM2-135M-Instruct \"Why is the sky blue?\"";

/// What Linux and macOS give the main thread. Windows gives 1 MiB, which a deeply nested template can overflow.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    if cfg!(windows)
        && let Ok(roomy) = thread::Builder::new().stack_size(STACK_BYTES).spawn(obey)
    {
        return roomy.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
    }
    obey()
}

fn obey() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(args) => run::main(&args),
        Command::Chat(args) => chat::main(&args),
        Command::Serve(args) => serve::main(&args),
        Command::Embed(args) => embed::main(&args),
        Command::Rerank(args) => rerank::main(&args),
        Command::Pull(args) => pull::main(&args),
        Command::List => list::main(),
        Command::Rm(args) => rm::main(&args),
        Command::Bench(args) => bench::main(&args),
        Command::Inspect(args) => inspect::main(&args),
        Command::Quantize(args) => quantize::main(&args),
        Command::Perplexity(args) => perplexity::main(&args),
        Command::Tokenize(args) => tokenize::main(&args),
        Command::Logits(args) => logits::main(&args),
        Command::Dump(args) => dump::main(&args),
        Command::Completions(args) => completions::main(&args, Command::command()),
    };
    let (message, status) = match outcome {
        Ok(()) | Err(Failure::ClosedPipe) => return ExitCode::SUCCESS,
        Err(Failure::Failed(message)) => (message, 1),
        Err(Failure::Usage(message)) => (message, 2),
    };
    output::error(message);
    ExitCode::from(status)
}
