//! The protocol between a caller and the pool's threads: the job slot, sleeping and waking.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use crossbeam_utils::CachePadded;
#[cfg(loom)]
use loom as platform;
pub(super) use platform::thread;
use platform::{
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicU8, fence},
};
use quernel_core::work::{Claim, Cursor, Progress};
#[cfg(not(loom))]
use std as platform;

use super::pace::{CallerCpu, CallerPace, HelperPace, Sleep};

/// Does the work of a claim on behalf of the numbered worker.
type Task<'a> = dyn Fn(usize, Claim) + Sync + 'a;

const AWAKE: u8 = 0;
/// Asleep for want of work: any job that wants the thread wakes it.
const PARKED: u8 = 1;
/// Asleep for a while because its CPU is contended: only a long job wakes it.
const RESTING: u8 = 2;

pub(super) struct Crew {
    board: CachePadded<Board>,
    /// Whether some caller leads the crew. On a line of its own, which helpers never touch.
    led: CachePadded<AtomicBool>,
    caller_cpu: CachePadded<CallerCpu>,
    dismissed: AtomicBool,
    /// One for each of workers 1 and up. Written only around sleeps, so they may share lines.
    seats: Box<[Seat]>,
}

/// All that passes between threads in a dispatch, in a single cache line.
#[derive(Default)]
struct Board {
    cursor: Cursor,
    task: Cell<Option<*const Task<'static>>>,
    long: AtomicBool,
}

// SAFETY: `task` is written only by the one leader while no ticket is out, and read only by holders
// of tickets; the cursor orders the two. What it points to is `Sync`.
unsafe impl Sync for Board {}
// SAFETY: the board does not own what `task` points to, and that is `Sync`.
unsafe impl Send for Board {}

#[derive(Default)]
struct Seat {
    state: AtomicU8,
    thread: OnceLock<thread::Thread>,
}

/// The right to publish a job, which one caller has at a time.
pub(super) struct Lead<'a>(&'a Crew);

impl Crew {
    pub fn new(threads: usize) -> Self {
        Self {
            board: CachePadded::default(),
            led: CachePadded::default(),
            caller_cpu: CachePadded::new(CallerCpu::here()),
            dismissed: AtomicBool::new(false),
            seats: (1..threads).map(|_| Seat::default()).collect(),
        }
    }

    /// `None` while another job is running.
    #[inline]
    pub fn lead(&self) -> Option<Lead<'_>> {
        self.led.compare_exchange(false, true, Acquire, Relaxed).is_ok().then(|| Lead(self))
    }

    /// Makes `serve` return once its thread is next unparked.
    pub fn dismiss(&self) {
        self.dismissed.store(true, Relaxed);
    }

    /// The life of a helper thread. Each has its own `worker` number, from 1.
    pub fn serve(&self, worker: usize, spin: Duration) {
        let seat = &self.seats[worker - 1];
        seat.thread.get_or_init(thread::current);
        self.caller_cpu.avoid();
        let mut pace = HelperPace::new(spin);
        while !self.dismissed.load(Relaxed) {
            let Some(sleep) = pace.step(self.drain(worker)) else { continue };
            let state = if sleep == Sleep::UntilWoken { PARKED } else { RESTING };
            seat.state.store(state, Release);
            // Pairs with the fence in `wake`: either it sees the state, or this thread sees the work.
            fence(SeqCst);
            if !(self.board.cursor.has_work(worker) && self.is_wanted(state)) {
                pace.sleep(sleep);
                self.caller_cpu.avoid();
            }
            seat.state.store(AWAKE, Relaxed);
        }
    }

    /// Works until no ticket is left to claim, and says whether there were any.
    fn drain(&self, worker: usize) -> bool {
        let Board { cursor, task, .. } = &*self.board;
        let mut held = 0;
        while let Some(claim) = cursor.claim(worker) {
            held += claim.tickets.len();
            let task = task.get().expect("a task is set before its tickets are published");
            // SAFETY: `Lead::run` keeps the task alive until every ticket is finished, and these are not.
            unsafe { (*task)(worker, claim) };
        }
        if cursor.finish(held) == Progress::Opened {
            self.wake(worker);
        }
        held > 0
    }

    /// Wakes the sleepers among the workers that newly opened tickets are meant for.
    fn wake(&self, waker: usize) {
        fence(SeqCst);
        for seat in self.seats.iter().take(self.board.cursor.threads().saturating_sub(1)) {
            let state = seat.state.load(Relaxed);
            if state != AWAKE && waker == 0 {
                self.caller_cpu.update();
            }
            // Marking it awake spares the jobs that follow from waking it again while it gets up.
            if self.is_wanted(state)
                && seat.state.swap(AWAKE, Acquire) != AWAKE
                && let Some(thread) = seat.thread.get()
            {
                thread.unpark();
            }
        }
    }

    fn is_wanted(&self, state: u8) -> bool {
        state == PARKED || (state == RESTING && self.board.long.load(Relaxed))
    }
}

impl Lead<'_> {
    /// Publishes a job, takes part as worker 0, and returns when it is done. `task` must not unwind.
    pub fn run(self, tickets: [usize; 2], threads: usize, long: bool, task: &Task<'_>) {
        let Board { cursor, task: slot, long: is_long } = &*self.0.board;
        // SAFETY: only the lifetime changes. The pointer is followed only by holders of this job's
        // tickets, and this function neither returns nor unwinds before they are all finished.
        slot.set(Some(unsafe { std::mem::transmute::<*const Task<'_>, *const Task<'static>>(task) }));
        is_long.store(long, Relaxed);
        cursor.start(tickets, threads);
        self.0.wake(0);
        let mut pace = CallerPace::default();
        loop {
            let worked = self.0.drain(0);
            if cursor.is_done() {
                return;
            }
            pace.step(worked);
        }
    }
}

impl Drop for Lead<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.led.store(false, Release);
    }
}
