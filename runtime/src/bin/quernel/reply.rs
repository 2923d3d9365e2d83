//! Showing a reply as it comes.

use std::time::Instant;

use quernel::{Error, GenerateOptions, Generation, StopReason, TokenCounts};

use crate::failure::Result;
use crate::output::{self, counted};

pub struct Reply {
    pub text: String,
    pub filled_context: bool,
}

/// Streams a generation to standard output, and then its timings to standard error. `asked` is when the
/// evaluation of its prompt began.
pub fn show(mut generation: Generation<'_>, options: &GenerateOptions, asked: Instant) -> Result<Reply> {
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
    if options.constraint.is_some() {
        warn_if_incomplete(stop_reason);
    }
    Ok(Reply { text, filled_context: stop_reason == Some(StopReason::ContextFull) })
}

fn warn_if_incomplete(stop_reason: Option<StopReason>) {
    let cause = match stop_reason {
        Some(StopReason::Length) => "-n",
        Some(StopReason::StopString(_)) => "--stop",
        Some(StopReason::ContextFull) => "the end of the context",
        _ => return,
    };
    output::warning(format!("the JSON is incomplete, since {cause} cut the reply short"));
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
