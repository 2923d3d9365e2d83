//! A running job with its sequence.

use std::collections::BTreeSet;

use quernel_api::{Sequence, Speculator, Tokenizer};

use super::job::{Order, Outcome};
use super::task::{Task, Wants};

pub(super) struct Slot {
    pub sequence: Sequence,
    pub task: Task,
    /// Lengths of the prompt at which it ends a step, so that its sequence can be copied there.
    pub pauses: BTreeSet<usize>,
}

impl Slot {
    /// `sequence` has some of the job's shareable tokens.
    pub fn new(order: Order, sequence: Sequence, pauses: BTreeSet<usize>) -> Self {
        Self { task: Task::new(order, sequence.cached()), sequence, pauses }
    }

    pub fn is_past_prompt(&self) -> bool {
        self.sequence.cached() >= self.task.job.prompt.tokens().len()
    }

    /// Gives its sequence the next tokens. With its guesses, a token of the reply takes at most `rows` of a step.
    pub fn propose(&mut self, tokenizer: &Tokenizer, speculator: Option<&mut Speculator>, rows: usize) {
        let (cached, sequence) = (self.sequence.cached(), &mut self.sequence);
        self.pauses.retain(|&pause| pause > cached);
        self.task.guarded(|task| {
            let prompt = task.job.prompt.tokens();
            if let Some(&pause) = self.pauses.first() {
                task.wants = Wants::Nothing;
                sequence.rewind(cached);
                return sequence.push(&prompt[cached..pause]);
            }
            if sequence.is_waiting() {
                return Ok(());
            }
            if let Some(top) = task.job.scores_prompt.filter(|_| prompt.len() > 1) {
                task.wants = Wants::PromptScores { top };
                return sequence.push_each(&prompt[..prompt.len() - 1]);
            }
            task.wants = Wants::Reply;
            let decoder = task.job.reply.decoder_mut();
            decoder.limit_to_batch(rows);
            let proposal = match speculator {
                Some(speculator) => decoder.propose_with(tokenizer, speculator),
                None => decoder.propose(tokenizer),
            };
            proposal.map_or(Ok(()), |(tokens, wanted)| sequence.set_tokens(tokens, wanted))
        });
    }

    /// Also returns its sequence if that can be trusted, with only the tokens that were chosen and evaluated.
    pub fn end(mut self) -> (Outcome, Option<Sequence>) {
        let counts = self.task.counts();
        let sequence = self.task.is_sound().then(|| {
            let chosen = counts.prompt + counts.generated.saturating_sub(1);
            self.sequence.rewind(chosen);
            self.sequence.rewind(self.sequence.cached());
            self.sequence
        });
        (self.task.end(), sequence)
    }
}
