//! What `run` and `chat` share: the options of generation, and showing a reply as it comes.

use std::time::Instant;

use quernel::{Error, GenerateOptions, Generation, Message, Sampler, Sampling, StopReason, TokenCounts};

use crate::failure::{Failure, Result};
use crate::output::{self, counted};

#[derive(clap::Args)]
#[command(next_help_heading = "Generation")]
pub struct ReplyArgs {
    /// Instructions that come before the conversation
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// The most tokens in a reply [default: until the model ends]
    #[arg(short = 'n', long, value_name = "N")]
    max_tokens: Option<usize>,
    /// End the reply before this text; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    /// Temperature; 0 is greedy
    #[arg(long, value_name = "X", default_value_t = Sampling::default().temperature)]
    temp: f32,
    /// Keep this many of the likeliest tokens; 0 keeps all
    #[arg(long, value_name = "N", default_value_t = Sampling::default().top_k)]
    top_k: usize,
    /// Keep the fewest tokens whose probabilities reach this sum; 1 keeps all
    #[arg(long, value_name = "X", default_value_t = Sampling::default().top_p)]
    top_p: f32,
    /// Drop tokens less likely than this fraction of the likeliest; 0 keeps all
    #[arg(long, value_name = "X", default_value_t = Sampling::default().min_p)]
    min_p: f32,
    /// Penalize recent tokens; 1 is off
    #[arg(long, value_name = "X", default_value_t = Sampling::default().repeat_penalty)]
    repeat_penalty: f32,
    /// The same seed gives the same reply on every machine [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Ask the model to reason before it answers, if its template has that switch
    #[arg(long, overrides_with = "no_think")]
    think: bool,
    /// Ask the model to answer without reasoning
    #[arg(long)]
    no_think: bool,
    /// Do not guess tokens from earlier text; that changes only the speed
    #[arg(long)]
    no_draft: bool,
}

impl ReplyArgs {
    pub fn options(&self) -> Result<GenerateOptions> {
        let mut options = GenerateOptions::default();
        options.sampling.temperature = self.temp;
        options.sampling.top_k = self.top_k;
        options.sampling.top_p = self.top_p;
        options.sampling.min_p = self.min_p;
        options.sampling.repeat_penalty = self.repeat_penalty;
        options.sampling.seed = self.seed;
        options.max_tokens = self.max_tokens;
        options.stop = self.stop.clone();
        options.thinking = (self.think || self.no_think).then_some(self.think);
        options.draft = !self.no_draft;
        // Before the model is loaded, or even downloaded.
        Sampler::new(&options.sampling).map_err(|error| Failure::Usage(error.to_string()))?;
        Ok(options)
    }

    /// A conversation before its first turn.
    pub fn opening(&self) -> Vec<Message> {
        self.system.iter().map(Message::system).collect()
    }
}

pub struct Reply {
    pub text: String,
    pub filled_context: bool,
}

/// Streams a generation to standard output, and then its timings to standard error. `asked` is when the
/// evaluation of its prompt began.
pub fn show(mut generation: Generation<'_>, asked: Instant) -> Result<Reply> {
    let first_token = Instant::now();
    let mut text = String::new();
    let outcome: std::result::Result<(), Error> = loop {
        match generation.next_text() {
            Ok(Some(piece)) => {
                output::model_text(piece)?;
                text.push_str(piece);
            }
            other => break other.map(drop),
        }
    };
    let seconds = [first_token - asked, first_token.elapsed()].map(|time| time.as_secs_f64());
    if outcome.is_ok() || !text.is_empty() {
        output::write("\n")?;
    }
    outcome?;
    let stop_reason = generation.stop_reason();
    output::note(summary(generation.counts(), stop_reason, seconds));
    Ok(Reply { text, filled_context: stop_reason == Some(StopReason::ContextFull) })
}

fn summary(counts: TokenCounts, stop_reason: Option<StopReason>, [prefill, decode]: [f64; 2]) -> String {
    if stop_reason == Some(StopReason::Cancelled) && counts.generated == 0 {
        return "interrupted".into();
    }
    let (evaluated, reused) = (counts.prompt - counts.reused, counts.reused);
    let mut line = format!("prompt: {evaluated} evaluated, {reused} reused, {prefill:.2} s");
    line += &format!("; reply: {}", counted(counts.generated, "token"));
    // The first token came with the prompt.
    if counts.generated > 1 {
        line += &format!(", {:.1} tok/s", (counts.generated - 1) as f64 / decode);
    }
    if counts.drafted > 0 {
        line += &format!(", {} of {} guessed", counts.accepted, counts.drafted);
    }
    line + match stop_reason {
        Some(StopReason::Length) => "; stopped by -n",
        Some(StopReason::Cancelled) => "; interrupted",
        _ => "",
    }
}
