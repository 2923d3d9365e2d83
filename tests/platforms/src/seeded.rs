//! Checkpoints whose weights are not stored, drawn again as the scripts that made their fixtures drew them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::files::fixtures;
use crate::random::Random;

/// A very small model of each kind that has no stored checkpoint. `make_family_fixtures.py` describes them.
pub const FAMILIES: [&str; 11] = [
    "gemma3",
    "smollm3",
    "granite",
    "mistral3",
    "phi3",
    "qwen35",
    "lfm3",
    "qwen3moe",
    "qwen35moe",
    "lfm2moe",
    "gemma4-experts",
];

/// Encoders, which share the tokenizer of the first. `make_encoder_fixtures.py` describes them.
pub const ENCODERS: [&str; 3] = ["bert", "bert-cross", "nomic-bert"];

/// The folder that has a seeded model's description, and transformers' results for it.
pub fn fixture(name: &str) -> PathBuf {
    fixtures().join("seeded").join(name)
}

/// Writes a seeded model to `folder`, as a Hugging Face checkpoint in F32.
pub fn write_checkpoint(name: &str, folder: &Path) -> Result<()> {
    // The larger models are named after the stored checkpoint that lends its tokenizer. Llama's serves the others.
    let stored = |architecture| fixtures().join("models").join(architecture);
    let lender = name.split('-').next().map(stored).filter(|it| it.exists() && !FAMILIES.contains(&name));
    let lender = lender
        .unwrap_or_else(|| if ENCODERS.contains(&name) { fixture(ENCODERS[0]) } else { stored("llama") });
    fs::create_dir_all(folder)?;
    fs::copy(fixture(name).join("config.json"), folder.join("config.json"))?;
    for file in ["tokenizer.json", "tokenizer_config.json"] {
        fs::copy(lender.join(file), folder.join(file))?;
    }

    let (mut random, mut entries, mut data) = (Random::default(), Vec::new(), Vec::new());
    for line in fs::read_to_string(fixture(name).join("tensors.txt"))?.lines() {
        let [tensor, offset, shift, dims @ ..] = &line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("{line:?} is not NAME OFFSET SHIFT DIMENSION...").into());
        };
        let (offset, divisor) = (offset.parse::<f32>()?, (1 << shift.parse::<u8>()?) as f32);
        let dims = dims.iter().map(|dim| Ok(dim.parse()?)).collect::<Result<Vec<usize>>>()?;
        let start = data.len();
        for _ in 0..dims.iter().product() {
            data.extend_from_slice(&(offset + f32::from(random.code()) / divisor).to_le_bytes());
        }
        let range = [start, data.len()];
        entries.push(format!(r#""{tensor}":{{"dtype":"F32","shape":{dims:?},"data_offsets":{range:?}}}"#));
    }
    let header = format!("{{{}}}", entries.join(","));
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat();
    Ok(fs::write(folder.join("model.safetensors"), file)?)
}
