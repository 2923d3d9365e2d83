//! How threads wait: when to spin, to yield and to sleep. Nothing here bears on correctness.

use std::hint::spin_loop;
use std::thread;
use std::time::{Duration, Instant};

/// Polls between two looks at the clock, which costs about as much as one.
const POLLS: u32 = 16;
/// How long a waiting thread spins before it offers its CPU to others. Longer than the usual gap
/// between jobs, since a busy neighbour keeps a CPU for a whole time slice once it has it.
const PATIENCE: Duration = Duration::from_micros(40);
/// How often a busy helper offers its CPU between jobs. Being preempted there delays nobody.
const COURTESY: Duration = Duration::from_micros(500);
/// To lose the CPU for this long means that another thread is competing for it.
const DISPLACED: Duration = Duration::from_micros(300);
/// After this long awake without being displaced, contention is over.
const CALM: Duration = Duration::from_millis(10);
const SHORTEST_REST: Duration = Duration::from_millis(1);
const LONGEST_REST: Duration = Duration::from_millis(64);
/// A caller that has waited this long naps, which lets a preempted helper move to its CPU.
const LONG_WAIT: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sleep {
    UntilWoken,
    AtMost(Duration),
}

/// A helper's waiting for jobs.
pub(super) struct HelperPace {
    spin: Duration,
    polls: u32,
    idle_since: Instant,
    yielded_at: Instant,
    worked_since_sleep: bool,
    backoff: Backoff,
}

impl HelperPace {
    pub fn new(spin: Duration) -> Self {
        let now = Instant::now();
        Self {
            spin,
            polls: 0,
            idle_since: now,
            yielded_at: now,
            worked_since_sleep: false,
            backoff: Backoff::new(now),
        }
    }

    /// Passes a moment after a look for work, and says whether to sleep.
    pub fn step(&mut self, worked: bool) -> Option<Sleep> {
        self.polls = self.polls.wrapping_add(1);
        if !worked && !self.polls.is_multiple_of(POLLS) {
            spin_loop();
            return None;
        }
        let now = Instant::now();
        if worked {
            (self.idle_since, self.worked_since_sleep) = (now, true);
        }
        let idle = now - self.idle_since;
        if idle >= self.spin {
            return Some(Sleep::UntilWoken);
        }
        if now - self.yielded_at < if idle < PATIENCE { COURTESY } else { PATIENCE } {
            return None;
        }
        thread::yield_now();
        self.yielded_at = Instant::now();
        if self.yielded_at - now < DISPLACED {
            return None;
        }
        // Time without a CPU was not spent spinning.
        self.idle_since += self.yielded_at - now;
        let rest = self.backoff.displaced(now, self.yielded_at)?;
        // Otherwise an idle pool on a busy machine would go from rest to rest for ever.
        Some(if self.worked_since_sleep { Sleep::AtMost(rest) } else { Sleep::UntilWoken })
    }

    pub fn sleep(&mut self, sleep: Sleep) {
        match sleep {
            Sleep::UntilWoken => thread::park(),
            Sleep::AtMost(rest) => thread::park_timeout(rest),
        }
        let now = Instant::now();
        (self.idle_since, self.yielded_at, self.backoff.calm_since) = (now, now, now);
        self.worked_since_sleep = false;
    }
}

/// Rests that double for as long as a helper keeps losing its CPU.
struct Backoff {
    calm_since: Instant,
    next_rest: Option<Duration>,
}

impl Backoff {
    fn new(now: Instant) -> Self {
        Self { calm_since: now, next_rest: None }
    }

    /// How long to rest after being displaced between two moments. Once is only noise.
    fn displaced(&mut self, from: Instant, to: Instant) -> Option<Duration> {
        let rest = self.next_rest.filter(|_| from - self.calm_since < CALM);
        self.next_rest = Some(rest.map_or(SHORTEST_REST, |rest| (rest * 2).min(LONGEST_REST)));
        self.calm_since = to;
        rest
    }
}

/// A caller's waiting for the tickets that helpers hold.
#[derive(Default)]
pub(super) struct CallerPace {
    polls: u32,
    waiting_since: Option<Instant>,
}

impl CallerPace {
    /// Passes a moment after a look for work.
    pub fn step(&mut self, worked: bool) {
        if worked {
            *self = Self::default();
        }
        self.polls = self.polls.wrapping_add(1);
        if !self.polls.is_multiple_of(POLLS) {
            return spin_loop();
        }
        let now = Instant::now();
        let waited = now - *self.waiting_since.get_or_insert(now);
        if waited >= LONG_WAIT {
            thread::sleep(NAP);
        } else if waited >= PATIENCE {
            thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rests_double_under_contention_and_end_with_it() {
        let mut now = Instant::now();
        let mut backoff = Backoff::new(now);
        let mut displace_after = |calm: Duration| {
            let from = now + calm;
            now = from + Duration::from_millis(3);
            backoff.displaced(from, now).map_or(0, |rest| rest.as_millis())
        };
        assert_eq!([COURTESY; 9].map(&mut displace_after), [0, 1, 2, 4, 8, 16, 32, 64, 64]);
        assert_eq!([CALM, CALM, COURTESY].map(&mut displace_after), [0, 0, 1]);
    }
}
