//! Choosing the next token from logits.

use core::cmp::Ordering;

use quernel_base::error::TokenError;
use quernel_base::prelude::*;

use crate::adjust::{Adjuster, Filter};
use crate::random::SplitMix64;
use crate::sampling::Sampling;

/// Chooses tokens. Its only state is a random number generator, which steps exactly once for each token.
#[derive(Clone, Debug)]
pub struct Sampler {
    options: Sampling,
    random: SplitMix64,
    adjuster: Adjuster,
    /// Sorted.
    suppressed: Vec<u32>,
    /// The tokens under penalty, sorted.
    recent: Vec<u32>,
    candidates: Vec<Candidate>,
}

/// The tokens before the one that is being chosen.
#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    pub(crate) tokens: &'a [u32],
    /// How many of them were not generated.
    pub(crate) prompt: usize,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    token: u32,
    logit: f32,
    /// Its probability over that of the likeliest token.
    weight: f32,
}

impl Candidate {
    fn new(token: u32, logit: f32) -> Self {
        // Adding zero makes the two zeros one.
        Self { token, logit: logit + 0.0, weight: 0.0 }
    }

    /// A total order, so that no result depends on how the standard library sorts.
    fn likeliest_first(a: &Self, b: &Self) -> Ordering {
        b.logit.total_cmp(&a.logit).then(a.token.cmp(&b.token))
    }
}

impl Sampler {
    /// A sampler with these options.
    ///
    /// # Errors
    /// [`TokenError::InvalidSampling`] if an option is out of its range.
    pub fn new(options: &Sampling) -> Result<Self, TokenError> {
        options.validate()?;
        #[cfg(feature = "std")]
        let seed = options.seed.unwrap_or_else(crate::random::fresh_seed);
        #[cfg(not(feature = "std"))]
        let seed = options.seed.unwrap_or(0);
        Ok(Self {
            options: options.clone(),
            random: SplitMix64(seed),
            adjuster: Adjuster::default(),
            suppressed: Vec::new(),
            recent: Vec::new(),
            candidates: Vec::new(),
        })
    }

    /// Never chooses these tokens, such as a tokenizer's [`suppressed_tokens`](crate::Tokenizer::suppressed_tokens).
    pub fn suppress(&mut self, tokens: &[u32]) {
        self.suppressed.extend_from_slice(tokens);
        self.suppressed.sort_unstable();
        self.suppressed.dedup();
    }

    /// Chooses the token that follows `history`, which only the penalties read. The presence and frequency
    /// penalties count all of it. Only the first call allocates.
    ///
    /// # Errors
    /// If a logit is NaN or infinite, a bias is for a token that has none, or there are none to choose from.
    pub fn sample(&mut self, logits: &[f32], history: &[u32]) -> Result<u32, TokenError> {
        self.sample_reply(logits, History { tokens: history, prompt: 0 }, None)
    }

    /// Like [`sample`](Self::sample), with a prompt in the history and perhaps a filter.
    pub(crate) fn sample_reply(
        &mut self,
        logits: &[f32],
        history: History<'_>,
        filter: Option<Filter<'_>>,
    ) -> Result<u32, TokenError> {
        self.gather(logits, history, filter, self.count(logits)?)?;
        let fraction = self.random.fraction();
        Ok(self.pick(fraction).token)
    }

    /// What [`sample_reply`](Self::sample_reply) would choose from a draft model's logits after `ahead` other tokens, and
    /// its probability at temperature 1, which is about the chance that the real logits lead to the same, greedy or
    /// sampled. It draws no random number.
    pub(crate) fn foresee(
        &mut self,
        logits: &[f32],
        history: History<'_>,
        filter: Option<Filter<'_>>,
        ahead: usize,
    ) -> Result<(u32, f32), TokenError> {
        let count = self.count(logits)?;
        self.gather(logits, history, filter, count.max(RIVALS).min(self.allowed(logits)))?;
        let highest = self.highest_logit();
        let total: f32 = self.candidates.iter().map(|candidate| libm::expf(candidate.logit - highest)).sum();
        if count < self.candidates.len() {
            self.keep_likeliest(count);
            self.candidates.sort_unstable_by(Candidate::likeliest_first);
        }
        let chosen = self.pick(self.random.skipping(ahead).fraction());
        Ok((chosen.token, libm::expf(chosen.logit - highest) / total))
    }

    /// How many of the tokens are not suppressed.
    fn allowed(&self, logits: &[f32]) -> usize {
        logits.len() - self.suppressed.partition_point(|&token| (token as usize) < logits.len())
    }

    /// How many of the likeliest tokens are candidates.
    fn count(&self, logits: &[f32]) -> Result<usize, TokenError> {
        match (self.allowed(logits), &self.options) {
            (0, _) => Err(TokenError::NoLogits),
            (_, Sampling { temperature: 0.0, .. }) => Ok(1),
            (allowed, Sampling { top_k: 0, .. }) => Ok(allowed),
            (allowed, Sampling { top_k, .. }) => Ok(allowed.min(*top_k)),
        }
    }

    /// The candidate on which a random `fraction` falls.
    fn pick(&mut self, fraction: f64) -> Candidate {
        if self.candidates.len() > 1 {
            self.weigh_and_trim();
        }
        let goal = fraction * total_weight(&self.candidates);
        self.candidates[last_needed(&self.candidates, goal)]
    }

    fn highest_logit(&self) -> f32 {
        self.candidates.iter().map(|candidate| candidate.logit).fold(f32::MIN, f32::max)
    }

    /// Makes the `count` likeliest tokens the candidates, or as many as are not masked.
    fn gather(
        &mut self,
        logits: &[f32],
        history: History<'_>,
        filter: Option<Filter<'_>>,
        count: usize,
    ) -> Result<(), TokenError> {
        let mut adjuster = core::mem::take(&mut self.adjuster);
        let generated = &history.tokens[history.prompt..];
        let outcome = adjuster.adjust(logits, generated, &self.options, filter).and_then(|adjusted| {
            let (logits, lowest) = adjusted.map_or((logits, f32::MIN), |row| (row, f32::NEG_INFINITY));
            self.gather_recent(logits, history.tokens, count);
            self.gather_likeliest(logits, count, lowest)
        });
        self.adjuster = adjuster;
        outcome
    }

    /// Starts the candidates with the recent tokens, penalized.
    fn gather_recent(&mut self, logits: &[f32], history: &[u32], count: usize) {
        let penalty = self.options.repeat_penalty;
        let window = if penalty == 1.0 { 0 } else { self.options.repeat_window };
        let most_recent = window.min(logits.len());
        self.recent.clear();
        self.recent.reserve(most_recent);
        let recent = history.iter().rev().take(window);
        self.recent.extend(recent.filter(|&&token| (token as usize) < logits.len()));
        self.recent.sort_unstable();
        self.recent.dedup();
        self.recent.retain(|token| self.suppressed.binary_search(token).is_err());
        self.recent.retain(|&token| logits[token as usize] != f32::NEG_INFINITY);

        self.candidates.clear();
        self.candidates.reserve((2 * count.max(RIVALS) + most_recent + CHUNK).min(logits.len()));
        self.candidates.extend(self.recent.iter().map(|&token| {
            let logit = logits[token as usize];
            let penalized = if logit > 0.0 { logit / penalty } else { logit * penalty };
            Candidate::new(token, penalized.clamp(f32::MIN, f32::MAX))
        }));
    }

    /// Adds the other tokens, and leaves the `count` likeliest. Once a floor is known, nearly every chunk is
    /// dismissed by one vectorised test. `lowest` is the lowest logit that is no error.
    fn gather_likeliest(&mut self, logits: &[f32], count: usize, lowest: f32) -> Result<(), TokenError> {
        let mut floor = f32::MIN;
        for (index, chunk) in logits.chunks(CHUNK).enumerate() {
            if chunk.try_into().is_ok_and(|chunk| all_within(chunk, lowest, floor)) {
                continue;
            }
            for (offset, &logit) in chunk.iter().enumerate() {
                let token = (index * CHUNK + offset) as u32;
                if !(lowest..f32::INFINITY).contains(&logit) {
                    return Err(TokenError::NonFiniteLogit { token, value: logit });
                }
                let is_in = |tokens: &[u32]| tokens.binary_search(&token).is_ok();
                if logit >= floor && !is_in(&self.recent) && !is_in(&self.suppressed) {
                    self.candidates.push(Candidate::new(token, logit));
                }
            }
            if self.candidates.len() >= 2 * count {
                floor = self.keep_likeliest(count);
            }
        }
        if self.candidates.is_empty() {
            return Err(TokenError::AllMasked);
        }
        if count < logits.len() {
            self.keep_likeliest(count.min(self.candidates.len()));
            self.candidates.sort_unstable_by(Candidate::likeliest_first);
        }
        Ok(())
    }

    /// Returns the lowest logit kept.
    fn keep_likeliest(&mut self, count: usize) -> f32 {
        let lowest = self.candidates.select_nth_unstable_by(count - 1, Candidate::likeliest_first).1.logit;
        self.candidates.truncate(count);
        lowest
    }

    /// Applies temperature, top-p and min-p. The likeliest token always stays.
    fn weigh_and_trim(&mut self) {
        let Sampling { temperature, top_p, min_p, .. } = self.options;
        let highest = self.highest_logit();
        let candidates = &mut self.candidates;
        for candidate in candidates.iter_mut() {
            candidate.weight = libm::expf((candidate.logit - highest) / temperature);
        }
        let total = total_weight(candidates);
        let nucleus = f64::from(top_p) * total;
        // Tokens lighter than this weigh less, all together, than top-p leaves out: they need no sorting.
        let negligible = (total - nucleus) / candidates.len() as f64;
        let lightest = negligible.max(min_p.into()).min(1.0);
        candidates.retain(|candidate| candidate.weight > 0.0 && f64::from(candidate.weight) >= lightest);
        if top_p < 1.0 {
            candidates.sort_unstable_by(Candidate::likeliest_first);
            candidates.truncate(last_needed(candidates, nucleus) + 1);
        }
    }
}

/// A guess is weighed against at least so many tokens.
const RIVALS: usize = 16;

/// Logits tested at once.
const CHUNK: usize = 64;

/// Has no early exit, so that it vectorises on every target's baseline.
fn all_within(logits: &[f32; CHUNK], lowest: f32, floor: f32) -> bool {
    logits.iter().fold(true, |all, &logit| all & (logit < floor) & (logit >= lowest))
}

fn total_weight(candidates: &[Candidate]) -> f64 {
    candidates.iter().map(|candidate| f64::from(candidate.weight)).sum()
}

/// The index at which the running weight reaches `goal`, or else the last.
fn last_needed(candidates: &[Candidate], goal: f64) -> usize {
    let mut sum = 0.0;
    let reached = candidates.iter().position(|candidate| {
        sum += f64::from(candidate.weight);
        sum >= goal
    });
    reached.unwrap_or(candidates.len() - 1)
}
