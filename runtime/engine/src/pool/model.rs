//! The real pool under loom, which tries the interleavings and the stale reads. Run `.ci/loom`.
//!
//! The jobs' data is in relaxed atomics, so it is seen only where the protocol orders it.

use std::sync::atomic::Ordering::Relaxed;

use loom::sync::atomic::AtomicUsize;
use quernel_core::work::{Claim, Cursor};

use super::*;

fn check(threads: usize, preemptions: usize, test: impl Fn(&Pool) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(preemptions);
    model.check(move || test(&Pool::new(&PoolOptions::default().threads(threads).oversubscribe(true))));
}

fn add(cells: &[AtomicUsize], amount: usize) {
    cells.iter().for_each(|cell| cell.store(cell.load(Relaxed) + amount, Relaxed));
}

fn sum(cells: &[AtomicUsize]) -> usize {
    cells.iter().map(|cell| cell.load(Relaxed)).sum()
}

/// The caller's input feeds the first phase, that feeds the second, and the caller reads the result.
fn dependent_phases(pool: &Pool, first: usize, value: usize) {
    let [input, prepared, output]: [[AtomicUsize; 2]; 3] = Default::default();
    add(&input[..1], value);
    pool.fused(
        u64::MAX,
        &mut [(); 3],
        Units(first),
        |_, units, ()| add(&prepared[units], sum(&input[..1])),
        Units(2),
        |_, (), units, ()| add(&output[units], sum(&prepared)),
    );
    assert_eq!(sum(&output), 2 * first * value);
}

#[test]
fn two_dependent_phases() {
    check(2, 3, |pool| dependent_phases(pool, 2, 5));
}

#[test]
fn two_dependent_phases_on_three_threads() {
    check(3, 1, |pool| dependent_phases(pool, 2, 5));
}

#[test]
fn a_late_helper_meets_the_next_job() {
    check(2, 2, |pool| {
        dependent_phases(pool, 1, 5);
        dependent_phases(pool, 2, 7);
    });
}

#[test]
fn two_callers() {
    check(2, 1, |pool| {
        let shared = pool.clone();
        let rival = thread::spawn(move || dependent_phases(&shared, 1, 5));
        dependent_phases(pool, 1, 7);
        rival.join().unwrap();
    });
}

/// Each phase needs both threads at once, so a lost wake-up is a deadlock.
#[test]
fn a_parked_helper_wakes_for_each_phase() {
    check(2, 3, |pool| {
        let meetings: [(loom::sync::Mutex<usize>, loom::sync::Condvar); 2] = Default::default();
        let meet = |phase: usize| {
            let (arrived, changed) = &meetings[phase];
            let mut arrived = arrived.lock().unwrap();
            *arrived += 1;
            changed.notify_all();
            while *arrived < 2 {
                arrived = changed.wait(arrived).unwrap();
            }
        };
        pool.fused(u64::MAX, &mut [(); 2], Units(2), |_, _, ()| meet(0), Units(2), |_, (), _, ()| meet(1));
    });
}

/// The pool's fences could hide a weakness from the tests above, and a host's own threads have none.
#[test]
fn the_barrier_needs_no_help_from_the_pool() {
    loom::model(|| {
        let shared = Arc::new((Cursor::default(), <[AtomicUsize; 2]>::default()));
        shared.0.start([2, 1], 2);
        let take_part = move |worker| {
            let (cursor, prepared) = &*shared;
            while let Some(Claim { phase, tickets, .. }) = cursor.claim(worker) {
                match phase {
                    0 => add(&prepared[tickets.clone()], 1),
                    _ => assert_eq!(sum(prepared), 2),
                }
                cursor.finish(tickets.len());
            }
        };
        let other = take_part.clone();
        let helper = thread::spawn(move || other(1));
        take_part(0);
        helper.join().unwrap();
    });
}
