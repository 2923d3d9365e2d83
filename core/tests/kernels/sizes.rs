//! Sizes that a 32-bit `usize` cannot hold. They are here because these tests also run in WebAssembly.

use quernel_core::gguf::{ErrorKind, Gguf};
use quernel_core::{Cpu, Error, Format, Matrix, Rounding, cq};

use crate::cq_files::Kind;

/// A header with one F32 tensor, and then enough bytes for any size that wraps to a small one.
fn file(dims: &[u64], offset: u64) -> Vec<u8> {
    let mut file = [&b"GGUF\x03\0\0\0"[..], &[1u64, 0, 1].map(u64::to_le_bytes).concat(), b"t"].concat();
    file.extend((dims.len() as u32).to_le_bytes());
    file.extend(dims.iter().flat_map(|dim| dim.to_le_bytes()));
    file.extend([0; 4].into_iter().chain(offset.to_le_bytes()).chain([0; 256]));
    file
}

#[test]
fn a_size_that_would_wrap_at_32_bits_is_refused() {
    assert_eq!(Gguf::parse(&file(&[1], 32)).unwrap().tensors().count(), 1);
    for dims in [&[(1 << 32) + 1][..], &[641, 6_700_417], &[(1 << 30) + 1]] {
        let kind = Gguf::parse(&file(dims, 0)).unwrap_err().kind();
        let is_right = match kind {
            ErrorKind::Overflow => usize::BITS == 32,
            ErrorKind::Truncated { needed, .. } => usize::BITS == 64 && needed > 1 << 32,
            _ => false,
        };
        assert!(is_right, "{dims:?}: {kind}");
    }
    let kind = Gguf::parse(&file(&[1], 1 << 32)).unwrap_err().kind();
    assert!(matches!(kind, ErrorKind::Truncated { needed, .. } if needed > 1 << 32), "{kind}");
}

#[test]
fn a_cq_size_that_would_wrap_to_the_right_one_is_refused() {
    let file = Kind { bits: 4, group: 32, columns: 32, interleaved: false, orthogonal: false }.file(4, 1);
    assert!(cq::Header::parse(&file).is_ok());
    // Both counts of rows, the columns, and the bytes of data and of metadata.
    for fields in [&[16, 76][..], &[24], &[52], &[60]] {
        for (byte, bit) in [(3, 0x10), (3, 0x80), (4, 1)] {
            let mut changed = file.clone();
            fields.iter().for_each(|field| changed[field + byte] |= bit);
            assert!(cq::Header::parse(&changed).is_err(), "{fields:?}");
        }
    }
}

#[test]
#[cfg_attr(not(F32), ignore = "its format is left out")]
fn a_matrix_whose_size_would_wrap_to_nothing_is_refused() {
    let quarter = 1 << (usize::BITS - 2);
    let new = |rows, columns| Matrix::new(Cpu::best(), Format::F32, &[], rows, columns).err();
    assert!(matches!(new(quarter, 1), Some(Error::Length { .. })));
    assert!(matches!(new(1, quarter), Some(Error::Invalid(_))));
    assert_eq!(Rounding::Float.bytes(quarter, 1), usize::MAX);
}
