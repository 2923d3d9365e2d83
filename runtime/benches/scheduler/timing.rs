//! Clocks and tables.

use std::time::{Duration, Instant};

/// Seconds for one call of `work`: the median of `samples` averages over `calls`, after a warm-up.
pub fn median_seconds(samples: usize, calls: u32, mut work: impl FnMut()) -> f64 {
    let mut sample = || {
        let start = Instant::now();
        (0..calls).for_each(|_| work());
        start.elapsed()
    };
    sample();
    let mut times: Vec<Duration> = (0..samples).map(|_| sample()).collect();
    times.sort_unstable();
    times[samples / 2].as_secs_f64() / f64::from(calls)
}

/// Starts a table whose first column is text, and the others numbers.
pub fn table(columns: &[&str]) {
    println!("| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}
