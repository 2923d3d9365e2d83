//! How many threads take part.

use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use quernel::{Pool, PoolOptions, work::Units};

use crate::{HUGE, options, pool};

#[test]
fn a_small_job_is_one_call_on_the_caller() {
    let mut calls = vec![Vec::new(); 4];
    pool(4)
        .run(100_000, &mut calls, Units(500), |calls, units, ()| calls.push((thread::current().id(), units)));
    assert_eq!(calls.concat(), [(thread::current().id(), 0..500)]);
}

#[test]
fn a_200_kb_job_gets_a_second_thread() {
    let both_here = Barrier::new(2);
    let mut took_part = [false; 2];
    pool(2).run(200_000, &mut took_part, Units(2), |took_part, units, ()| {
        assert_eq!(units.len(), 1);
        both_here.wait();
        *took_part = true;
    });
    assert_eq!(took_part, [true; 2]);
}

#[test]
fn workers_beyond_the_budget_stay_out() {
    let mut done = [0; 8];
    Pool::new(&options(8).work_per_thread(1000)).run(3999, &mut done, Units(200), |done, units, ()| {
        thread::sleep(Duration::from_millis(1));
        *done += units.len();
    });
    assert_eq!(done[..3].iter().sum::<usize>(), 200);
}

#[test]
fn threads_do_not_outnumber_cpus() {
    let cpus = thread::available_parallelism().unwrap().get();
    assert!((1..=cpus).contains(&Pool::new(&PoolOptions::default()).threads()));
    let crowded = Pool::new(&PoolOptions::default().threads(cpus + 62));
    assert_eq!(crowded.threads(), cpus, "{}", crowded.thread_choice());
}

#[test]
fn a_stalled_worker_holds_back_only_its_own_grain() {
    let (send, receive) = std::sync::mpsc::channel();
    let stall = Mutex::new(Some(receive));
    pool(2).run(HUGE, &mut [(); 2], Units(100), |_, units, ()| {
        let first_to_arrive = stall.lock().unwrap().take();
        match first_to_arrive {
            Some(done_by_others) => {
                assert!(units.len() <= 25);
                assert_eq!(done_by_others.iter().take(100 - units.len()).count(), 100 - units.len());
            }
            None => units.for_each(|unit| send.send(unit).unwrap()),
        }
    });
}
