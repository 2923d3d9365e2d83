//! How likely a drafter's guess is to be right: a logistic regression, learnt from each guess whose outcome is seen.

use super::drafter::Guess;

const FEATURES: usize = 4;

/// What is known of a guess: 1, the log odds of its confidence, and whether prompt lookup agrees or differs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Evidence([f32; FEATURES]);

/// The weights of those at first, and the variance of each.
const FIRST_WEIGHTS: [f32; FEATURES] = [0.0, 1.0, 1.0, -0.5];
const FIRST_DOUBTS: [f32; FEATURES] = [0.7, 0.05, 0.3, 0.3];

/// The part of its first variance that a weight regains with each guess, since texts change.
const DRIFT: f32 = 0.005;

/// The latest guesses stand for those to come.
const RECENT: usize = 32;

/// The confidences that are expected of a drafter before it has guessed.
const FIRST_CONFIDENCES: [f32; 4] = [0.4, 0.6, 0.8, 0.95];

impl Evidence {
    /// That of no guess at all.
    pub(super) const NONE: Self = Self([0.0; FEATURES]);

    pub(super) fn new(guess: Guess, looked_up: Option<Guess>) -> Self {
        let confidence = if guess.confidence.is_nan() { 0.0 } else { guess.confidence }.clamp(0.01, 0.99);
        let lookup = |agrees| looked_up.is_some_and(|other| (other.token == guess.token) == agrees);
        Self([1.0, libm::logf(confidence / (1.0 - confidence)), lookup(true).into(), lookup(false).into()])
    }
}

#[derive(Debug)]
pub(super) struct Chances {
    weights: [f32; FEATURES],
    doubts: [f32; FEATURES],
    /// A ring, of which `seen` have been written.
    recent: [Evidence; RECENT],
    seen: usize,
}

impl Chances {
    pub(super) fn new() -> Self {
        let mut chances =
            Self { weights: FIRST_WEIGHTS, doubts: FIRST_DOUBTS, recent: [Evidence::NONE; RECENT], seen: 0 };
        for confidence in FIRST_CONFIDENCES {
            chances.remember(Evidence::new(Guess::new(0, confidence), None));
        }
        chances
    }

    pub(super) fn of(&self, evidence: Evidence) -> f32 {
        let log_odds: f32 = self.weights.iter().zip(evidence.0).map(|(weight, value)| weight * value).sum();
        // The first feature is 0 if there was no guess.
        evidence.0[0] / (1.0 + libm::expf(-log_odds))
    }

    /// The mean of `value` over the chances that the next guess may have.
    pub(super) fn expected(&self, value: impl Fn(f32) -> f32) -> f32 {
        let recent = &self.recent[..self.seen.min(RECENT)];
        recent.iter().map(|&evidence| value(self.of(evidence))).sum::<f32>() / recent.len().max(1) as f32
    }

    /// Each weight moves by as much as it is in doubt.
    pub(super) fn learn(&mut self, evidence: Evidence, was_right: bool) {
        let chance = self.of(evidence);
        let (error, information) = (f32::from(was_right) - chance, chance * (1.0 - chance));
        let spread: f32 =
            self.doubts.iter().zip(evidence.0).map(|(doubt, value)| doubt * value * value).sum();
        for (feature, value) in evidence.0.into_iter().enumerate() {
            let (doubt, first) = (self.doubts[feature], FIRST_DOUBTS[feature]);
            let gain = doubt * value / (1.0 + information * spread);
            self.weights[feature] += gain * error;
            self.doubts[feature] = (doubt * (1.0 - gain * value * information) + DRIFT * first).min(first);
        }
        self.remember(evidence);
    }

    /// Lets the next few guesses outweigh all the earlier ones.
    pub(super) fn reconsider(&mut self) {
        (self.doubts, self.seen) = (FIRST_DOUBTS, 0);
    }

    fn remember(&mut self, evidence: Evidence) {
        self.recent[self.seen % RECENT] = evidence;
        self.seen = if self.seen + 1 < 2 * RECENT { self.seen + 1 } else { RECENT };
    }
}
