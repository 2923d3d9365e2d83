//! Following the jobs of one request.

use std::future::poll_fn;
use std::task::{Context, Poll};

use quernel_api::{Event, Logprobs, StopReason, TokenCounts, Tokenizer, ToolCall};
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::batch::Update;
use crate::error::{ApiError, Result};
use crate::json::Json;

/// Writes one element of `choices`.
pub trait Choice: Send {
    /// What a stream starts with.
    fn opening(&self) -> Option<Json>;

    fn delta(&mut self, tokenizer: &Tokenizer, part: Part) -> Json;

    fn whole(&mut self, tokenizer: &Tokenizer, part: Part) -> Json;
}

/// What one update adds to a choice, or all of them do.
#[derive(Default)]
pub struct Part {
    pub prompt_logprobs: Vec<Logprobs>,
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
    pub logprobs: Vec<Logprobs>,
    stop_reason: Option<StopReason>,
}

impl Part {
    pub fn add(&mut self, update: Update) {
        match update {
            Update::Prompt(logprobs) => self.prompt_logprobs = logprobs,
            Update::Event(event, logprobs) => {
                self.logprobs.extend(logprobs);
                match event {
                    Event::Text(text) => self.text += &text,
                    Event::Reasoning(text) => self.reasoning += &text,
                    Event::ToolCall(call) => self.calls.push(call),
                    _ => {}
                }
            }
            Update::Done { reason, logprobs, .. } => {
                self.logprobs.extend(logprobs);
                self.stop_reason = Some(reason);
            }
            Update::Failed(_) => {}
        }
    }

    pub fn finish_reason(&self, has_calls: bool) -> Option<&'static str> {
        self.stop_reason.map(|reason| match reason {
            StopReason::Length | StopReason::ContextFull | StopReason::Cancelled => "length",
            _ if has_calls => "tool_calls",
            _ => "stop",
        })
    }
}

pub struct Progress {
    /// `None` once the job is done.
    receivers: Vec<Option<UnboundedReceiver<Update>>>,
    counts: Vec<TokenCounts>,
    choices_per_prompt: usize,
    /// Whose turn it is, so that no choice waits behind another.
    turn: usize,
}

impl Progress {
    pub fn new(receivers: Vec<UnboundedReceiver<Update>>, choices_per_prompt: usize) -> Self {
        let counts = vec![TokenCounts::default(); receivers.len()];
        Self { receivers: receivers.into_iter().map(Some).collect(), counts, choices_per_prompt, turn: 0 }
    }

    /// The next update of any job, with its index; `None` once all are done. A failure is an error.
    pub async fn next(&mut self) -> Result<Option<(usize, Update)>> {
        poll_fn(|context| self.poll_next(context)).await
    }

    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<(usize, Update)>>> {
        for index in (self.turn..self.receivers.len()).chain(0..self.turn) {
            let Some(receiver) = &mut self.receivers[index] else { continue };
            let Poll::Ready(update) = receiver.poll_recv(context) else { continue };
            let update = update.ok_or_else(ApiError::closing)?;
            match &update {
                Update::Failed(failure) => return Poll::Ready(Err(failure.clone().into())),
                Update::Done { counts, .. } => (self.receivers[index], self.counts[index]) = (None, *counts),
                _ => {}
            }
            self.turn = index + 1;
            return Poll::Ready(Ok(Some((index, update))));
        }
        if self.receivers.iter().any(Option::is_some) { Poll::Pending } else { Poll::Ready(Ok(None)) }
    }

    /// Each prompt counts once, and as cached only as far as none of its choices evaluated it.
    pub fn usage(&self) -> Json {
        let prompts = || self.counts.chunks(self.choices_per_prompt);
        let prompt: usize = prompts().map(|choices| choices[0].prompt).sum();
        let cached: usize = prompts().filter_map(|choices| choices.iter().map(|it| it.reused).min()).sum();
        let generated: usize = self.counts.iter().map(|counts| counts.generated).sum();
        Json::from(json!({
            "prompt_tokens": prompt,
            "completion_tokens": generated,
            "total_tokens": prompt + generated,
            "prompt_tokens_details": {"cached_tokens": cached},
        }))
    }
}

/// A token as text. One that is not whole characters is written as OpenAI does, such as `bytes:\xe2\x80`.
pub fn spelling(tokenizer: &Tokenizer, token: u32) -> String {
    let bytes = tokenizer.token_bytes(token);
    let escaped =
        |_| bytes.iter().fold("bytes:".into(), |text: String, byte| text + &format!("\\x{byte:02x}"));
    str::from_utf8(bytes).map_or_else(escaped, String::from)
}
