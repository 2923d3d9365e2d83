//! A running job's side of a step: from logits to the updates that its client gets.

use std::mem::{replace, take};
use std::panic::{AssertUnwindSafe, catch_unwind};

use quernel_api::{Error, Logprobs, StopReason, TokenCounts, Tokenizer};
use tokio::sync::mpsc::UnboundedSender;

use super::job::{Failure, Job, Order, Outcome, Update};

pub(super) struct Task {
    pub job: Job,
    pub wants: Wants,
    client: UnboundedSender<Update>,
    reused: usize,
    prompt_scores: Vec<Logprobs>,
    /// How many of the reply's log-probabilities were sent.
    reported: usize,
    failure: Option<Failure>,
}

/// What the logits to come are for.
#[derive(Clone, Copy)]
pub(super) enum Wants {
    Nothing,
    PromptScores { top: usize },
    Reply,
}

impl Task {
    pub fn new(Order { job, client }: Order, reused: usize) -> Self {
        Self {
            job,
            wants: Wants::Nothing,
            client,
            reused,
            prompt_scores: Vec::new(),
            reported: 0,
            failure: None,
        }
    }

    pub fn accept(&mut self, logits: Result<&[f32], Error>) {
        self.guarded(|task| {
            let logits = logits?;
            match task.wants {
                Wants::Nothing => {}
                Wants::PromptScores { top } => {
                    let token = task.job.prompt.tokens()[task.prompt_scores.len() + 1];
                    task.prompt_scores.push(Logprobs::new(logits, token, top));
                }
                Wants::Reply => task.job.reply.decoder_mut().accept(logits)?,
            }
            Ok(())
        });
    }

    /// Sends what the last step has brought.
    pub fn report(&mut self, tokenizer: &Tokenizer) {
        self.guarded(|task| {
            let is_scored = task.prompt_scores.len() + 1 == task.job.prompt.tokens().len();
            if task.job.scores_prompt.take_if(|_| is_scored).is_some() {
                _ = task.client.send(Update::Prompt(take(&mut task.prompt_scores)));
            }
            while let Some(event) = task.job.reply.next_event(tokenizer) {
                let logprobs = task.new_logprobs();
                _ = task.client.send(Update::Event(event, logprobs));
            }
            Ok(())
        });
    }

    /// Lets an error or a panic end this job and no other.
    pub fn guarded(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) {
        if self.is_sound()
            && let Err(failure) = caught(|| work(self))
        {
            self.fail(failure);
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
    }

    pub fn is_sound(&self) -> bool {
        self.failure.is_none()
    }

    pub fn has_ended(&self) -> bool {
        !self.is_sound() || self.client.is_closed() || self.job.reply.decoder().stop_reason().is_some()
    }

    pub fn counts(&self) -> TokenCounts {
        let mut counts = self.job.reply.decoder().counts();
        counts.reused = self.reused;
        counts
    }

    pub fn end(mut self) -> Outcome {
        let reason = self.job.reply.decoder().stop_reason().unwrap_or(StopReason::Cancelled);
        let update = match self.failure {
            Some(failure) => Update::Failed(failure),
            None => Update::Done { reason, counts: self.counts(), logprobs: self.new_logprobs() },
        };
        Outcome { client: self.client, update }
    }

    fn new_logprobs(&mut self) -> Vec<Logprobs> {
        let decoder = self.job.reply.decoder();
        // A completed constraint stops with an end token that is not among the tokens.
        let last = decoder.tokens().last();
        let has_end_token =
            last.is_some_and(|&last| decoder.stop_reason() == Some(StopReason::EndToken(last)));
        let len = decoder.logprobs().len().saturating_sub(has_end_token.into());
        decoder.logprobs()[replace(&mut self.reported, len)..len].to_vec()
    }
}

/// What `work` gives, with a panic as a failure.
pub(super) fn caught(work: impl FnOnce() -> Result<(), Error>) -> Result<(), Failure> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => Ok(outcome?),
        Err(_) => Err(Failure::Server("the reply met a bug in quernel".into())),
    }
}
