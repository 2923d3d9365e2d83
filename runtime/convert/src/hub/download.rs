//! One file's download: resumed, verified, and moved into place only when whole.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use quernel_base::printable::printable;

use super::HubError;
use super::client::{Client, header};
use super::listing::Expected;

/// Tries in a row that may bring nothing new.
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Download<'a> {
    pub client: &'a Client,
    pub name: &'a str,
    pub url: String,
    pub expected: &'a Expected,
    pub partial: PathBuf,
    pub target: PathBuf,
    /// Takes the bytes present and the total, which is 0 while unknown.
    pub progress: &'a dyn Fn(u64, u64) -> ControlFlow<()>,
}

impl Download<'_> {
    pub fn run(&self) -> Result<(), HubError> {
        let _lock = self.lock()?;
        if self.expected.fits(&self.target) {
            return Ok(()); // Whoever held the lock finished it.
        }
        let resumed = self.partial_len() > 0;
        match self.transfer_with_retries() {
            // The fault may lie in what an earlier run left, which is gone now.
            Err(HubError::Corrupt { .. }) if resumed => self.transfer_with_retries(),
            result => result,
        }?;
        fs::rename(&self.partial, &self.target).map_err(HubError::cache(&self.target))
    }

    /// Waits for any other download of this file, showing that one's progress meanwhile.
    fn lock(&self) -> Result<File, HubError> {
        let path = self.partial.with_added_extension("lock");
        let lock = open(&path).map_err(HubError::cache(&path))?;
        // Where the file system has no locks, go on without: the result is still verified.
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            self.report(self.partial_len(), self.expected.size)?;
            std::thread::sleep(PAUSE);
        }
        Ok(lock)
    }

    fn report(&self, done: u64, total: Option<u64>) -> Result<(), HubError> {
        (self.progress)(done, total.unwrap_or(0)).continue_value().ok_or(HubError::Cancelled)
    }

    fn partial_len(&self) -> u64 {
        fs::metadata(&self.partial).map_or(0, |metadata| metadata.len())
    }

    fn transfer_with_retries(&self) -> Result<(), HubError> {
        let (mut furthest, mut failures) = (self.partial_len(), 0);
        loop {
            let error = match self.transfer() {
                Ok(()) => return Ok(()),
                Err(error) => error,
            };
            failures = if self.partial_len() > furthest { 0 } else { failures + 1 };
            furthest = furthest.max(self.partial_len());
            if let HubError::Corrupt { .. } = error {
                fs::remove_file(&self.partial).map_err(HubError::cache(&self.partial))?;
            }
            if !error.is_passing() || failures == ATTEMPTS {
                return Err(error);
            }
            std::thread::sleep(PAUSE * failures * failures);
        }
    }

    /// Completes the partial file with one request, and verifies it.
    fn transfer(&self) -> Result<(), HubError> {
        let disk = HubError::cache(&self.partial);
        let mut file = open(&self.partial).map_err(&disk)?;
        let have = self.partial_len();
        if self.expected.size.is_none_or(|size| have < size) {
            self.receive(&mut file, have)?;
        }
        if self.expected.size.is_some_and(|size| size != self.partial_len()) {
            return Err(self.corrupt("size"));
        }
        if !self.expected.has_checksum_of(&mut file).map_err(&disk)? {
            return Err(self.corrupt("checksum"));
        }
        file.sync_all().map_err(disk)
    }

    fn receive(&self, file: &mut File, have: u64) -> Result<(), HubError> {
        let disk = HubError::cache(&self.partial);
        let response = match self.client.get(&self.url, have, self.name) {
            Err(HubError::Status { status: 416, .. }) => self.client.get(&self.url, 0, self.name),
            result => result,
        }?;
        // A server may ignore the range and send everything.
        let mut done = if response.status() == 206 { have } else { 0 };
        let range = header(&response, "content-range").unwrap_or_default();
        if response.status() == 206 && !range.starts_with(&format!("bytes {have}-")) {
            return Err(self.corrupt("range"));
        }
        file.set_len(done).and_then(|()| file.seek(io::SeekFrom::End(0))).map_err(&disk)?;
        let announced = response.body().content_length().map(|length| length.saturating_add(done));
        let total = self.expected.size.or(announced);
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 18];
        loop {
            self.report(done, total)?;
            let count = body.read(&mut buffer).map_err(|error| self.client.interrupted(error))?;
            done += count as u64;
            match total {
                Some(total) if done > total => return Err(self.corrupt("size")),
                Some(total) if count == 0 && done < total && announced.is_none() => {
                    return Err(self.client.interrupted("the connection closed early"));
                }
                _ if count == 0 => return Ok(()),
                _ => file.write_all(&buffer[..count]).map_err(&disk)?,
            }
        }
    }

    fn corrupt(&self, property: &'static str) -> HubError {
        HubError::Corrupt { file: printable(self.name).to_string(), property }
    }
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}
