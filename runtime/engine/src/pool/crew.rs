//! The protocol between a caller and its helpers: who leads, and the job slot.
#![allow(unsafe_code)]

#[cfg(not(loom))]
use core as platform;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;
#[cfg(loom)]
use loom as platform;
use platform::cell::Cell;
use platform::sync::atomic::AtomicBool;
use quernel_core::work::{Claim, Cursor, Progress};

use super::pace::CallerPace;
#[cfg(feature = "std")]
use super::parking::Parking;

/// Does the work of a claim on behalf of the numbered worker.
type Task<'a> = dyn Fn(usize, Claim) + Sync + 'a;

pub(super) struct Crew {
    board: CachePadded<Board>,
    /// Whether some caller leads the crew. On a line of its own, which helpers never touch.
    led: CachePadded<AtomicBool>,
    dismissed: AtomicBool,
    #[cfg(feature = "std")]
    pub parking: Parking,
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

/// The right to publish a job, which one caller has at a time.
pub(super) struct Lead<'a>(&'a Crew);

/// Turns unwinding into an abort. A leader that unwound would free a task that helpers are still in, and a
/// helper that did would leave its tickets unfinished for ever.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        // A panic during unwinding aborts, with or without std.
        panic!("a thread unwound while it shared a job");
    }
}

impl Crew {
    /// A crew in which the first `own` helpers are threads that may sleep.
    pub fn new(#[cfg_attr(not(feature = "std"), expect(unused_variables))] own: usize) -> Self {
        Self {
            board: CachePadded::default(),
            led: CachePadded::default(),
            dismissed: AtomicBool::new(false),
            #[cfg(feature = "std")]
            parking: Parking::new(own),
        }
    }

    /// `None` while another job is running.
    #[inline]
    pub fn lead(&self) -> Option<Lead<'_>> {
        self.led.compare_exchange(false, true, Acquire, Relaxed).is_ok().then(|| Lead(self))
    }

    /// Tells the helpers that no more jobs will come.
    pub fn dismiss(&self) {
        self.dismissed.store(true, Relaxed);
    }

    pub fn is_dismissed(&self) -> bool {
        self.dismissed.load(Relaxed)
    }

    /// What a helper looks at before it sleeps: the tickets, and whether their job is a long one.
    #[cfg(feature = "std")]
    pub fn notice(&self) -> (&Cursor, &AtomicBool) {
        (&self.board.cursor, &self.board.long)
    }

    #[inline]
    fn wake(&self, #[cfg_attr(not(feature = "std"), expect(unused_variables))] waker: usize) {
        #[cfg(feature = "std")]
        self.parking.wake(self.notice(), waker);
    }

    /// Works until no ticket is left to claim, and says whether there were any.
    pub fn drain(&self, worker: usize) -> bool {
        let Board { cursor, task, .. } = &*self.board;
        let (guard, mut held) = (AbortOnUnwind, 0);
        while let Some(claim) = cursor.claim(worker) {
            held += claim.tickets.len();
            let task = task.get().expect("a task is set before its tickets are published");
            // SAFETY: `Lead::run` keeps the task alive until every ticket is finished, and these are not.
            unsafe { (*task)(worker, claim) };
        }
        if cursor.finish(held) == Progress::Opened {
            self.wake(worker);
        }
        core::mem::forget(guard);
        held > 0
    }
}

impl Lead<'_> {
    /// Publishes a job, takes part as worker 0, and returns when it is done. If `task` unwinds, it aborts.
    pub fn run(self, tickets: [usize; 2], threads: usize, long: bool, task: &Task<'_>) {
        let Board { cursor, task: slot, long: is_long } = &*self.0.board;
        // SAFETY: only the lifetime changes. The pointer is followed only by holders of this job's
        // tickets, and this function does not return before they are all finished. Once they are
        // published, `guard` rules out unwinding.
        slot.set(Some(unsafe { core::mem::transmute::<*const Task<'_>, *const Task<'static>>(task) }));
        is_long.store(long, Relaxed);
        cursor.start(tickets, threads);
        let guard = AbortOnUnwind;
        self.0.wake(0);
        let mut pace = CallerPace::default();
        loop {
            let worked = self.0.drain(0);
            if cursor.is_done() {
                return core::mem::forget(guard);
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
