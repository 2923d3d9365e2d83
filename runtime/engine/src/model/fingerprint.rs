//! Tells one model from another, so that a saved state is never continued with the wrong one.

use core::hash::Hasher;

use quernel_base::prelude::*;
use quernel_core::work::Grid;
use twox_hash::XxHash64;

use super::Model;
use crate::family::{HAS_WINDOWS, ROTATES_HALVES};

/// Threads share the weights in chunks of this size. It is part of the state file's format.
const CHUNK: usize = 1 << 20;

/// Covers the architecture's keys and every byte of every tensor, since a fine-tune may differ in a few.
///
/// Names, templates, the order of the file and its shards change no logit, and are left out.
pub(super) fn of(model: &Model) -> u64 {
    let (file, graph, pool) = (model.file(), model.graph(), model.pool());
    let mut hasher = XxHash64::with_seed(0);
    // The same keys gave other caches then.
    if model.0.is_corrected {
        hasher.write(b"numeric contract 2");
    }
    let prefix = format!("{}.", model.architecture());
    let counts = |key: &str| key.starts_with(&prefix) || [ROTATES_HALVES, HAS_WINDOWS].contains(&key);
    let mut keys: Vec<_> = file.metadata().filter(|(key, _)| counts(key)).collect();
    keys.sort_by_key(|&(key, _)| key);
    for (key, value) in keys {
        hasher.write(key.as_bytes());
        hasher.write(&value.ty().id().to_le_bytes());
        value.encode(|bytes| hasher.write(bytes));
    }

    let mut tensors: Vec<_> = file.tensors().iter().collect();
    tensors.sort_by_key(|tensor| tensor.name());
    let (matrices, mut chunks) = (graph.matrices(), Vec::new());
    for tensor in tensors {
        let (bytes, [rows, columns]) = (tensor.bytes(), tensor.shape());
        let divisor = tensor.cq().map_or(1.0, |cq| cq.divisor).to_bits();
        hasher.write(tensor.name().as_bytes());
        for number in [tensor.ty().id().into(), rows as u64, columns as u64, divisor.into()] {
            hasher.write(&u64::to_le_bytes(number));
        }
        let is_read_in_place =
            matrices.iter().any(|weights| bytes.as_ptr_range().contains(&weights.bytes.as_ptr()));
        let chunk = |start: usize| (bytes.slice(start..bytes.len().min(start + CHUNK)), is_read_in_place);
        chunks.extend((0..bytes.len()).step_by(CHUNK).map(chunk));
    }

    let cost = chunks.iter().map(|(bytes, _)| bytes.len() as u64).sum();
    let mut hashes = vec![[0; 8]; chunks.len()];
    let units = Grid::from(&mut hashes[..]).by_columns(1);
    pool.run(cost, &mut vec![(); pool.threads()], units, |(), units, mut hashes| {
        for ((bytes, is_read_in_place), hash) in chunks[units].iter().zip(hashes.row_mut(0)) {
            *hash = XxHash64::oneshot(0, bytes).to_le_bytes();
            // Tables, and matrices that were copied, are not to stay resident.
            if !is_read_in_place {
                bytes.release();
            }
        }
    });
    hasher.write(hashes.as_flattened());
    hasher.finish()
}
