//! Which jobs share the next step, and where each gets the start of its prompt from.
//!
//! ```text
//! end the jobs that are done or have lost their client, and cache their sequences
//! for each job that has not started:
//!     if a running job is about to evaluate a start that they share: pause that one there, and wait
//!     else start from the longest start that the cache or a running job has
//! let each running job propose, run one step for all, and send each its text
//! ```
//!
//! None of this can change a reply, since a position's logits depend only on the tokens up to it.

use std::collections::BTreeSet;

use quernel_api::{ContextOptions, Error, Model, Speculator, Workspace, common_prefix};

use super::BatchOptions;
use super::cache::PromptCache;
use super::job::{Job, Order, Outcome, Stats, Update};
use super::slot::Slot;
use super::task::caught;

/// While any reply is flowing, a step has room for so many tokens of prompts.
const PROMPT_PART: usize = 48;

/// A workspace gives each waiting sequence 8 tokens first, so more prompts than these could crowd a reply out.
const MOST_PROMPTS: usize = PROMPT_PART / 8;

/// While any reply is flowing, no more jobs start in a step once so many tokens may have been copied for them.
const COPIED_PART: usize = 1024;

/// Up to so many tokens, a step is bound by memory and guesses are nearly free. The running jobs share them.
const CHEAP_ROWS: usize = 8;

/// Fewer tokens are not worth a pause.
const LEAST_SHARED: usize = 8;

pub(super) struct Scheduler {
    model: Model,
    context: ContextOptions,
    /// For steps of prompts alone, and for steps that a reader is waiting for.
    long_steps: Workspace,
    short_steps: Workspace,
    /// It serves a job only while that runs alone.
    speculator: Option<Speculator>,
    cache: PromptCache,
    unstarted: Vec<Order>,
    running: Vec<Slot>,
    outcomes: Vec<Outcome>,
    totals: Stats,
}

impl Scheduler {
    pub fn new(model: &Model, speculator: Option<Speculator>, options: &BatchOptions) -> Result<Self, Error> {
        model.tokenizer()?;
        let long_steps = model.workspace(&options.context)?;
        let short = long_steps.batch().min(PROMPT_PART + options.parallel.max(CHEAP_ROWS));
        Ok(Self {
            model: model.clone(),
            context: options.context.clone(),
            long_steps,
            short_steps: model.workspace(&options.context.clone().batch(short))?,
            speculator,
            cache: PromptCache::new(options.cache_bytes),
            unstarted: Vec::new(),
            running: Vec::new(),
            outcomes: Vec::new(),
            totals: Stats::default(),
        })
    }

    pub fn jobs(&self) -> usize {
        self.unstarted.len() + self.running.len()
    }

    pub fn admit(&mut self, orders: impl Iterator<Item = Order>) {
        self.unstarted.extend(orders);
    }

    pub fn stats(&self) -> Stats {
        let (cache_entries, cache_bytes) = (self.cache.sequences().len() as u64, self.cache.bytes());
        Stats { running: self.jobs() as u64, cache_entries, cache_bytes, ..self.totals }
    }

    /// Tells the clients of the jobs that have ended.
    pub fn send_outcomes(&mut self) {
        self.outcomes.drain(..).for_each(|Outcome { client, update }| _ = client.send(update));
    }

    pub fn step(&mut self) {
        let outcome = caught(|| {
            self.end_jobs();
            self.start_jobs();
            self.run_jobs().map(|()| self.end_jobs())
        });
        if let Err(failure) = outcome {
            self.running.iter_mut().for_each(|slot| slot.task.fail(failure.clone()));
            self.cache.clear();
            self.end_jobs();
        }
    }

    fn is_flowing(&self) -> bool {
        self.running.iter().any(Slot::is_past_prompt)
    }

    fn start_jobs(&mut self) {
        let (first_new, is_flowing) = (self.running.len(), self.is_flowing());
        self.unstarted.retain(|order| !order.client.is_closed());
        for order in std::mem::take(&mut self.unstarted) {
            let copied: usize = self.running[first_new..].iter().map(|slot| slot.sequence.cached()).sum();
            if is_flowing && copied >= COPIED_PART {
                self.unstarted.push(order)
            } else {
                self.try_to_start(order)
            }
        }
    }

    fn end_jobs(&mut self) {
        for slot in self.running.extract_if(.., |slot| slot.task.has_ended()) {
            self.totals.add(slot.task.counts());
            let (outcome, sequence) = slot.end();
            self.outcomes.push(outcome);
            sequence.into_iter().for_each(|sequence| self.cache.keep(sequence));
        }
    }

    fn run_jobs(&mut self) -> Result<(), Error> {
        let (is_flowing, running) = (self.is_flowing(), &mut self.running);
        let tokenizer = self.model.tokenizer()?;
        let workspace = if is_flowing { &mut self.short_steps } else { &mut self.long_steps };
        let rows = (CHEAP_ROWS.min(workspace.batch()) / running.len().max(1)).max(1);
        let mut speculator = self.speculator.as_mut().filter(|_| running.len() == 1);
        running.iter_mut().for_each(|slot| slot.propose(tokenizer, speculator.as_deref_mut(), rows));

        let mut prompts = 0;
        let served = running.iter_mut().filter(|slot| {
            prompts += usize::from(is_flowing && !slot.is_past_prompt());
            prompts <= MOST_PROMPTS || slot.is_past_prompt()
        });
        let (mut sequences, mut tasks): (Vec<_>, Vec<_>) =
            served.map(|slot| (&mut slot.sequence, &mut slot.task)).unzip();
        let tokens = workspace.step(&mut sequences, |index, logits| tasks[index].accept(logits));
        speculator.into_iter().for_each(Speculator::end_step);
        self.totals.steps += u64::from(tokens > 0);

        for slot in running {
            slot.task.report(tokenizer);
            if self.model.forgets_positions() && slot.pauses.contains(&slot.sequence.cached()) {
                self.cache.keep_branch_point(&slot.sequence);
            }
        }
        Ok(())
    }

    fn try_to_start(&mut self, order: Order) {
        let shareable = order.job.shareable();
        let from_running = self.running.iter().map(|slot| slot.sequence.reusable(shareable)).zip(0..).max();
        let cached = self.cache.reusable(shareable);
        let from_running = from_running.filter(|&(len, _)| len > cached);
        let reusable = from_running.map_or(cached, |(len, _)| len);
        if self.pause_a_leader(shareable, reusable) {
            return self.unstarted.push(order);
        }
        let pauses = self.branch_points(&order.job, reusable);
        let sequence = match from_running {
            Some((len, index)) => Some(self.running[index].sequence.fork_at(len)),
            None => self.cache.take(shareable),
        };
        let sequence = sequence.unwrap_or_else(|| self.model.sequence(&self.context)).or_else(|_| {
            // Memory has run out.
            self.cache.clear();
            self.model.sequence(&self.context)
        });
        match sequence {
            Ok(sequence) => self.running.push(Slot::new(order, sequence, pauses)),
            Err(error) => {
                self.outcomes.push(Outcome { client: order.client, update: Update::Failed(error.into()) })
            }
        }
    }

    /// Whether a running job will soon have more of `tokens` than is `reusable` now, and will pause there.
    fn pause_a_leader(&mut self, tokens: &[u32], reusable: usize) -> bool {
        let leaders = self.running.iter_mut().filter_map(|slot| {
            let shared = common_prefix(slot.task.job.shareable(), tokens);
            let least = if slot.pauses.contains(&shared) { 1 } else { LEAST_SHARED };
            (shared > slot.sequence.cached() && shared >= reusable + least).then_some((shared, slot))
        });
        leaders.max_by_key(|&(shared, _)| shared).map(|(shared, slot)| slot.pauses.insert(shared)).is_some()
    }

    /// Where a model that forgets positions should leave a copy in the cache: where the prompt expects others to
    /// part from it, and where one already has. Its snapshot serves for the last few tokens.
    fn branch_points(&self, job: &Job, reusable: usize) -> BTreeSet<usize> {
        if !self.model.forgets_positions() {
            return BTreeSet::new();
        }
        let tokens = job.shareable();
        let others = self.cache.sequences().chain(self.running.iter().map(|slot| &slot.sequence));
        let parted = others.map(|other| common_prefix(other.tokens(), tokens)).max();
        let points = job.prompt.branch_points().iter().copied().chain(parted);
        points
            .filter(|&point| point >= reusable + LEAST_SHARED && point + LEAST_SHARED <= tokens.len())
            .collect()
    }
}
