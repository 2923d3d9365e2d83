//! The spin-then-park thread pool. `docs/threads.md` explains the design.

#[cfg(target_has_atomic = "ptr")]
mod crew;
mod job;
#[cfg(target_has_atomic = "ptr")]
mod lent;
#[cfg(all(test, loom))]
mod model;
#[cfg(feature = "std")]
mod options;
#[cfg(target_has_atomic = "ptr")]
#[cfg_attr(loom, path = "pace_loom.rs")]
#[cfg_attr(not(feature = "std"), path = "pace_spin.rs")]
mod pace;
#[cfg(feature = "std")]
mod parking;
#[cfg(target_has_atomic = "ptr")]
mod share;
#[cfg(all(test, feature = "std", not(loom)))]
mod tests;

use core::fmt;
use core::ops::Range;

#[cfg(feature = "std")]
use quernel_base::prelude::*;
use quernel_core::work::{Phase, Units};

#[cfg(target_has_atomic = "ptr")]
use self::crew::Crew;
use self::job::Job;
#[cfg(target_has_atomic = "ptr")]
pub use self::lent::Helper;
#[cfg(feature = "std")]
pub use self::options::{PoolOptions, ThreadChoice};
#[cfg(feature = "std")]
use self::parking::thread;
use crate::sync::{Arc, MaybeSync};

/// Threads that share the units of a job, with the caller as worker 0.
///
/// Clones share the threads, and dropping the last one joins them.
///
/// ```
/// # use quernel_engine as quernel;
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
    threads: usize,
    #[cfg(target_has_atomic = "ptr")]
    crew: Arc<Crew>,
    #[cfg(target_has_atomic = "ptr")]
    work_per_thread: u64,
    #[cfg(feature = "std")]
    own_threads: Vec<thread::JoinHandle<()>>,
    #[cfg(feature = "std")]
    choice: ThreadChoice,
}

/// By default a job gets one thread for each so many bytes of its cost.
#[cfg(target_has_atomic = "ptr")]
const WORK_PER_THREAD: u64 = 64 << 10;

/// From this much work for each thread, about half a millisecond, a job is worth a contended CPU.
#[cfg(target_has_atomic = "ptr")]
const LONG_JOB: u64 = 16 << 20;

#[cfg(feature = "std")]
impl Pool {
    /// Starts the threads. If the system refuses some, the pool makes do with fewer.
    pub fn new(options: &PoolOptions) -> Self {
        Self::spawn(options, |worker| thread::Builder::new().name(format!("quernel-{worker}")))
    }

    fn spawn(options: &PoolOptions, builder: impl Fn(usize) -> thread::Builder) -> Self {
        let choice = options.choose_threads();
        let crew = Arc::new(Crew::new(choice.threads() - 1));
        let own_threads: Vec<_> = (1..choice.threads())
            .map_while(|worker| {
                let (crew, spin) = (Arc::clone(&crew), options.spin);
                let serve = move || {
                    let help = || (!crew.is_dismissed()).then(|| crew.drain(worker));
                    crew.parking.serve(crew.notice(), worker, spin, help);
                };
                builder(worker).spawn(serve).ok()
            })
            .collect();
        let (threads, work_per_thread) = (own_threads.len() + 1, options.work_per_thread);
        Self(Arc::new(Inner { threads, crew, work_per_thread, own_threads, choice: choice.started(threads) }))
    }

    /// The number of threads, and the reason for it.
    pub fn thread_choice(&self) -> &ThreadChoice {
        &self.0.choice
    }
}

impl Pool {
    /// A pool that starts no thread, with a [`Helper`] for each of so many that the host will lend it.
    ///
    /// ```
    /// let (pool, helpers) = quernel_engine::Pool::lent(3);
    /// for mut helper in helpers {
    ///     std::thread::spawn(move || {
    ///         while !helper.is_dismissed() {
    ///             if !helper.help() {
    ///                 std::thread::yield_now();
    ///             }
    ///         }
    ///     });
    /// }
    /// assert_eq!(pool.threads(), 4);
    /// ```
    #[cfg(target_has_atomic = "ptr")]
    pub fn lent(helpers: usize) -> (Self, alloc::vec::Vec<Helper>) {
        let pool = Self::without_own_threads(helpers + 1);
        let helpers = (1..=helpers).map(|worker| Helper::new(Arc::clone(&pool.0.crew), worker)).collect();
        (pool, helpers)
    }

    pub(crate) fn without_own_threads(threads: usize) -> Self {
        Self(Arc::new(Inner {
            threads,
            #[cfg(target_has_atomic = "ptr")]
            crew: Arc::new(Crew::new(0)),
            #[cfg(target_has_atomic = "ptr")]
            work_per_thread: WORK_PER_THREAD,
            #[cfg(feature = "std")]
            own_threads: Vec::new(),
            #[cfg(feature = "std")]
            choice: ThreadChoice::lent(threads),
        }))
    }

    /// The number of threads, counting the caller: how many scratch values a job needs.
    #[inline]
    pub fn threads(&self) -> usize {
        self.0.threads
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
    /// units not yet begun are skipped and the panic continues here; the pool stays usable. Without std,
    /// a panic in a job that threads share aborts.
    #[track_caller]
    pub fn run<S: Send, P: Phase>(
        &self,
        cost: u64,
        workers: &mut [S],
        phase: P,
        work: impl Fn(&mut S, Range<usize>, P::Piece<'_>) + MaybeSync,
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
        prepare: impl Fn(&mut S, Range<usize>, A::Piece<'_>) + MaybeSync,
        second: B,
        work: impl Fn(&mut S, A::Whole<'_>, Range<usize>, B::Piece<'_>) + MaybeSync,
    ) {
        assert!(workers.len() >= self.threads(), "a job needs one scratch value for each thread of the pool");
        let job = Job { first, prepare, second, work };
        #[cfg(target_has_atomic = "ptr")]
        if let threads @ 2.. = self.engaged(cost, job.widest_phase())
            && let Some(lead) = self.0.crew.lead()
        {
            return job.share(lead, workers, threads, cost >= LONG_JOB * threads as u64);
        }
        #[cfg(not(target_has_atomic = "ptr"))]
        let _ = cost;
        job.run_alone(&mut workers[0]);
    }

    /// The thread budget of a job.
    #[cfg(target_has_atomic = "ptr")]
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

#[cfg(target_has_atomic = "ptr")]
impl Drop for Inner {
    fn drop(&mut self) {
        self.crew.dismiss();
        #[cfg(feature = "std")]
        for helper in self.own_threads.drain(..) {
            if self.crew.parking.is_inherited() {
                core::mem::forget(helper);
                continue;
            }
            helper.thread().unpark();
            // The panics of jobs were caught and given to their callers, so there is nothing to report.
            let _ = helper.join();
        }
    }
}
