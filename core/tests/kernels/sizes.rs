//! GGUF sizes that a 32-bit `usize` cannot hold. They are here because these tests also run in WebAssembly.

use quernel_core::gguf::{ErrorKind, Gguf};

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
