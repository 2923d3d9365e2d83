//! The thread pool, through its public interface.

mod budget;
mod faults;
#[cfg(target_os = "linux")]
mod idle;
mod jobs;

use std::sync::Barrier;

use quernel::{Pool, PoolOptions, work::Units};

/// A cost for which every thread is engaged, even on a contended machine.
const HUGE: u64 = u64::MAX;

fn options(threads: usize) -> PoolOptions {
    PoolOptions::default().threads(threads).oversubscribe(true)
}

fn pool(threads: usize) -> Pool {
    Pool::new(&options(threads))
}

/// Runs `work` once on every thread of the pool, with the worker's number, and collects the results.
fn on_every_thread<T: Send>(pool: &Pool, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let all_here = Barrier::new(pool.threads());
    let mut workers: Vec<_> = (0..pool.threads()).map(|worker| (worker, None)).collect();
    pool.run(HUGE, &mut workers, Units(pool.threads()), |(worker, result), _, ()| {
        all_here.wait();
        *result = Some(work(*worker));
    });
    workers.into_iter().map(|(_, result)| result.unwrap()).collect()
}

/// Checks that the pool does an ordinary job right.
fn assert_works(pool: &Pool) {
    let mut sums = vec![0; pool.threads()];
    pool.run(HUGE, &mut sums, Units(1000), |sum, units, ()| *sum += units.sum::<usize>());
    assert_eq!(sums.iter().sum::<usize>(), 999 * 500);
}
