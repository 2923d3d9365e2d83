//! What a dispatch costs, and how the pool copes with slow cores and with competition.
//! The work here is arithmetic alone, so that memory bandwidth hides nothing.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use quernel::work::{Grid, Units};
use quernel::{Pool, PoolOptions};

use crate::timing::{median_seconds, table};

/// Units in a job of about 40 microseconds on one thread, the size of a small model's products.
const UNITS: usize = 64;
const COST: u64 = 1 << 20;

fn unit_of_work(unit: usize) -> u64 {
    (0..500)
        .fold(black_box(unit as u64), |state, _| (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// Seconds for a job, if each worker repeats every unit so many times.
fn time_jobs(pool: &Pool, slowness: &mut [u32], calls: u32) -> f64 {
    let expected: [u64; UNITS] = std::array::from_fn(unit_of_work);
    median_seconds(7, calls, || {
        let mut output = [0; UNITS];
        pool.run(COST, slowness, Grid::from(&mut output[..]).by_columns(1), |slowness, units, mut piece| {
            for (unit, value) in units.zip(piece.row_mut(0)) {
                (0..*slowness).for_each(|_| *value = black_box(unit_of_work(unit)));
            }
        });
        assert_eq!(output, expected);
    })
}

pub fn empty_job(options: &PoolOptions) {
    let pool = Pool::new(options);
    let (workers, units) = (&mut vec![(); pool.threads()], Units(pool.threads()));
    let nothing = |_: &mut (), units, ()| _ = black_box(units);
    let row = |name: &str, job: &mut dyn FnMut()| {
        println!("| {name} | {:.0} |", median_seconds(21, 10_000, job) * 1e9)
    };
    table(&["Empty job", "ns"]);
    row("Small enough to stay on the caller", &mut || pool.run(black_box(0), workers, units, nothing));
    row("One phase", &mut || pool.run(COST, workers, units, nothing));
    row("Two phases", &mut || pool.fused(COST, workers, units, nothing, units, |_, (), _, ()| {}));
}

pub fn slow_worker(options: &PoolOptions) {
    let threads = options.choose_threads().threads().max(2);
    let time =
        |slowness: &mut [u32]| time_jobs(&Pool::new(&options.clone().threads(slowness.len())), slowness, 500);
    let without = time(&mut vec![1; threads - 1]);
    table(&["Workers", "Microseconds per job", "Against the pool without it"]);
    let row = |name: &str, time: f64| println!("| {name} | {:.1} | {:.2} |", time * 1e6, time / without);
    row(&format!("{} at full speed", threads - 1), without);
    for (name, slow) in [("helper", threads - 1), ("caller", 0)] {
        let mut slowness = vec![1; threads];
        slowness[slow] = 4;
        row(&format!("and a {name} four times slower"), time(&mut slowness));
    }
}

pub fn fairness(options: &PoolOptions) {
    // Samples span many time slices, so that the median cannot overlook stalls.
    let time = |options: &PoolOptions| {
        let pool = Pool::new(options);
        time_jobs(&pool, &mut vec![1; pool.threads()], 4000)
    };
    let alone = time(options);
    table(&["Situation", "Microseconds per job", "Speed kept"]);
    let row =
        |name: &str, time: f64| println!("| {name} | {:.1} | {:.0}% |", time * 1e6, 100.0 * alone / time);
    row("Alone", alone);
    row("One thread", time(&options.clone().threads(1)));

    let crowd = options.clone().threads(4 * options.choose_threads().threads());
    row("Four times the threads, asked for", time(&crowd));
    row("Four times the threads, forced", time(&crowd.oversubscribe(true)));

    let finished = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !finished.load(Relaxed) {
                spin_loop();
            }
        });
        row("Beside a thread that never yields", time(options));
        finished.store(true, Relaxed);
    });
    thread::scope(|scope| {
        let [one, other] = [(); 2].map(|()| scope.spawn(|| time(options)));
        row("The slower of two pools at once", one.join().unwrap().max(other.join().unwrap()));
    });
}
