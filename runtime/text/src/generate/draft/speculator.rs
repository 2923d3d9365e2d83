//! When to ask a drafter, and which guesses to verify.
//!
//! All costs are in plain steps: steps with no guess. Before each step:
//!
//! ```text
//! learn from the last guesses, verified or not, as far as the text now shows their outcome
//! if the drafter is further behind than it can afford to read: skip all but the last part
//! if it has lately not paid: rest, but for the probes that its credit covers
//! else if it is behind: read a part, if this reply's budget covers all and the rest of it is likely to repay that
//! loop:
//!     take the constraint's guess, or prompt lookup's if that is confident
//!     else ask the drafter, if its guess is expected to save more than it costs
//! verify the first n guesses, for the n with the most expected saving less the cost of its step
//! if that has long been none: verify one, to time such a step again
//! ```

use core::fmt;
use core::time::Duration;

use quernel_base::prelude::*;

use super::chances::{Chances, Evidence};
use super::costs::{Costs, Work};
use super::drafter::{Draft, Drafter, Guess, MOST_GUESSES};
use super::lookup::PromptLookup;

/// Prompt lookup is free, and with this confidence the drafter would add less than it costs.
const CONFIDENT_LOOKUP: f32 = 0.8;

/// The most tokens that the drafter reads between two steps, so that text flows and cancelling is quick.
const PART: usize = 64;

/// In each reply the drafter may read one part, and then for this share of the time and for what guesses save.
const READING_SHARE: f32 = 0.04;

/// From so many tokens on, their time is that of reading and not that of a guess.
const MANY: usize = 16;

/// A reply is expected to go on for as many tokens as it has, and these.
const LEAST_HORIZON: usize = 8;

/// All costs are measured against a plain step, so there is one after so many others. The reverse holds
/// too, or steps that once were slow would never be timed again.
const PLAIN_EVERY: usize = 48;

/// Probes are paid for with credit: some at the start, some for each token, and some for each step saved.
const FIRST_CREDIT: f32 = 1.25;
const CREDIT_FOR_TOKEN: f32 = 0.0125;
const CREDIT_FOR_HIT: f32 = 0.15;
const MOST_CREDIT: f32 = 16.0;

/// A resting drafter is given a trial of so many guesses, after a rest of at least so many tokens.
const TRIAL: usize = 5;
const LEAST_REST: usize = 8;

/// A drafter that seems too slow may have been interrupted. It is timed so often at first, and then for this
/// share of the time.
const FIRST_TIMINGS: usize = 3;
const TIMING_SHARE: f32 = 0.003;

/// The weight of the latest step in the cost of a token.
const LEARNING: f32 = 0.05;

/// A [`Drafter`], with what has been learnt of its guesses and of this machine's speed. It serves one reply at
/// a time, and should be kept from one to the next.
///
/// It verifies a guess only if that is expected to save time. A drafter that is too slow or too often wrong is
/// left alone but for rare probes. Use it with [`Decoder::propose_with`](crate::Decoder::propose_with), or give
/// it to a `Context`.
pub struct Speculator {
    drafter: Box<dyn Drafter + Send + Sync>,
    clock: Box<dyn Fn() -> Duration + Send + Sync>,
    costs: Costs,
    chances: Chances,
    /// The last guesses, and how many tokens the reply had before them.
    guesses: Vec<Pending>,
    generated: usize,
    /// The step that is running: its guesses, and when it began.
    step: Option<(usize, Duration)>,
    /// Steps until a plain one is due.
    until_plain: usize,
    /// Plain steps in a row.
    plain_steps: usize,
    /// The tokens that the drafter may still read in this reply.
    budget: f32,
    /// The cost of the last step, with its guesses.
    last_cost: f32,
    /// Running means for a step, with its drafting. Their ratio is what a right guess saves.
    mean_cost: f32,
    mean_tokens: f32,
    credit: f32,
    /// The drafter's right guesses. A step asks it for two more for each, so that a bad one is found cheaply.
    hits: usize,
    /// Guesses that the drafter is asked for even if it does not pay.
    trial: usize,
    timings: usize,
    /// Tokens since the drafter last guessed, and since it was last timed.
    rested: usize,
    untimed: usize,
}

/// A guess whose outcome is not yet known.
#[derive(Clone, Copy)]
struct Pending {
    token: Option<u32>,
    /// `None` if it is prompt lookup's.
    evidence: Option<Evidence>,
}

impl Speculator {
    /// One that times its work with the system's clock. A browser has none: see [`with_clock`](Self::with_clock).
    #[cfg(feature = "std")]
    pub fn new(drafter: impl Drafter + Send + Sync + 'static) -> Self {
        let has_clock = !cfg!(all(target_family = "wasm", target_os = "unknown"));
        let start = has_clock.then(std::time::Instant::now);
        Self::with_clock(drafter, move || start.map_or(Duration::ZERO, |start| start.elapsed()))
    }

    /// One whose `clock` gives the time since any fixed moment. If that never moves, a guess is taken to cost a
    /// tenth of a step, and to make the step 15% longer.
    pub fn with_clock(
        drafter: impl Drafter + Send + Sync + 'static,
        clock: impl Fn() -> Duration + Send + Sync + 'static,
    ) -> Self {
        Self {
            drafter: Box::new(drafter),
            clock: Box::new(clock),
            costs: Costs::new(),
            chances: Chances::new(),
            guesses: Vec::with_capacity(MOST_GUESSES),
            generated: 0,
            step: None,
            until_plain: 0,
            plain_steps: 0,
            budget: PART as f32,
            last_cost: 1.0,
            mean_cost: 1.4,
            mean_tokens: 2.0,
            credit: FIRST_CREDIT,
            hits: 0,
            trial: 0,
            timings: 0,
            rested: 0,
            untimed: 0,
        }
    }

    /// Call it as soon as a proposal has been evaluated, so that it learns what a step of that size takes.
    pub fn end_step(&mut self) {
        if let Some((guesses, start)) = self.step.take() {
            self.costs.record(Work::Step(guesses), (self.clock)().saturating_sub(start));
        }
    }

    /// Adds the guesses that are worth verifying.
    pub(crate) fn extend(&mut self, draft: &mut Draft<'_>, lookup: &mut PromptLookup) {
        self.learn(draft);
        self.step = None;
        // That step has the prompt: it must not wait, and its time says nothing of the others.
        if self.generated == 0 {
            return;
        }
        if self.until_plain > 0 {
            self.guess(draft, lookup);
        }
        let guesses = draft.guesses().len();
        self.until_plain = if guesses == 0 { PLAIN_EVERY } else { self.until_plain - 1 };
        self.plain_steps = if guesses == 0 { self.plain_steps.saturating_add(1) } else { 0 };
        self.step = Some((guesses, (self.clock)()));
    }

    /// Learns from the tokens that have come since the last call.
    fn learn(&mut self, draft: &Draft<'_>) {
        let (tokens, generated) = (draft.tokens(), draft.limits().generated);
        // A reply's first token follows no guess, so any that are left are another reply's.
        let count = if generated > 1 { generated.saturating_sub(self.generated) } else { 0 };
        if generated > 1 {
            let earned = READING_SHARE * self.last_cost + (count as f32 - self.last_cost).max(0.0);
            self.budget += earned / self.costs.of(Work::Read);
        } else {
            (self.budget, self.trial) = (PART as f32, 0);
        }
        self.last_cost = 1.0;
        for (position, guess) in (tokens.len() - count..tokens.len()).zip(self.guesses.drain(..)) {
            let was_right = guess.token == Some(tokens[position]);
            if let Some(evidence) = guess.evidence {
                self.chances.learn(evidence, was_right);
                self.hits = self.hits.saturating_add(was_right.into());
                // The last token took a step of its own, even if it was guessed.
                self.credit += CREDIT_FOR_HIT * f32::from(position + 1 < tokens.len());
            }
            if !was_right {
                break;
            }
        }
        self.credit = (self.credit + CREDIT_FOR_TOKEN * count as f32).min(MOST_CREDIT);
        self.rested = self.rested.saturating_add(count);
        self.untimed = self.untimed.saturating_add(count);
        self.generated = generated;
    }

    fn guess(&mut self, draft: &mut Draft<'_>, lookup: &mut PromptLookup) {
        let worth = (self.mean_cost / self.mean_tokens).min(1.0);
        let (mut is_ready, mut asked) = (None, 0);
        // That all the guesses are right, and how many are expected to be.
        let (mut chance, mut hits) = (1.0, 0.0);
        let (mut best, mut first_chance) = ((0, hits), None);
        while draft.room() > 0 {
            let looked_up = draft.forced().or_else(|| lookup.guess(draft));
            let asks = looked_up.is_none_or(|guess| guess.confidence < CONFIDENT_LOOKUP)
                && asked / 2 <= self.hits
                && (draft.guesses().is_empty() || self.gain(draft, chance * worth) > 0.0)
                && *is_ready.get_or_insert_with(|| self.prepare(draft))
                // Its cache may fill up between two guesses.
                && self.drafter.unread(draft.tokens()) <= PART;
            let (guess, evidence) = if asks {
                asked += 1;
                let (guess, evidence) = self.ask(draft, looked_up);
                (guess.or(looked_up), Some(evidence))
            } else {
                (looked_up, None)
            };
            self.guesses.push(Pending { token: guess.map(|guess| guess.token), evidence });
            let Some(guess) = guess.filter(|guess| draft.push(guess.token)) else { break };
            chance *= guess.confidence;
            hits += chance;
            first_chance.get_or_insert(chance);
            let saving = |(guesses, hits)| hits * worth - self.costs.of(Work::Step(guesses));
            if saving((draft.guesses().len(), hits)) > saving(best) {
                best = (draft.guesses().len(), hits);
            }
        }
        // A trial has paid for no more reading than there was when it began.
        if is_ready.is_none() {
            self.trial = 0;
        }
        let is_stale = best.0 == 0 && self.plain_steps >= PLAIN_EVERY;
        if let Some(chance) = first_chance.filter(|&it| is_stale && (asked > 0 || it >= CONFIDENT_LOOKUP)) {
            best = (1, chance);
            self.credit -= (self.costs.of(Work::Step(1)) - 1.0 - chance).max(0.0);
            self.costs.reconsider_steps();
        }
        draft.keep_guesses(best.0);
        self.last_cost = self.costs.of(Work::Step(best.0)) + asked as f32 * self.costs.of(Work::Guess);
        self.mean_cost += LEARNING * (self.last_cost - self.mean_cost);
        self.mean_tokens += LEARNING * (1.0 + best.1 - self.mean_tokens);
    }

    /// What asking for one more guess is expected to save, if it saves `worth` when it is right. A good guess
    /// opens the way for more, which are taken to be of average chance.
    fn gain(&self, draft: &Draft<'_>, worth: f32) -> f32 {
        let (made, usual) = (draft.guesses().len(), self.chances.expected(|chance| chance));
        let (step, guess) = (|guesses| self.costs.of(Work::Step(guesses)), self.costs.of(Work::Guess));
        let best_saving = |chance: f32| {
            let (mut next, mut saved, mut best) = (chance * worth, 0.0, 0.0f32);
            for more in 1..=draft.room() {
                saved += next;
                best = best.max(saved - (step(made + more) - step(made)));
                (next, saved) = (next * usual, saved - guess);
            }
            best
        };
        self.chances.expected(best_saving) - guess
    }

    /// Lets the drafter catch up if that pays, and says whether to ask it before this step.
    fn prepare(&mut self, draft: &mut Draft<'_>) -> bool {
        let mut unread = self.drafter.unread(draft.tokens());
        if self.timings == 0 && unread > 1 {
            unread = self.time_drafter(draft, unread);
        }
        let gain = self.gain(draft, 1.0);
        if unread > PART && !self.pays(draft, gain, unread) {
            self.drafter.skip(draft.tokens(), PART);
            unread = self.drafter.unread(draft.tokens());
        }
        if !self.affords(unread) {
            return false;
        }
        if !self.pays(draft, gain, unread) && self.trial == 0 && !self.probe(draft, unread) {
            return false;
        }
        self.budget -= backlog(unread.min(PART));
        unread <= PART || {
            self.read(draft, unread, PART);
            false
        }
    }

    fn affords(&self, unread: usize) -> bool {
        backlog(unread) <= self.budget
    }

    /// Whether it can afford to catch up, and the rest of the reply is likely to repay that at `gain` a step.
    fn pays(&self, draft: &Draft<'_>, gain: f32, unread: usize) -> bool {
        let horizon = draft.limits().remaining.min(LEAST_HORIZON + self.generated);
        let reading = self.costs.of(Work::Read) * backlog(unread);
        gain > 0.0 && self.affords(unread) && reading <= gain / (1.0 + gain) * horizon as f32
    }

    /// Spends credit on finding out whether the drafter is better than it seems. Says whether it has a trial.
    fn probe(&mut self, draft: &Draft<'_>, unread: usize) -> bool {
        let guess = self.costs.of(Work::Guess);
        let trial = self.costs.of(Work::Read) * backlog(unread) + TRIAL as f32 * guess;
        let is_due = self.timings < FIRST_TIMINGS || self.untimed as f32 * TIMING_SHARE >= guess;
        // It may go into debt, since costs that are too high to be tried would never be corrected.
        if self.rested >= LEAST_REST && trial.min(MOST_CREDIT) <= self.credit {
            self.credit -= trial;
            self.trial = TRIAL;
            self.chances.reconsider();
        } else if is_due && guess.min(MOST_CREDIT) <= self.credit {
            if unread > 1 {
                self.time_drafter(draft, unread);
            } else {
                (self.credit, self.trial) = (self.credit - guess, 1);
            }
        }
        self.trial > 0
    }

    /// Reading one token takes as long as a guess, and needs no catching up. Returns how many are then unread.
    fn time_drafter(&mut self, draft: &Draft<'_>, unread: usize) -> usize {
        self.read(draft, unread, 1);
        self.credit -= self.costs.of(Work::Guess);
        unread - 1
    }

    fn read(&mut self, draft: &Draft<'_>, unread: usize, count: usize) {
        let start = (self.clock)();
        self.drafter.read(draft.tokens(), count);
        self.record(count, start);
        // One that gets nowhere must not be kept reading for ever.
        if count > 1 && self.drafter.unread(draft.tokens()) >= unread {
            self.chances.learn(Evidence::NONE, false);
            self.trial = 0;
        }
    }

    /// The drafter's guess, with its chance in place of its confidence.
    fn ask(&mut self, draft: &mut Draft<'_>, looked_up: Option<Guess>) -> (Option<Guess>, Evidence) {
        let (unread, start) = (self.drafter.unread(draft.tokens()), (self.clock)());
        let guess = self.drafter.guess(draft);
        self.record(unread, start);
        (self.rested, self.trial) = (0, self.trial.saturating_sub(1));
        let evidence = guess.map_or(Evidence::NONE, |guess| Evidence::new(guess, looked_up));
        (guess.map(|guess| Guess::new(guess.token, self.chances.of(evidence))), evidence)
    }

    /// Notes that the drafter has worked through so many tokens since `start`.
    fn record(&mut self, tokens: usize, start: Duration) {
        let time = (self.clock)().saturating_sub(start);
        match tokens {
            // After guesses that were all right it has two to read.
            0..=2 => {
                self.costs.record(Work::Guess, time);
                (self.timings, self.untimed) = (self.timings.saturating_add(1), 0);
            }
            MANY.. => self.costs.record(Work::Read, time.div_f32(tokens as f32)),
            _ => {}
        }
    }
}

/// Of so many unread tokens, those that are more than a guess reads anyway.
fn backlog(unread: usize) -> f32 {
    unread.saturating_sub(2) as f32
}

impl fmt::Debug for Speculator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps: [f32; MOST_GUESSES + 1] = core::array::from_fn(|n| self.costs.of(Work::Step(n)));
        f.debug_struct("Speculator")
            .field("step_costs", &steps)
            .field("guess_cost", &self.costs.of(Work::Guess))
            .field("usual_chance", &self.chances.expected(|chance| chance))
            .finish_non_exhaustive()
    }
}
