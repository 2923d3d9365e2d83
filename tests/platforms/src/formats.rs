//! A model for each weight format: one layer of random blocks.

use std::fs::File;
use std::path::Path;

use quernel::{Metadata, TensorType};
use quernel_core::Format;

use crate::cq::{self, Layout};
use crate::random::Random;
use crate::{Result, Tensor, write_gguf};

/// Three blocks of the widest formats: the fewest whose sum depends on their order.
const WIDTH: usize = 768;
/// The size of the one head, and of the feed-forward network. Emulators are slow.
const INNER: usize = 8;

/// The matrices that take the format, with their rows, and their group size and layout in CQ.
const MATRICES: [(&str, usize, usize, Layout); 6] = [
    // It is also the head. An odd number of rows leaves a part of a panel on every instruction set.
    ("token_embd", 101, 128, Layout::Panels),
    ("blk.0.attn_q", INNER, 32, Layout::Plain),
    ("blk.0.attn_k", INNER, 64, Layout::Interleaved),
    ("blk.0.attn_v", INNER, 256, Layout::Plain),
    ("blk.0.ffn_gate", INNER, 128, Layout::Interleaved),
    ("blk.0.ffn_up", INNER, 128, Layout::Plain),
];

/// Writes a model of one of GGUF's formats.
pub fn write_blocks(format: Format, path: &Path) -> Result<()> {
    let mut random = Random::default();
    let matrices = MATRICES.map(|(name, rows, ..)| {
        (format!("{name}.weight"), format.ty(), vec![WIDTH, rows], random.weights(format, WIDTH * rows))
    });
    write(Metadata::new().set("general.architecture", "llama"), matrices.into(), path)
}

/// Writes a model of the CQ format that has so many bits.
pub fn write_cq(bits: usize, path: &Path) -> Result<()> {
    let mut random = Random::default();
    let matrices = MATRICES.map(|(name, rows, group, layout)| {
        let file = cq::tensor(&mut random, bits, [WIDTH, rows], group, layout);
        (format!("{name}.weight"), TensorType::I8, vec![file.len()], file)
    });
    let mut metadata = Metadata::new();
    metadata
        .set("general.architecture", "quernel-cq")
        .set("quernel.architecture", "llama")
        .set("quernel.format_version", 1u32);
    write(&mut metadata, matrices.into(), path)
}

/// Adds what all of the models share: the keys, and in F32 the norms and the matrices too narrow for a block.
fn write(metadata: &mut Metadata, mut tensors: Vec<Tensor>, path: &Path) -> Result<()> {
    metadata
        .set("llama.block_count", 1u32)
        .set("llama.context_length", 4096u32)
        .set("llama.embedding_length", WIDTH as u32)
        .set("llama.feed_forward_length", INNER as u32)
        .set("llama.attention.head_count", 1u32)
        .set("llama.attention.key_length", INNER as u32)
        .set("llama.attention.layer_norm_rms_epsilon", 1e-5f32);
    let mut random = Random::default();
    for name in ["blk.0.attn_output", "blk.0.ffn_down"] {
        let data = random.weights(Format::F32, INNER * WIDTH);
        tensors.push((format!("{name}.weight"), TensorType::F32, vec![INNER, WIDTH], data));
    }
    for name in ["blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"] {
        let data = (0..WIDTH).flat_map(|_| (0.5 + random.float()).to_le_bytes()).collect();
        tensors.push((format!("{name}.weight"), TensorType::F32, vec![WIDTH], data));
    }
    write_gguf(File::create(path)?, metadata, &tensors).map(drop)
}
