//! The spin-then-park thread pool. `docs/scheduler.md` explains the design.

mod crew;
mod job;
#[cfg(all(test, loom))]
mod model;
mod options;
#[cfg_attr(loom, path = "pace_loom.rs")]
mod pace;
#[cfg(all(test, not(loom)))]
mod tests;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use options::{PoolOptions, PoolOptionsError, ThreadChoice};
pub use quernel_core::work;
use quernel_core::work::{Phase, Units};

use crew::{Crew, thread};
use job::Job;

/// Threads that share the units of a job, with the caller as worker 0.
///
/// Clones share the threads, and dropping the last one joins them.
///
/// ```
/// use quernel::{Pool, PoolOptions, work::Grid};
///
/// let pool = Pool::new(&PoolOptions::from_env()?);
/// let mut table = vec![0; 1000 * 64];
/// let rows = Grid::new(&mut table, 1000, 64).by_rows(1);
/// pool.run(256_000, &mut vec![(); pool.threads()], rows, |_, units, mut piece| {
///     for (number, row) in units.zip(piece.rows_mut()) {
///         row.fill(number);
///     }
/// });
/// assert_eq!(table[999 * 64], 999);
/// # Ok::<(), quernel::PoolOptionsError>(())
/// ```
#[derive(Clone)]
pub struct Pool(Arc<Inner>);

struct Inner {
    crew: Arc<Crew>,
    helpers: Vec<thread::JoinHandle<()>>,
    choice: ThreadChoice,
    work_per_thread: u64,
}

/// From this much work for each thread, about half a millisecond, a job is worth a contended CPU.
const LONG_JOB: u64 = 16 << 20;

impl Pool {
    /// Starts the threads. If the system refuses some, the pool makes do with fewer.
    pub fn new(options: &PoolOptions) -> Self {
        Self::spawn(options, |worker| thread::Builder::new().name(format!("quernel-{worker}")))
    }

    fn spawn(options: &PoolOptions, builder: impl Fn(usize) -> thread::Builder) -> Self {
        let choice = options.choose_threads();
        let crew = Arc::new(Crew::new(choice.threads()));
        let helpers: Vec<_> = (1..choice.threads())
            .map_while(|worker| {
                let (crew, spin) = (Arc::clone(&crew), options.spin);
                builder(worker).spawn(move || crew.serve(worker, spin)).ok()
            })
            .collect();
        let choice = choice.started(helpers.len() + 1);
        Self(Arc::new(Inner { crew, helpers, choice, work_per_thread: options.work_per_thread }))
    }

    /// The number of threads, counting the caller: how many scratch values a job needs.
    #[inline]
    pub fn threads(&self) -> usize {
        self.0.choice.threads()
    }

    /// The number of threads, and the reason for it.
    pub fn thread_choice(&self) -> &ThreadChoice {
        &self.0.choice
    }

    /// Calls `work` on every unit of `phase`, some consecutive ones at a time, and waits for all.
    ///
    /// `cost` is the size of the job in bytes read, or what takes as long; it decides how many threads
    /// take part. Each passes its own element of `workers` to `work`. Elements that are themselves
    /// written often should fill a cache line.
    ///
    /// While the pool is busy, as when a job starts a job, the caller does all of the work.
    ///
    /// # Panics
    /// If `workers` is shorter than [`threads`](Self::threads). If `work` panics on any thread, the
    /// units not yet begun are skipped and the panic continues here; the pool stays usable.
    #[track_caller]
    pub fn run<S: Send, P: Phase>(
        &self,
        cost: u64,
        workers: &mut [S],
        phase: P,
        work: impl Fn(&mut S, Range<usize>, P::Piece<'_>) + Sync,
    ) {
        self.fused(
            cost,
            workers,
            Units(0),
            |_, _, ()| {},
            phase,
            |scratch, (), units, piece| {
                work(scratch, units, piece);
            },
        );
    }

    /// Like [`run`](Self::run), with two phases in one dispatch: `work` starts once `prepare` has
    /// covered all of `first`, and can read what it wrote.
    ///
    /// # Panics
    /// As `run` does, and if an output of `first` has gaps between its rows.
    #[track_caller]
    pub fn fused<S: Send, A: Phase, B: Phase>(
        &self,
        cost: u64,
        workers: &mut [S],
        first: A,
        prepare: impl Fn(&mut S, Range<usize>, A::Piece<'_>) + Sync,
        second: B,
        work: impl Fn(&mut S, A::Whole<'_>, Range<usize>, B::Piece<'_>) + Sync,
    ) {
        assert!(workers.len() >= self.threads(), "a job needs one scratch value for each thread of the pool");
        let job = Job { first, prepare, second, work };
        let threads = self.engaged(cost, job.widest_phase());
        if threads > 1
            && let Some(lead) = self.0.crew.lead()
        {
            job.share(lead, workers, threads, cost >= LONG_JOB * threads as u64);
        } else {
            job.run_alone(&mut workers[0]);
        }
    }

    /// The thread budget of a job.
    #[inline]
    fn engaged(&self, cost: u64, tickets: usize) -> usize {
        let affordable = cost.checked_div(self.0.work_per_thread).unwrap_or(u64::MAX);
        affordable.min(self.threads().min(tickets) as u64) as usize
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").field("threads", &self.threads()).finish_non_exhaustive()
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.crew.dismiss();
        for helper in self.helpers.drain(..) {
            helper.thread().unpark();
            // The panics of jobs were caught and given to their callers, so there is nothing to report.
            let _ = helper.join();
        }
    }
}
