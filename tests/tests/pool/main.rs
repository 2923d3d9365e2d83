//! The thread pool, through its public interface.

mod jobs;

use quernel::{Pool, PoolOptions};

/// A cost for which every thread is engaged, even on a contended machine.
const HUGE: u64 = u64::MAX;

fn options(threads: usize) -> PoolOptions {
    PoolOptions::default().threads(threads).oversubscribe(true)
}

fn pool(threads: usize) -> Pool {
    Pool::new(&options(threads))
}
