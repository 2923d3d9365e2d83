//! What each kind of work takes on this machine.
//!
//! Only one kind is timed at once, some of them rarely, while the machine's speed drifts by more than they
//! differ. So a Kalman filter tracks the logarithms of all the times together: a drift moves them all, and a
//! step of one size tells about the sizes near it.

use core::time::Duration;

use super::drafter::MOST_GUESSES;

const SIZES: usize = MOST_GUESSES + 1;
const KINDS: usize = SIZES + 2;

/// Until they are timed, in plain steps: one more token in a step, a guess, and reading a token.
const FIRST_COSTS: [f32; 3] = [0.15, 0.1, 0.025];

// Variances of logarithms.
/// Of the machine's speed, before anything is timed.
const UNKNOWN: f64 = 100.0;
/// Of a timing of a step, and of the drafter's shorter work.
const NOISE: [f64; 2] = [0.006, 0.04];
/// Of the change from one timing to the next: in the machine's speed, and in one kind of work.
const DRIFT: [f64; 2] = [1e-3, 2e-5];

/// A timing that is more standard deviations too long than this was interrupted, and counts as this.
const LONGEST: f64 = 1.5;

/// No token in a step is free, whatever the noise says.
const LEAST_INCREMENT: f32 = 0.02;

/// After so many steps without one of some size, what is known of that size is doubted, by this variance.
const STALE: usize = 64;
const STALE_DOUBT: f64 = 0.05;

#[derive(Clone, Copy, Debug)]
pub(super) enum Work {
    /// A step of the model, with so many guesses.
    Step(usize),
    Guess,
    /// The drafter's reading of one token among many.
    Read,
}

impl Work {
    fn index(self) -> usize {
        match self {
            Self::Step(guesses) => guesses,
            Self::Guess => SIZES,
            Self::Read => SIZES + 1,
        }
    }
}

#[derive(Debug)]
pub(super) struct Costs {
    log_seconds: [f64; KINDS],
    covariance: [[f64; KINDS]; KINDS],
    /// The times, with that of a plain step as 1.
    relative: [f32; KINDS],
    /// Steps since each size was timed or doubted.
    ages: [usize; SIZES],
}

/// Of steps with `a` and `b` guesses, against a plain one: a power of the size, and a random walk from size to size.
fn step_covariance(a: usize, b: usize) -> f64 {
    let log_size = |guesses: usize| libm::log(1.0 + guesses as f64);
    0.06 * log_size(a) * log_size(b) + 0.02 * log_size(a.min(b))
}

impl Costs {
    pub(super) fn new() -> Self {
        let relative = core::array::from_fn(|kind| match kind.checked_sub(SIZES) {
            None => 1.0 + FIRST_COSTS[0] * kind as f32,
            Some(other) => FIRST_COSTS[1 + other],
        });
        let prior = |a: usize, b: usize| match (a < SIZES, b < SIZES) {
            (true, true) => step_covariance(a, b),
            // A drafter may be of any speed, but one that guesses slowly reads slowly.
            (false, false) => 4.0 + if a == b && a == Work::Read.index() { 0.5 } else { 0.0 },
            _ => 0.0,
        };
        Self {
            log_seconds: relative.map(|cost| libm::log(cost.into())),
            covariance: core::array::from_fn(|a| core::array::from_fn(|b| UNKNOWN + prior(a, b))),
            relative,
            ages: [0; SIZES],
        }
    }

    /// In plain steps.
    pub(super) fn of(&self, work: Work) -> f32 {
        self.relative[work.index()]
    }

    /// Lets the next timing of a step with guesses outweigh the earlier ones, for all sizes.
    pub(super) fn reconsider_steps(&mut self) {
        for (a, row) in self.covariance[..SIZES].iter_mut().enumerate() {
            (0..SIZES).for_each(|b| row[b] += step_covariance(a, b));
        }
    }

    /// Learns from a timing, unless the clock did not move.
    pub(super) fn record(&mut self, work: Work, time: Duration) {
        if time.is_zero() {
            return;
        }
        for (kind, row) in self.covariance.iter_mut().enumerate() {
            row.iter_mut().for_each(|covariance| *covariance += DRIFT[0]);
            row[kind] += DRIFT[1];
        }
        let timed = work.index();
        let shared = self.covariance[timed];
        let variance = shared[timed] + NOISE[usize::from(timed >= SIZES)];
        let surprise = libm::log(time.as_secs_f64()) - self.log_seconds[timed];
        let surprise = surprise.min(LONGEST * libm::sqrt(variance));
        for (kind, row) in self.covariance.iter_mut().enumerate() {
            let gain = shared[kind] / variance;
            self.log_seconds[kind] += gain * surprise;
            row.iter_mut().zip(shared).for_each(|(covariance, shared)| *covariance -= gain * shared);
        }
        if let Work::Step(guesses) = work {
            self.age(guesses);
        }
        self.relative = self.log_seconds.map(|time| libm::exp(time - self.log_seconds[0]) as f32);
        for size in 1..SIZES {
            self.relative[size] = self.relative[size].max(self.relative[size - 1] + LEAST_INCREMENT);
        }
    }

    /// A size that seems too slow is not used, and so is never timed again. So in time it is taken to be in line
    /// with the smaller ones.
    fn age(&mut self, timed: usize) {
        self.ages[timed] = 0;
        for size in 2..SIZES {
            self.ages[size] = (self.ages[size] + 1) % STALE;
            let smaller = libm::exp(self.log_seconds[size - 1] - self.log_seconds[0]);
            let increment = ((smaller - 1.0) / (size - 1) as f64).max(FIRST_COSTS[0].into());
            let in_line = self.log_seconds[0] + libm::log(smaller + increment);
            if self.ages[size] == 0 && self.log_seconds[size] > in_line {
                self.log_seconds[size] = in_line;
                self.covariance[size][size] += STALE_DOUBT;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_are_learnt_while_the_machine_drifts_and_stalls() {
        for steps in [[1.0, 1.1, 1.25, 1.4, 1.6, 1.75, 1.9, 2.1], [1.0, 1.9, 2.8, 3.7, 4.6, 5.5, 6.4, 7.3]] {
            let mut costs = Costs::new();
            for round in 0..200 {
                let stall = if round % 17 == 5 { 10.0 } else { 1.0 };
                let time = |cost: f32| Duration::from_secs_f32(cost * (0.04 + 0.0002 * round as f32));
                let guesses = [0, 3, 1, 4, 7, 2][round % 6];
                costs.record(Work::Step(guesses), time(steps[guesses] * stall));
                costs.record(Work::Guess, time(0.3));
            }
            // Steps of 6 and 7 tokens were never timed.
            let works = (0..SIZES).map(Work::Step).zip(steps).chain([(Work::Guess, 0.3)]);
            for (work, cost) in works {
                assert!((costs.of(work) / cost - 1.0).abs() < 0.1, "{work:?}: {:?}", costs.relative);
            }
        }
    }
}
