//! A CQ tensor, checked for the length of one call.

use quernel_core::cq::{Codec, Header, Matrix, Precision};
use twox_hash::XxHash64;

use crate::{Status, cpu, formats};

pub struct CqTensor<'a> {
    bytes: &'a [u8],
    header: Header,
    codec: Codec,
    /// The bits of an index.
    pub bits: u8,
}

impl<'a> CqTensor<'a> {
    /// Checks a whole `.weights` file. That reads its scales, but no weight.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Status> {
        if !formats::HAS_CQ {
            return Err(Status::UnsupportedType);
        }
        let header = Header::parse(bytes)?;
        let Precision::Cq(bits) = header.precision() else { return Err(Status::BadCqTensor) };
        Ok(Self { codec: Codec::new(&header, &bytes[header.metadata()])?, bytes, header, bits })
    }

    pub fn matrix(&self) -> Result<Matrix<'_>, Status> {
        Ok(Matrix::new(cpu::best(), &self.codec, self.metadata(), &self.bytes[self.header.data()])?)
    }

    /// A hash of all that decides how an input is rotated: the metadata, and the layout, which the file's first
    /// eight bytes give.
    pub fn fingerprint(&self) -> [u8; 8] {
        let layout = self.bytes.first_chunk().map_or(0, |&start| u64::from_le_bytes(start));
        XxHash64::oneshot(layout, self.metadata()).to_le_bytes()
    }

    fn metadata(&self) -> &'a [u8] {
        &self.bytes[self.header.metadata()]
    }
}
