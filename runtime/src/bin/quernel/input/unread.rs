//! Noticing a pipe that nothing reads.

use crate::output;

/// Whether standard input has bytes waiting, or is a pipe that may yet get some. It reads none.
#[cfg(unix)]
fn is_waiting() -> bool {
    use std::io::{self, IsTerminal};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::{FileType, fstat};

    /// Time for a parent that has nothing to say to close the pipe.
    const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

    let stdin = io::stdin();
    let is_pipe = fstat(&stdin).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_fifo());
    let is_open = is_pipe && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PATIENCE)) == Ok(0);
    is_open || !stdin.is_terminal() && rustix::io::ioctl_fionread(&stdin).is_ok_and(|bytes| bytes > 0)
}

/// Other systems are not asked.
#[cfg(not(unix))]
fn is_waiting() -> bool {
    false
}

/// Warns if text was sent to a command that had its own, and says which `argument` would read it.
pub fn warn_if_unread(argument: &str) {
    if is_waiting() {
        output::warning(format!("standard input was not read; {argument} reads it"));
    }
}
