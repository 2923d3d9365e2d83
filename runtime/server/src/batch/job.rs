//! What the batcher is asked for, and what it reports.

use quernel_api::{Error, Event, Logprobs, Prompt, Reply, StopReason, TokenCounts, TokenError};
use tokio::sync::mpsc::UnboundedSender;

/// One reply to generate.
pub(crate) struct Job {
    pub prompt: Prompt,
    pub reply: Reply,
    /// If the prompt's own tokens are to be scored, with how many alternatives.
    pub scores_prompt: Option<usize>,
}

impl Job {
    /// The start of its prompt whose logits it does not need, and can take from any sequence that has it.
    pub(super) fn shareable(&self) -> &[u32] {
        match (self.prompt.tokens(), self.scores_prompt) {
            ([start @ .., _], None) => start,
            _ => &[],
        }
    }
}

/// A job's progress. If its channel closes before `Done` or `Failed`, the server is stopping.
pub(crate) enum Update {
    /// Comes first if the prompt is scored, with an entry for each of its tokens but the first.
    Prompt(Vec<Logprobs>),
    /// With the tokens since the last update.
    Event(Event, Vec<Logprobs>),
    /// With the rest of the tokens, other than an end token.
    Done {
        reason: StopReason,
        counts: TokenCounts,
        logprobs: Vec<Logprobs>,
    },
    Failed(Failure),
}

#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// What the request asked for has left no token to choose.
    Request(String),
    Server(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Token(TokenError::InvalidConstraint { .. } | TokenError::AllMasked) => {
                Self::Request(error.to_string())
            }
            _ => Self::Server(error.to_string()),
        }
    }
}

/// A job, with the way to its client. Sending never blocks, and a reply is no longer than a sequence.
pub(super) struct Order {
    pub job: Job,
    pub client: UnboundedSender<Update>,
}

/// The last update of a job, until it is sent.
pub(super) struct Outcome {
    pub client: UnboundedSender<Update>,
    pub update: Update,
}

/// The present load, and totals since the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stats {
    pub running: u64,
    pub queued: u64,
    pub cache_entries: u64,
    pub cache_bytes: u64,
    pub steps: u64,
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    pub generated_tokens: u64,
    pub drafted_tokens: u64,
    pub accepted_tokens: u64,
}

impl Stats {
    pub(super) fn add(&mut self, counts: TokenCounts) {
        self.prompt_tokens += counts.prompt as u64;
        self.cached_tokens += counts.reused as u64;
        self.generated_tokens += counts.generated as u64;
        self.drafted_tokens += counts.drafted as u64;
        self.accepted_tokens += counts.accepted as u64;
    }
}
