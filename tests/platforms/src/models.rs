//! Writes the pinned models. Their weights are random blocks or exact conversions, so no quantizer decides them.

use std::fs;
use std::path::Path;

use quernel::{ImportOptions, Metadata, ModelFile, OwnedValue, Recipe, TensorType};
use quernel_core::{Format, f32_to_f16};

use crate::files::{Tensor, fixtures, write_gguf};
use crate::{Result, formats, seeded};

/// The stored checkpoints, each with a type that holds its values exactly. Emulators are slow at F16's fused sums.
const STORED: [(&str, Recipe); 5] = [
    ("llama", Recipe::F16),
    ("qwen2", Recipe::F32),
    ("qwen3", Recipe::BF16),
    ("lfm2", Recipe::F32),
    ("gemma4", Recipe::F32),
];

const SEEDED: [(&str, &[Recipe]); 5] = [
    ("llama-long", &[Recipe::F32]),
    ("qwen2-wide-ffn", &[Recipe::BF16, Recipe::Q8_0]),
    ("qwen3-wide-stream", &[Recipe::Q8_0]),
    ("lfm2-long", &[Recipe::Q8_0]),
    ("gemma4-keys-as-values", &[Recipe::Q8_0]),
];

/// Writes every model to `folder`, as a GGUF file.
pub fn write_all(folder: &Path) -> Result<()> {
    let path = |name: &str| folder.join(format!("{name}.gguf"));
    for (name, recipe) in STORED {
        convert(&fixtures().join("models").join(name), &path(name), recipe)?;
    }
    let yarn = [("rope.scaling.type", "yarn".into()), ("rope.scaling.factor", 4f32.into())];
    add_keys("qwen3", &yarn, &path("qwen3"), &path("qwen3-yarn"))?;
    let corrected = [
        ("attention.sliding_window", 8u32.into()),
        ("attention.scale", 0.2f32.into()),
        ("rope.scaling.attn_factor", 1.25f32.into()),
    ];
    add_keys("llama", &corrected, &path("llama"), &path("llama-keys"))?;
    let families =
        seeded::FAMILIES.into_iter().chain(seeded::ENCODERS).map(|name| (name, &[Recipe::Q8_0][..]));
    for (name, recipes) in SEEDED.into_iter().chain(families) {
        let checkpoint = folder.join(format!("{name}.checkpoint"));
        seeded::write_checkpoint(name, &checkpoint)?;
        for &recipe in recipes {
            convert(&checkpoint, &path(&format!("{name}-{recipe}")), recipe)?;
        }
        fs::remove_dir_all(checkpoint)?;
    }
    Format::ALL.iter().try_for_each(|&format| formats::write_blocks(format, &path(format.ty().name())))?;
    (1..=4).try_for_each(|bits| formats::write_cq(bits, &path(&format!("CQ{bits}"))))
}

fn add_keys(architecture: &str, keys: &[(&str, OwnedValue)], from: &Path, to: &Path) -> Result<()> {
    let file = ModelFile::from_bytes(fs::read(from)?)?;
    let mut metadata = Metadata::from(&file);
    for (key, value) in keys {
        metadata.set(format!("{architecture}.{key}"), value.clone());
    }
    let tensors =
        file.tensors().iter().map(|it| (it.name().into(), it.ty(), it.dims().into(), it.data().into()));
    write_gguf(fs::File::create(to)?, &metadata, &tensors.collect::<Vec<_>>()).map(drop)
}

fn convert(checkpoint: &Path, path: &Path, recipe: Recipe) -> Result<()> {
    let floats = if recipe == Recipe::Q8_0 { Recipe::F32 } else { recipe };
    quernel::quantize(checkpoint, path, floats, &ImportOptions::default())?;
    if recipe == Recipe::Q8_0 {
        let file = ModelFile::from_bytes(fs::read(path)?)?;
        let tensors: Vec<_> = file.tensors().iter().map(exact_q8_0).collect();
        let mut metadata = Metadata::from(&file);
        metadata.remove("general.file_type");
        write_gguf(fs::File::create(path)?, &metadata, &tensors)?;
    }
    Ok(())
}

/// A seeded matrix is codes times a power of two, and so is Q8_0 already. Routers and the rest stay in F32.
fn exact_q8_0(tensor: &quernel::Tensor) -> Tensor {
    let (name, dims, group) = (tensor.name().into(), tensor.dims().into(), TensorType::Q8_0.block_values());
    let is_router = tensor.name().contains("ffn_gate_inp");
    if tensor.rows() == 1 || is_router || !tensor.columns().is_multiple_of(group) {
        return (name, tensor.ty(), dims, tensor.data().into());
    }
    let values: Vec<f32> = tensor.data().as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)).collect();
    let largest = values.iter().map(|value| value.abs()).fold(0.0, f32::max);
    let scale = 1.0 / (1 << ((127.0 / largest) as u32).ilog2()) as f32;
    let mut data = Vec::new();
    for block in values.chunks(group) {
        data.extend_from_slice(&f32_to_f16(scale).to_le_bytes());
        for value in block {
            let code = (value / scale) as i8;
            assert!(f32::from(code) * scale == *value, "{name} is not exact in Q8_0");
            data.push(code as u8);
        }
    }
    (name, TensorType::Q8_0, dims, data)
}
