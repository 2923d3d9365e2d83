//! `tiny-models FOLDER` writes a model of each architecture, and one that has a matrix of every format.

use std::error::Error;
use std::fs::File;
use std::path::Path;

use quernel::{GgufWriter, ImportOptions, Metadata, Recipe, TensorType};
use quernel_core::Format;

const ARCHITECTURES: [(&str, Recipe); 5] = [
    ("llama", Recipe::F16),
    ("qwen2", Recipe::Q4_0),
    ("qwen3", Recipe::Q5_0),
    ("lfm2", Recipe::Q8_0),
    ("gemma4", Recipe::Q8_0),
];

/// One block of the widest formats.
const WIDTH: usize = 256;
/// The matrices of a layer, with their columns and rows.
const MATRICES: [(&str, [usize; 2]); 7] = [
    ("attn_q", [WIDTH, WIDTH]),
    ("attn_k", [WIDTH, WIDTH / 4]),
    ("attn_v", [WIDTH, WIDTH / 4]),
    ("attn_output", [WIDTH, WIDTH]),
    ("ffn_gate", [WIDTH, WIDTH]),
    ("ffn_up", [WIDTH, WIDTH]),
    ("ffn_down", [WIDTH, WIDTH]),
];

/// Random blocks whose largest weights are all of a size, so that none is lost in a sum with the others.
fn random_weights(format: Format, count: usize, state: &mut u64) -> Vec<u8> {
    let ty = format.ty();
    let (mut block, mut values) = (vec![0; ty.block_bytes()], vec![0.0; ty.block_values()]);
    let mut weights = Vec::new();
    while weights.len() < count / values.len() * block.len() {
        block.fill_with(|| {
            *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (*state >> 56) as u8
        });
        format.decode(&block, &mut values).expect("it is one block");
        if values.iter().all(|value| value.abs() < 0.25) && values.iter().any(|value| value.abs() > 0.01) {
            weights.extend(&block);
        }
    }
    weights
}

fn write_every_format(path: &Path) -> Result<(), Box<dyn Error>> {
    let layers = Format::ALL.len().div_ceil(MATRICES.len());
    let mut metadata = Metadata::new();
    metadata
        .set("general.architecture", "llama")
        .set("llama.block_count", layers as u32)
        .set("llama.context_length", 4096u32)
        .set("llama.embedding_length", WIDTH as u32)
        .set("llama.feed_forward_length", WIDTH as u32)
        .set("llama.attention.head_count", 4u32)
        .set("llama.attention.head_count_kv", 1u32)
        .set("llama.attention.layer_norm_rms_epsilon", 1e-5f32);

    let (mut tensors, mut state) = (Vec::new(), 0);
    let mut add_matrix = |name: String, format: Format, dims: [usize; 2]| {
        tensors.push((
            name,
            format.ty(),
            dims.to_vec(),
            random_weights(format, dims[0] * dims[1], &mut state),
        ));
    };
    // An odd number of rows leaves a part of a panel on every instruction set.
    add_matrix("token_embd.weight".into(), Format::Q8_0, [WIDTH, 101]);
    let (mut formats, mut norms) = (Format::ALL.iter().cycle(), vec!["output_norm.weight".to_owned()]);
    for layer in 0..layers {
        for ((name, dims), &format) in MATRICES.into_iter().zip(&mut formats) {
            add_matrix(format!("blk.{layer}.{name}.weight"), format, dims);
        }
        norms.extend(["attn", "ffn"].map(|name| format!("blk.{layer}.{name}_norm.weight")));
    }
    let ones = 1f32.to_le_bytes().repeat(WIDTH);
    tensors.extend(norms.into_iter().map(|name| (name, TensorType::F32, vec![WIDTH], ones.clone())));

    let list = tensors.iter().map(|(name, ty, dims, _)| (name.as_str(), *ty, dims.as_slice()));
    let mut writer = GgufWriter::new(File::create(path)?, &metadata, list)?;
    tensors.iter().try_for_each(|(.., data)| writer.write_data(data))?;
    writer.finish()?;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).ok_or("usage: tiny-models FOLDER")?;
    let folder = Path::new(&folder);
    let checkpoints = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/models");
    for (name, recipe) in ARCHITECTURES {
        let path = folder.join(name).with_extension("gguf");
        quernel::quantize(checkpoints.join(name), path, recipe, &ImportOptions::default())?;
    }
    write_every_format(&folder.join("every-format.gguf"))
}
