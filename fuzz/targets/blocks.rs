//! Any bytes, decoded as any type; and what they decode to, encoded as any other.
//!
//! Whether the values are right is for the target `library` in `blocks/template`, which asks other decoders.
#![no_main]

use libfuzzer_sys::fuzz_target;
use quernel_core::encode::encode;
use quernel_core::{TensorType, decode};
use quernel_fuzz::{bits, or_good_error, pick};

fuzz_target!(|input: (u8, u8, &[u8])| {
    let (from, to, bytes) = (*pick(TensorType::ALL, input.0), *pick(TensorType::ALL, input.1), input.2);
    let (whole, rest) = bytes.split_at(bytes.len() - bytes.len() % from.block_bytes());
    let len = whole.len() / from.block_bytes() * from.block_values();
    let (mut values, mut again) = (vec![0.0; len], vec![1.0; len]);
    assert!(rest.is_empty() || decode(from, bytes, &mut values).is_err(), "a partial block was accepted");
    let Some(()) = or_good_error(decode(from, whole, &mut values)) else { return };

    // Every value is written, and depends on its own block alone.
    for (block, out) in whole.chunks(from.block_bytes()).zip(again.chunks_mut(from.block_values())) {
        decode(from, block, out).unwrap();
    }
    assert!(bits(&values) == bits(&again), "{from}");

    // The encoders search, so one wide block is enough.
    let len = len.min(256) / to.block_values() * to.block_values();
    let mut encoded = vec![0; to.bytes_for(len).unwrap()];
    if or_good_error(encode(to, &values[..len], &mut encoded)).is_some() {
        decode(to, &encoded, &mut again[..len]).unwrap();
        assert!(again[..len].iter().all(|x| x.is_finite()), "{to} made {again:?} of {values:?}");
    }
});
