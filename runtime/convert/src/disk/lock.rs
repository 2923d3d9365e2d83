//! Exclusive locks on files, which end when the file is closed.
//!
//! The standard library has none on Android. Linux takes Android's way, so that it is tested.

pub(crate) use system::{lock, try_lock};

#[cfg(any(target_os = "linux", target_os = "android"))]
mod system {
    use std::fs::{File, TryLockError};
    use std::io;

    use rustix::fs::{FlockOperation, flock};
    use rustix::io::Errno;

    pub fn lock(file: &File) -> io::Result<()> {
        Ok(flock(file, FlockOperation::LockExclusive)?)
    }

    pub fn try_lock(file: &File) -> Result<(), TryLockError> {
        flock(file, FlockOperation::NonBlockingLockExclusive).map_err(|error| match error {
            Errno::WOULDBLOCK => TryLockError::WouldBlock,
            error => TryLockError::Error(error.into()),
        })
    }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
mod system {
    use std::fs::{File, TryLockError};
    use std::io;

    pub fn lock(file: &File) -> io::Result<()> {
        file.lock()
    }

    pub fn try_lock(file: &File) -> Result<(), TryLockError> {
        file.try_lock()
    }
}
