//! A cursor over little-endian fields, which checks every bound.

use super::{Error, ErrorKind, limits};

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, rest: bytes }
    }

    /// Everything, read or not.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn offset(&self) -> usize {
        self.bytes.len() - self.rest.len()
    }

    /// What has been read since an earlier offset.
    pub fn since(&self, offset: usize) -> &'a [u8] {
        &self.bytes[offset..self.offset()]
    }

    #[cold]
    pub fn truncated(&self, needed: u64) -> Error {
        Error::new(self.offset(), ErrorKind::Truncated { needed, present: self.bytes.len() as u64 })
    }

    /// Succeeds if `len` more bytes are there.
    #[inline]
    pub fn require(&self, len: u64) -> Result<(), Error> {
        if len <= self.rest.len() as u64 { Ok(()) } else { Err(self.truncated(self.offset() as u64 + len)) }
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Error> {
        self.require(len as u64)?;
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        Ok(taken)
    }

    #[inline]
    pub fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut field = [0; N];
        field.copy_from_slice(self.take(N)?);
        Ok(field)
    }

    pub fn u32(&mut self) -> Result<u32, Error> {
        self.fixed().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Result<u64, Error> {
        self.fixed().map(u64::from_le_bytes)
    }

    /// A 64-bit count of at most `limit`.
    #[inline]
    pub fn count(&mut self, what: &'static str, limit: usize) -> Result<usize, Error> {
        let offset = self.offset();
        within_limit(offset, what, self.u64()?, limit)
    }

    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8], Error> {
        let len = self.count("the length of a string", limits::STRING_BYTES)?;
        self.take(len)
    }

    /// Reads a name and then what it names, so that errors in the latter carry the name.
    pub fn named<T>(
        &mut self,
        what: &'static str,
        read: impl FnOnce(&mut Self, &'a str) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let len = self.count(what, limits::NAME_BYTES)?;
        let start = self.offset();
        let name = str::from_utf8(self.take(len)?).map_err(|_| Error::new(start, ErrorKind::NameNotUtf8))?;
        read(self, name).map_err(|error| error.with_name(start, len))
    }
}

#[inline]
pub(super) fn within_limit(
    offset: usize,
    what: &'static str,
    found: u64,
    limit: usize,
) -> Result<usize, Error> {
    if found <= limit as u64 {
        Ok(found as usize)
    } else {
        Err(Error::new(offset, ErrorKind::Limit { what, found, limit }))
    }
}
