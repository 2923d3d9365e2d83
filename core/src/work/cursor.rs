//! The work cursor and the barrier between two phases.

use core::ops::Range;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

#[cfg(loom)]
use loom::sync::atomic::AtomicUsize;
#[cfg(not(loom))]
use portable_atomic::AtomicUsize;

/// A thread this many times slower than the others still finishes its grain before they run dry.
const SLOWEST: usize = 4;

/// Hands out the tickets of one job after another, each ticket to exactly one thread.
///
/// A job has two phases, either of which may be empty. No ticket of the second is handed out until
/// all of the first are finished, and its holder sees everything that their holders wrote.
///
/// Completion counts tickets, not threads, so a thread that holds none delays nobody. In return a
/// thread must [`claim`](Self::claim) first and only then look at the job, which cannot end before
/// that claim is [`finish`](Self::finish)ed.
#[derive(Debug, Default)]
pub struct Cursor {
    /// Tickets of the current phase that nobody holds. A claim depends on this word alone, so one
    /// that was prepared for an earlier job is just as valid for this one; and it counts down, so
    /// it cannot wrap however long the cursor lives.
    unclaimed: AtomicUsize,
    /// Tickets of both phases that are not finished.
    unfinished: AtomicUsize,
    tickets: [AtomicUsize; 2],
    threads: AtomicUsize,
}

/// Consecutive tickets that belong to one thread.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Claim {
    /// 0 for the first phase, 1 for the second.
    pub phase: usize,
    /// Never empty; numbered from 0 in each phase.
    pub tickets: Range<usize>,
}

/// What finishing some tickets brought about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// Other tickets of the phase are unfinished.
    Pending,
    /// The second phase has just opened: a host whose threads sleep should wake them.
    Opened,
    /// The job is complete.
    Done,
}

impl Cursor {
    /// A cursor with no job. Unlike `default`, this can initialise a `static`.
    #[cfg(not(loom))]
    pub const fn new() -> Self {
        Self {
            unclaimed: AtomicUsize::new(0),
            unfinished: AtomicUsize::new(0),
            tickets: [const { AtomicUsize::new(0) }; 2],
            threads: AtomicUsize::new(0),
        }
    }

    /// Publishes a job with so many tickets in each phase, meant for workers `0..threads`, and at least one.
    /// Whoever claims a ticket sees all that was written before this call.
    ///
    /// One thread at a time may start jobs, and only once the last one [`is_done`](Self::is_done).
    ///
    /// # Panics
    /// If the tickets add up to more than `usize::MAX`.
    #[inline]
    pub fn start(&self, [first, second]: [usize; 2], threads: usize) {
        self.unfinished.store(first.checked_add(second).expect("too many tickets"), Relaxed);
        self.tickets[0].store(first, Relaxed);
        self.tickets[1].store(second, Relaxed);
        self.threads.store(threads.max(1), Relaxed);
        self.unclaimed.store(if first > 0 { first } else { second }, Release);
    }

    /// How many workers the latest job is meant for. A late worker of the job before may join in.
    #[inline]
    pub fn threads(&self) -> usize {
        self.threads.load(Relaxed)
    }

    /// Whether a claim by `worker` is worth trying.
    #[inline]
    pub fn has_work(&self, worker: usize) -> bool {
        self.unclaimed.load(Relaxed) > 0 && worker < self.threads()
    }

    /// Whether every ticket is finished. If so, all that their holders wrote is visible.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.unfinished.load(Acquire) == 0
    }

    /// Takes the next tickets: many while many remain, single ones at the end. `None` means that
    /// there are none for `worker` just now. It should then finish those that it holds.
    #[inline]
    pub fn claim(&self, worker: usize) -> Option<Claim> {
        let mut left = self.unclaimed.load(Relaxed);
        let taken = loop {
            let threads = self.threads();
            if left == 0 || worker >= threads {
                return None;
            }
            let taken = (left / SLOWEST.saturating_mul(threads - 1).max(1)).max(1);
            match self.unclaimed.compare_exchange(left, left - taken, Acquire, Relaxed) {
                Ok(_) => break taken,
                Err(now) => left = now,
            }
        };
        // The tickets just taken pin the job and its phase.
        let phase = usize::from(self.unfinished.load(Relaxed) <= self.tickets[1].load(Relaxed));
        let start = self.tickets[phase].load(Relaxed) - left;
        Some(Claim { phase, tickets: start..start + taken })
    }

    /// Reports so many claimed tickets as finished; several claims may be reported at once.
    /// Unless it holds others, the thread must not touch the job afterwards.
    #[inline]
    pub fn finish(&self, tickets: usize) -> Progress {
        if tickets == 0 {
            return Progress::Pending;
        }
        // Read first: after the subtraction this may describe the next job.
        let second = self.tickets[1].load(Relaxed);
        match self.unfinished.fetch_sub(tickets, AcqRel) - tickets {
            0 => Progress::Done,
            left if left == second => {
                self.unclaimed.store(second, Release);
                Progress::Opened
            }
            _ => Progress::Pending,
        }
    }
}
