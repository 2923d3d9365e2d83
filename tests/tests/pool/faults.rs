//! Panics, rival callers and nested jobs.

use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use quernel::work::{Grid, Units};

use crate::{HUGE, assert_works, on_every_thread, pool};

#[test]
fn a_panic_on_any_thread_reaches_the_caller_and_spares_the_pool() {
    let pool = pool(3);
    for culprits in [0..1, 1..2, 2..3, 0..3] {
        let job = || on_every_thread(&pool, |worker| culprits.contains(&worker).then(|| panic_any(worker)));
        let payload = catch_unwind(AssertUnwindSafe(job)).unwrap_err();
        assert!(culprits.contains(payload.downcast_ref::<usize>().unwrap()));
        assert_eq!(on_every_thread(&pool, |worker| worker), [0, 1, 2]);
    }
}

#[test]
fn a_panic_in_the_first_phase_cancels_the_second() {
    let pool = pool(3);
    for units in [1, 40] {
        let reached = AtomicBool::new(false);
        let prepare = |_: &mut (), units: std::ops::Range<usize>, ()| assert!(!units.contains(&0));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            pool.fused(HUGE, &mut [(); 3], Units(units), prepare, Units(40), |_, (), _, ()| {
                reached.store(true, Relaxed);
            });
        }));
        assert!(outcome.is_err() && !reached.into_inner());
        assert_eq!(on_every_thread(&pool, |worker| worker), [0, 1, 2]);
    }
}

#[test]
fn callers_share_a_pool() {
    let pool = pool(3);
    let callers = [pool.clone(), pool.clone(), pool]
        .map(|pool| thread::spawn(move || (0..300).for_each(|_| assert_works(&pool))));
    for caller in callers {
        caller.join().unwrap();
    }
}

#[test]
fn a_job_starts_a_job_on_every_thread() {
    let pool = pool(3);
    on_every_thread(&pool, |_| assert_works(&pool));
}

#[test]
#[should_panic(expected = "one scratch value for each thread")]
fn too_little_scratch_is_refused() {
    pool(3).run(0, &mut [(); 2], Units(1), |_, _, ()| {});
}

#[test]
#[should_panic(expected = "must have no gaps")]
fn a_first_phase_cannot_expose_the_output_of_the_second() {
    let mut values = [0u8; 16];
    let (left, right) = Grid::new(&mut values, 4, 4).split_at_column(2);
    pool(2).fused(HUGE, &mut [(); 2], left.by_rows(1), |_, _, _| {}, right.by_rows(1), |_, _, _, _| {});
}
