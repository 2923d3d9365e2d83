use std::sync::Barrier;
use std::time::{Duration, Instant};

use quernel_core::work::Grid;

use super::*;

fn options(threads: usize) -> PoolOptions {
    PoolOptions::default().threads(threads).oversubscribe(true)
}

#[test]
#[cfg(target_pointer_width = "64")]
fn threads_that_cannot_be_created_are_done_without() {
    for refused in [1, 3] {
        let pool = Pool::spawn(&options(4), |worker| {
            thread::Builder::new().stack_size(if worker == refused { 1 << 60 } else { 1 << 20 })
        });
        assert_eq!(pool.threads(), refused);
        assert!(pool.thread_choice().reason().ends_with(&format!("refused to start {} more", 4 - refused)));
        let mut done = vec![0; refused];
        pool.run(u64::MAX, &mut done, Units(100), |done, units, ()| *done += units.len());
        assert_eq!(done.iter().sum::<usize>(), 100);
    }
}

/// `.ci/tsan` runs a million of these jobs.
#[test]
fn mixed_jobs_with_pauses_around_the_park_deadline() {
    const SPIN: Duration = Duration::from_micros(50);
    const THREADS: usize = 3;
    let jobs = std::env::var("QUERNEL_TEST_JOBS").map_or(4000, |jobs| jobs.parse().unwrap());
    let pool = Pool::new(&options(THREADS).spin(SPIN).work_per_thread(1));
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let (mut inputs, mut outputs, mut calls) = ([0; 8], [0; 24], [0u64; THREADS]);
    for job in 0..jobs {
        // Now and then a job cannot end unless every thread turns up, however busy the machine is.
        let meeting = (below(400) == 0).then(|| Barrier::new(THREADS));
        let (cost, units, grain) = match meeting {
            Some(_) => (u64::MAX, THREADS, 1),
            None => ([1, 2, 3, u64::MAX][below(4)], below(25), 1 + below(3)),
        };
        let (inputs, outputs) = (&mut inputs[..below(9)], &mut outputs[..units]);
        let expected = job * (inputs.len() + 1);
        pool.fused(
            cost,
            &mut calls,
            Grid::from(inputs).by_columns(1),
            |_, _, mut piece| piece.row_mut(0).fill(job),
            Grid::from(&mut *outputs).by_columns(1).with_grain(grain),
            |calls, inputs, _, mut piece| {
                meeting.as_ref().map(Barrier::wait);
                *calls += 1;
                piece.row_mut(0).fill(job + inputs.iter().sum::<usize>());
            },
        );
        assert!(outputs.iter().all(|&output| output == expected), "job {job}");
        if below(16) == 0 {
            let resume = Instant::now() + SPIN * below(200) as u32 / 100;
            while Instant::now() < resume {}
        }
    }
    assert!(calls.iter().all(|&calls| calls > 0), "{calls:?}");
}

#[test]
fn lent_threads_share_a_job_and_may_stay_away() {
    let (pool, mut helpers) = Pool::lent(2);
    let mut done = [0; 3];
    pool.run(u64::MAX, &mut done, Units(50), |done, units, ()| *done += units.len());
    assert_eq!(done, [50, 0, 0]);
    assert!(!helpers[0].help());

    let meeting = Barrier::new(3);
    std::thread::scope(|scope| {
        for mut helper in helpers {
            scope.spawn(move || {
                while !helper.is_dismissed() {
                    helper.help();
                }
            });
        }
        pool.run(u64::MAX, &mut done, Units(3), |done, units, ()| {
            meeting.wait();
            *done += units.len();
        });
        drop(pool);
    });
    assert_eq!(done, [51, 1, 1]);
}

#[test]
#[cfg(unix)]
fn a_task_that_unwinds_past_its_leader_aborts() {
    use std::os::unix::process::ExitStatusExt;

    const IS_CHILD: &str = "QUERNEL_TEST_UNWIND";
    if std::env::var_os(IS_CHILD).is_some() {
        return Crew::new(0).lead().unwrap().run([0, 1], 1, false, &|_, _| panic!("on purpose"));
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.arg("a_task_that_unwinds").env(IS_CHILD, "1").current_dir(&folder);
    assert_eq!(child.output().unwrap().status.signal(), Some(libc::SIGABRT));
}
