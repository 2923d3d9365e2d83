//! What the program needs from an operating system.

use std::sync::LazyLock;
use std::time::Instant;

pub use std::fs::read;

pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).collect()
}

pub fn print(line: &str) {
    println!("{line}");
}

pub fn report(line: &str) {
    eprintln!("{line}");
}

pub fn seconds() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}
