//! How threads wait: when to spin, to yield and to sleep. Nothing here bears on correctness.

use std::hint::spin_loop;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crate::os::cpu;

/// Polls between two looks at the clock, which costs about as much as one.
const POLLS: u32 = 16;
/// How long a waiting thread spins before it offers its CPU to others. Longer than the usual gap
/// between jobs, since a busy neighbour keeps a CPU for a whole time slice once it has it.
const PATIENCE: Duration = Duration::from_micros(40);
/// How often a busy helper offers its CPU between jobs. Being preempted there delays nobody.
const COURTESY: Duration = Duration::from_micros(500);
/// To lose the CPU for this long means that another thread is competing for it.
const DISPLACED: Duration = Duration::from_micros(300);
/// The shortest time over which contention is judged.
const WINDOW: Duration = Duration::from_millis(5);
const SHORTEST_REST: Duration = Duration::from_millis(1);
const LONGEST_REST: Duration = Duration::from_millis(64);
/// A caller that has waited this long naps, which lets a preempted helper move to its CPU.
const LONG_WAIT: Duration = Duration::from_millis(2);
const NAP: Duration = Duration::from_micros(50);
/// WebAssembly without WASI has no clock, and under node 20 its `thread::sleep` may never return. A caller spins.
const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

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
        (self.idle_since, self.yielded_at, self.worked_since_sleep) = (now, now, false);
        self.backoff = Backoff { next_rest: self.backoff.next_rest, ..Backoff::new(now) };
    }
}

/// Rests that double for as long as a helper loses over a third of its time to other threads.
/// An equal competitor takes half; a background task takes less, and is no reason to give up a CPU.
struct Backoff {
    since: Instant,
    lost: Duration,
    next_rest: Duration,
}

impl Backoff {
    fn new(now: Instant) -> Self {
        Self { since: now, lost: Duration::ZERO, next_rest: SHORTEST_REST }
    }

    /// How long to rest after being without a CPU between two moments.
    fn displaced(&mut self, from: Instant, to: Instant) -> Option<Duration> {
        self.lost += to - from;
        if to - self.since < WINDOW {
            return None;
        }
        let rest = (self.lost * 3 > to - self.since).then_some(self.next_rest);
        *self = Self::new(to);
        self.next_rest = (rest? * 2).min(LONGEST_REST);
        rest
    }
}

/// The CPU on which a caller was last seen.
///
/// A kernel may wake a helper on its caller's CPU. There it can only take turns with the caller, so it
/// would rest, and never be runnable for long enough that the kernel moves it.
pub(super) struct CallerCpu(AtomicUsize);

impl CallerCpu {
    const UNKNOWN: usize = usize::MAX;

    pub fn here() -> Self {
        Self(AtomicUsize::new(cpu::current().unwrap_or(Self::UNKNOWN)))
    }

    pub fn update(&self) {
        self.0.store(cpu::current().unwrap_or(Self::UNKNOWN), Relaxed);
    }

    /// Moves the calling helper elsewhere, if it is on that CPU.
    pub fn avoid(&self) {
        if let Some(shared) = cpu::current().filter(|&cpu| cpu == self.0.load(Relaxed)) {
            cpu::leave(shared);
        }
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
        if !HAS_CLOCK || !self.polls.is_multiple_of(POLLS) {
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
        let mut lose_3_ms_after = |ran: u64| {
            let from = now + Duration::from_millis(ran);
            now = from + Duration::from_millis(3);
            backoff.displaced(from, now).map_or(0, |rest| rest.as_millis())
        };
        assert_eq!([3; 8].map(&mut lose_3_ms_after), [1, 2, 4, 8, 16, 32, 64, 64]);
        assert_eq!([20, 20, 1, 1].map(&mut lose_3_ms_after), [0, 0, 0, 1]);
    }
}
