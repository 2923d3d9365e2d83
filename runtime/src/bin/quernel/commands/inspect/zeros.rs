//! Finds the zeros that stand for the missing parts of a download whose space was reserved first.

use quernel::{ModelFile, Tensor};

/// Fewer zero bytes than these may be weights.
const LEAST_ZEROS: usize = 32;

/// The first tensor of `text`, the part of `file` that runs, from which on weights are missing.
pub fn first_missing<'a>(file: &'a ModelFile, text: &ModelFile) -> Option<&'a Tensor> {
    let mut tensors: Vec<_> = file.tensors().iter().collect();
    tensors.sort_by_key(|tensor| tensor.data().as_ptr());
    // Only padding lies between the tensors of one shard.
    let alignment = file.get("general.alignment").and_then(|value| value.as_alignment()).unwrap_or(32);
    let shards = tensors.chunk_by(|left, right| {
        right.data().as_ptr().addr().saturating_sub(left.data().as_ptr_range().end.addr()) < alignment
    });
    let ends = shards.filter_map(|shard| {
        let last_filled = shard.iter().rposition(|tensor| !is_zero(tensor.data())).unwrap_or(0);
        shard[last_filled..].iter().find(|tensor| text.tensor(tensor.name()).is_some() && is_cut(tensor))
    });
    // Downloads in several parts leave holes too. Trained models may have a matrix of zeros, but no such norm.
    let holes = tensors.iter().filter(|tensor| {
        let name = tensor.name();
        name.starts_with("blk.") && name.ends_with(".attn_norm.weight") && is_zero(tensor.data())
    });
    ends.chain(holes).min_by_key(|tensor| tensor.data().as_ptr()).copied()
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

fn final_zeros(bytes: &[u8]) -> usize {
    bytes.iter().rev().take_while(|&&byte| byte == 0).count()
}

/// Whether the zeros that a tensor ends in are more than a bias or padding explains.
fn is_cut(tensor: &Tensor) -> bool {
    if tensor.name().ends_with("bias") {
        return false;
    }
    let (data, zeros) = (tensor.data(), final_zeros(tensor.data()));
    // CQ mingles its rows, so only their share can be told.
    if tensor.cq().is_some() {
        return zeros > data.len() / 4;
    }
    let row_bytes = data.len() / tensor.rows();
    // Columns of padding end every row, and rows of padding are whole and few.
    let padding = if tensor.rows() > 1 { final_zeros(&data[..row_bytes]) } else { 0 };
    zeros % row_bytes >= padding + LEAST_ZEROS || zeros / row_bytes > tensor.rows() / 4
}
