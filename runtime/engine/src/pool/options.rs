//! The pool's settings, and the choice of how many threads to run.

use std::ffi::OsString;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use quernel_base::error::PoolOptionsError;
use quernel_base::prelude::*;

use super::WORK_PER_THREAD;
use crate::os::cpu::Cpus;

const MAX_THREADS: usize = 1024;

/// Settings of a [`Pool`](super::Pool). `default` ignores the environment; see [`from_env`](Self::from_env).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PoolOptions {
    threads: usize,
    oversubscribe: bool,
    pub(super) spin: Duration,
    pub(super) work_per_thread: u64,
}

impl Default for PoolOptions {
    fn default() -> Self {
        Self {
            threads: 0,
            oversubscribe: false,
            spin: Duration::from_millis(1),
            work_per_thread: WORK_PER_THREAD,
        }
    }
}

impl PoolOptions {
    /// The defaults, changed by `QUERNEL_THREADS`, `QUERNEL_SPIN_US` and `QUERNEL_BUDGET` (bytes of
    /// work per thread) where those are set and not empty.
    pub fn from_env() -> Result<Self, PoolOptionsError> {
        Self::from_variables(|name| std::env::var_os(name))
    }

    fn from_variables(get: impl Fn(&str) -> Option<OsString>) -> Result<Self, PoolOptionsError> {
        let number = |variable, unit, range: RangeInclusive<u64>| {
            let Some(value) = get(variable).filter(|value| !value.is_empty()) else { return Ok(None) };
            match value.to_str().and_then(|text| text.trim().parse().ok()) {
                Some(number) if range.contains(&number) => Ok(Some(number)),
                _ => Err(PoolOptionsError::new(variable, value, unit, range)),
            }
        };
        let mut options = Self::default();
        if let Some(threads) = number("QUERNEL_THREADS", "threads", 1..=MAX_THREADS as u64)? {
            options.threads = threads as usize;
        }
        if let Some(spin) = number("QUERNEL_SPIN_US", "microseconds", 0..=10_000_000)? {
            options.spin = Duration::from_micros(spin);
        }
        if let Some(bytes) = number("QUERNEL_BUDGET", "bytes", 0..=1 << 40)? {
            options.work_per_thread = bytes;
        }
        Ok(options)
    }

    /// Asks for so many threads, counting the caller; 0, the default, chooses for the machine.
    /// The pool runs no more than there are usable CPUs, and at most 1024.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Runs the threads asked for even if there are fewer CPUs. That is slower, and meant for tests.
    #[must_use]
    pub fn oversubscribe(self, oversubscribe: bool) -> Self {
        Self { oversubscribe, ..self }
    }

    /// How long a thread without work spins before it sleeps. The default is 1 ms.
    #[must_use]
    pub fn spin(self, spin: Duration) -> Self {
        Self { spin, ..self }
    }

    /// A job gets one thread for each so many bytes of its cost; 0 engages all of them in every job.
    /// The default is 64 KiB.
    #[must_use]
    pub fn work_per_thread(self, bytes: u64) -> Self {
        Self { work_per_thread: bytes, ..self }
    }

    /// How many threads a pool with these options would run here, and why. Starts none.
    pub fn choose_threads(&self) -> ThreadChoice {
        self.choose_among(Cpus::detect)
    }

    fn choose_among(&self, cpus: impl FnOnce() -> Cpus) -> ThreadChoice {
        let asked = self.threads;
        if asked == 0 {
            return ThreadChoice::for_machine(&cpus());
        }
        let usable = if asked == 1 || self.oversubscribe { asked } else { cpus().usable }.min(MAX_THREADS);
        if asked <= usable {
            ThreadChoice { threads: asked, reason: "as requested".into() }
        } else {
            let reason = format!("{asked} requested, limited to {}", counted(usable, "usable CPU"));
            ThreadChoice { threads: usable, reason }
        }
    }
}

/// A number of threads with the reason for it. Prints as `4 threads (8 CPUs allowed, on 4 physical cores)`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ThreadChoice {
    threads: usize,
    reason: String,
}

impl ThreadChoice {
    /// The number of threads, counting the caller. At least 1.
    #[inline]
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Why that many, as a phrase.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    fn for_machine(cpus: &Cpus) -> Self {
        let mut reason = format!("{} allowed", counted(cpus.allowed, "CPU"));
        if cpus.cores < cpus.allowed {
            reason += &format!(", on {}", counted(cpus.cores, "physical core"));
        }
        if cpus.fast_cores < cpus.cores {
            reason += &format!(", {} left out", counted(cpus.cores - cpus.fast_cores, "slow core"));
        }
        if cpus.usable < cpus.fast_cores {
            reason += &format!(", a cgroup quota of {}", counted(cpus.usable, "CPU"));
        }
        Self { threads: cpus.fast_cores.min(cpus.usable).min(MAX_THREADS), reason }
    }

    pub(super) fn lent(threads: usize) -> Self {
        Self { threads, reason: "lent by the host".into() }
    }

    /// The choice as it turned out, once `threads` are running.
    pub(super) fn started(mut self, threads: usize) -> Self {
        if threads < self.threads {
            self.reason += &format!("; the system refused to start {} more", self.threads - threads);
        }
        Self { threads, ..self }
    }
}

impl fmt::Display for ThreadChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", counted(self.threads, "thread"), self.reason)
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<PoolOptions, PoolOptionsError> {
        PoolOptions::from_variables(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn variables_set_the_options() {
        let default = PoolOptions::default;
        assert_eq!(with("QUERNEL_THREADS", "3"), Ok(default().threads(3)));
        assert_eq!(with("QUERNEL_THREADS", ""), Ok(default()));
        assert_eq!(with("QUERNEL_SPIN_US", "250"), Ok(default().spin(Duration::from_micros(250))));
        assert_eq!(with("QUERNEL_BUDGET", "0"), Ok(default().work_per_thread(0)));
    }

    #[test]
    fn bad_values_are_named_and_escaped() {
        for value in ["0", "-1", "1025", "two", "1.5", "99999999999999999999"] {
            assert!(with("QUERNEL_THREADS", value).is_err(), "{value}");
        }
        assert!(with("QUERNEL_BUDGET", "64k").is_err());
        assert_eq!(
            with("QUERNEL_SPIN_US", "\x1b[2J").unwrap_err().to_string(),
            "QUERNEL_SPIN_US is \"\\u{1b}[2J\": set it to a whole number of microseconds \
             from 0 to 10000000, or unset it"
        );
    }

    #[test]
    fn the_choice_follows_the_machine_and_says_why() {
        let choose = |options: PoolOptions, allowed, cores, fast_cores, usable| {
            options.choose_among(|| Cpus { allowed, cores, fast_cores, usable }).to_string()
        };
        let asking = |threads| PoolOptions::default().threads(threads);
        assert_eq!(choose(asking(0), 8, 4, 4, 6), "4 threads (8 CPUs allowed, on 4 physical cores)");
        assert_eq!(choose(asking(0), 8, 8, 4, 8), "4 threads (8 CPUs allowed, 4 slow cores left out)");
        assert_eq!(choose(asking(0), 9, 9, 9, 7), "7 threads (9 CPUs allowed, a cgroup quota of 7 CPUs)");
        assert_eq!(choose(asking(0), 2, 2, 2, 1), "1 thread (2 CPUs allowed, a cgroup quota of 1 CPU)");
        assert_eq!(choose(asking(8), 8, 4, 2, 8), "8 threads (as requested)");
        assert_eq!(choose(asking(8), 2, 2, 2, 2), "2 threads (8 requested, limited to 2 usable CPUs)");
        assert_eq!(choose(asking(8).oversubscribe(true), 2, 2, 2, 2), "8 threads (as requested)");
    }
}
