//! The schedulers that lost: threads spawned for each call, and a pool that parks on a condition variable.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use quernel::work::Phase;

type Task<'a> = dyn Fn(usize) + Sync + 'a;

/// How a phase's tickets are divided.
#[derive(Clone, Copy)]
pub enum Chunks {
    /// One equal share for each thread.
    Equal,
    /// So many at a time, off a shared counter.
    Stolen(usize),
    /// `remaining / (2 x threads)` at a time, and at least so many.
    Guided(usize),
}

/// A way to call a task once on each of several threads, the caller being the first, and to wait for all.
pub enum Rival {
    Spawning(usize),
    Parked(Arc<Shared>, Vec<thread::JoinHandle<()>>),
}

#[derive(Default)]
pub struct Shared {
    state: Mutex<State>,
    started: Condvar,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    round: u64,
    /// `None` in a new round tells the threads to leave.
    task: Option<&'static Task<'static>>,
    running: usize,
}

impl Shared {
    fn serve(&self, worker: usize) {
        for round in 1.. {
            let state =
                self.started.wait_while(self.state.lock().unwrap(), |state| state.round < round).unwrap();
            let Some(task) = state.task else { return };
            drop(state);
            task(worker);
            let mut state = self.state.lock().unwrap();
            state.running -= 1;
            if state.running == 0 {
                self.finished.notify_one();
            }
        }
    }

    fn start(&self, task: Option<&'static Task<'static>>, running: usize) {
        let mut state = self.state.lock().unwrap();
        *state = State { round: state.round + 1, task, running };
        drop(state);
        self.started.notify_all();
    }
}

impl Rival {
    pub fn parked(threads: usize) -> Self {
        let shared = Arc::new(Shared::default());
        let spawn = |worker| {
            let shared = Arc::clone(&shared);
            thread::spawn(move || shared.serve(worker))
        };
        let helpers = (1..threads).map(spawn).collect();
        Self::Parked(shared, helpers)
    }

    pub fn run<P: Phase>(
        &mut self,
        chunks: Chunks,
        phase: P,
        work: impl Fn(Range<usize>, P::Piece<'_>) + Sync,
    ) {
        let threads = match self {
            Self::Spawning(threads) => *threads,
            Self::Parked(_, helpers) => helpers.len() + 1,
        };
        let (tickets, next) = (phase.tickets(), AtomicUsize::new(0));
        // SAFETY: equal shares are disjoint, and so are the ranges that the counter steps over.
        let visit = |tickets| unsafe { phase.visit(tickets, &work) };
        let steal = |grain: &dyn Fn(usize) -> usize| {
            let end = |at: usize| tickets.min(at + grain(tickets - at));
            while let Ok(at) = next.fetch_update(Relaxed, Relaxed, |at| (at < tickets).then(|| end(at))) {
                visit(at..end(at));
            }
        };
        self.broadcast(&|worker| match chunks {
            Chunks::Equal => visit(tickets * worker / threads..tickets * (worker + 1) / threads),
            Chunks::Stolen(grain) => steal(&|_| grain),
            Chunks::Guided(least) => steal(&|left| least.max(left / (2 * threads))),
        });
    }

    fn broadcast(&mut self, task: &Task<'_>) {
        match self {
            Self::Spawning(threads) => thread::scope(|scope| {
                (1..*threads).for_each(|worker| _ = scope.spawn(move || task(worker)));
                task(0);
            }),
            Self::Parked(shared, helpers) => {
                // SAFETY: every helper is done with the task before this returns, and `main` makes a
                // panic end the process.
                let lent = unsafe { std::mem::transmute::<&Task<'_>, &'static Task<'static>>(task) };
                shared.start(Some(lent), helpers.len());
                task(0);
                let state = shared.state.lock().unwrap();
                shared.finished.wait_while(state, |state| state.running > 0).unwrap().task = None;
            }
        }
    }
}

impl Drop for Rival {
    fn drop(&mut self) {
        if let Self::Parked(shared, helpers) = self {
            shared.start(None, 0);
            helpers.drain(..).for_each(|helper| helper.join().unwrap());
        }
    }
}
