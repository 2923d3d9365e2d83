//! One file's download: resumed, verified, and moved into place only when whole.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use quernel_base::printable::printable;
use ureq::Body;
use ureq::http::Response;

use super::client::{Client, header};
use super::listing::Expected;
use super::retry::{Retries, TICK};
use super::{HubError, Report, content};
use crate::activity::Activity;
use crate::disk::try_lock;

pub(super) struct Download<'a> {
    pub client: &'a Client,
    pub name: &'a str,
    pub url: String,
    pub expected: &'a Expected,
    pub partial: PathBuf,
    pub target: PathBuf,
    pub report: Report<'a>,
}

impl Download<'_> {
    pub fn run(&self) -> Result<(), HubError> {
        let _lock = self.lock()?;
        if self.expected.fits(&self.target) {
            return Ok(()); // Whoever held the lock finished it.
        }
        let resumed = self.partial_len() > 0;
        match self.transfer_with_retries() {
            // The fault may lie in what an earlier run left, and then that is gone now.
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
        while let Err(TryLockError::WouldBlock) = try_lock(&lock) {
            self.report(self.partial_len(), self.expected.size)?;
            std::thread::sleep(TICK);
        }
        Ok(lock)
    }

    fn report(&self, done: u64, total: Option<u64>) -> Result<(), HubError> {
        let flow = (self.report)(Activity::Downloading, self.name, done, total.unwrap_or(0));
        flow.continue_value().ok_or(HubError::Cancelled)
    }

    fn partial_len(&self) -> u64 {
        fs::metadata(&self.partial).map_or(0, |metadata| metadata.len())
    }

    fn transfer_with_retries(&self) -> Result<(), HubError> {
        let (mut furthest, mut retries) = (self.partial_len(), Retries::new(self.report));
        loop {
            let Err(error) = self.transfer() else { return Ok(()) };
            match self.partial_len() {
                len if len > furthest && matches!(error, HubError::Unreachable { .. }) => {
                    (furthest, retries) = (len, Retries::new(self.report));
                }
                _ => retries.pause_after(error)?,
            }
        }
    }

    /// Completes the partial file with one request, and verifies it.
    fn transfer(&self) -> Result<(), HubError> {
        let have = self.partial_len();
        if self.expected.size.is_none_or(|size| have < size) {
            self.receive(have)?;
        }
        let disk = HubError::cache(&self.partial);
        let mut file = open(&self.partial).map_err(&disk)?;
        if self.expected.size.is_some_and(|size| size != self.partial_len()) {
            return Err(self.discard("size"));
        }
        if !self.expected.has_checksum_of(&mut file).map_err(&disk)? {
            return Err(self.discard("checksum"));
        }
        file.sync_all().map_err(disk)
    }

    /// Asks for what follows the first `have` bytes. Returns where the answer starts and the file's length.
    fn request(&self, have: u64) -> Result<(Span, Response<Body>), HubError> {
        let response = match self.client.get(&self.url, have, self.name) {
            Err(HubError::Status { status: 416, .. }) if have > 0 => return self.request(0),
            result => result?,
        };
        // A server may ignore the range, or send less than all that follows.
        match Span::of(&response, self.expected.size).filter(|span| span.start <= have) {
            Some(span) => Ok((span, response)),
            None if have > 0 => self.request(0),
            None => Err(self.client.malformed("it sends another part of a file than was asked for")),
        }
    }

    /// Adds to the partial file, which is not touched until the answer looks like the file.
    fn receive(&self, mut have: u64) -> Result<(), HubError> {
        let (disk, broken) = (HubError::cache(&self.partial), |error| self.client.interrupted(error));
        let (span, response) = self.request(have)?;
        let mut body = response.into_body().into_reader();
        let head = if span.start == 0 { content::head(&mut body).map_err(broken)? } else { Vec::new() };
        let has_listed_length = span.total.zip(self.expected.size).map(|(sent, listed)| sent == listed);
        if span.start == 0 && !content::can_start(self.name, &head, has_listed_length.is_some()) {
            return Err(self.client.intercepted(self.name));
        }
        if has_listed_length == Some(false) {
            return Err(self.corrupt("size"));
        }
        let mut file = open(&self.partial).map_err(&disk)?;
        if content::head(&mut file).map_err(&disk)?.iter().zip(&head).any(|(old, new)| old != new) {
            have = 0; // What was there is not this file.
        }
        file.set_len(have).and_then(|()| file.seek(io::SeekFrom::End(0))).map_err(&disk)?;

        let (total, mut position) = (self.expected.size.or(span.total), span.start);
        let (mut body, mut buffer) = (head.chain(body), vec![0; 1 << 18]);
        loop {
            self.report(position.max(have), total)?;
            let count = body.read(&mut buffer).map_err(broken)?;
            let known = have.saturating_sub(position).min(count as u64) as usize;
            position += count as u64;
            match total {
                Some(total) if position.max(have) > total => return Err(self.discard("size")),
                _ if count > 0 => file.write_all(&buffer[known..count]).map_err(&disk)?,
                _ if position < total.unwrap_or(have) => {
                    return Err(self.client.interrupted("the answer ended early"));
                }
                _ => return Ok(()),
            }
        }
    }

    fn corrupt(&self, property: &'static str) -> HubError {
        HubError::Corrupt { file: printable(self.name).to_string(), property }
    }

    /// Removes a partial file that cannot become the right one.
    fn discard(&self, property: &'static str) -> HubError {
        fs::remove_file(&self.partial)
            .map_or_else(HubError::cache(&self.partial), |()| self.corrupt(property))
    }
}

/// The part of a file that an answer holds.
struct Span {
    start: u64,
    /// The length of the whole file, if the answer says.
    total: Option<u64>,
}

impl Span {
    /// `None` for a range that cannot be placed, or after which nobody could tell that the file is whole.
    fn of(response: &Response<Body>, listed: Option<u64>) -> Option<Self> {
        if response.status() != 206 {
            return Some(Self { start: 0, total: response.body().content_length() });
        }
        let (range, total) = header(response, "content-range")?.strip_prefix("bytes ")?.split_once('/')?;
        let total = total.parse().ok().or(listed)?;
        Some(Self { start: range.split_once('-')?.0.parse().ok()?, total: Some(total) })
    }
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}
