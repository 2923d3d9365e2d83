//! The pool's own threads: their life, and how they sleep and are woken.

#[cfg(not(loom))]
use std as platform;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use crossbeam_utils::CachePadded;
#[cfg(loom)]
use loom as platform;
use platform::sync::atomic::{AtomicBool, AtomicU8, fence};
pub(super) use platform::thread;
use quernel_base::prelude::*;
use quernel_core::work::Cursor;

use super::pace::{CallerCpu, HelperPace, Sleep};

const AWAKE: u8 = 0;
/// Asleep for want of work: any job that wants the thread wakes it.
const PARKED: u8 = 1;
/// Asleep for a while because its CPU is contended: only a long job wakes it.
const RESTING: u8 = 2;

/// The tickets, and whether their job is a long one.
type Notice<'a> = (&'a Cursor, &'a AtomicBool);

pub(super) struct Parking {
    caller_cpu: CachePadded<CallerCpu>,
    /// One for each of workers 1 and up. Written only around sleeps, so they may share lines.
    seats: Box<[Seat]>,
    /// The one that has the threads.
    process: u32,
}

#[derive(Default)]
struct Seat {
    state: AtomicU8,
    thread: OnceLock<thread::Thread>,
}

impl Parking {
    pub fn new(helpers: usize) -> Self {
        Self {
            caller_cpu: CachePadded::new(CallerCpu::here()),
            seats: (0..helpers).map(|_| Seat::default()).collect(),
            process: process(),
        }
    }

    /// Whether this is the child of a `fork`, which has none of the threads. Its callers do all the work.
    pub fn is_inherited(&self) -> bool {
        self.process != process()
    }

    /// The life of a helper thread. Each has its own `worker` number, from 1. `help` does the work
    /// that there is and says whether there was any, or gives `None` when no more will come.
    pub fn serve(
        &self,
        (cursor, long): Notice<'_>,
        worker: usize,
        spin: Duration,
        help: impl Fn() -> Option<bool>,
    ) {
        let seat = &self.seats[worker - 1];
        seat.thread.get_or_init(thread::current);
        self.caller_cpu.avoid();
        let mut pace = HelperPace::new(spin);
        while let Some(worked) = help() {
            let Some(sleep) = pace.step(worked) else { continue };
            let state = if sleep == Sleep::UntilWoken { PARKED } else { RESTING };
            seat.state.store(state, Release);
            // Pairs with the fence in `wake`: either it sees the state, or this thread sees the work.
            fence(SeqCst);
            if !(cursor.has_work(worker) && is_wanted(state, long)) {
                pace.sleep(sleep);
                self.caller_cpu.avoid();
            }
            seat.state.store(AWAKE, Relaxed);
        }
    }

    /// Wakes the sleepers among the workers that newly opened tickets are meant for.
    pub fn wake(&self, (cursor, long): Notice<'_>, waker: usize) {
        fence(SeqCst);
        for seat in self.seats.iter().take(cursor.threads().saturating_sub(1)) {
            let state = seat.state.load(Relaxed);
            if state != AWAKE && waker == 0 {
                self.caller_cpu.update();
            }
            // Marking it awake spares the jobs that follow from waking it again while it gets up.
            if is_wanted(state, long)
                && seat.state.swap(AWAKE, Acquire) != AWAKE
                && let Some(thread) = seat.thread.get()
                && !self.is_inherited()
            {
                thread.unpark();
            }
        }
    }
}

fn process() -> u32 {
    if cfg!(unix) { std::process::id() } else { 0 }
}

fn is_wanted(state: u8, long: &AtomicBool) -> bool {
    state == PARKED || (state == RESTING && long.load(Relaxed))
}
