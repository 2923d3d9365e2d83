//! Checkpoints that are too large to store, drawn again as `make_model_fixtures.py` drew them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::files::fixtures;
use crate::random::Random;

/// The folder that has a seeded model's description, and transformers' logits for it.
pub fn fixture(name: &str) -> PathBuf {
    fixtures().join("seeded").join(name)
}

/// Writes a seeded model to `folder`, as a Hugging Face checkpoint in F32.
pub fn write_checkpoint(name: &str, folder: &Path) -> Result<()> {
    let (architecture, _) = name.split_once('-').ok_or("a name starts with the architecture")?;
    fs::create_dir_all(folder)?;
    fs::copy(fixture(name).join("config.json"), folder.join("config.json"))?;
    for file in ["tokenizer.json", "tokenizer_config.json"] {
        fs::copy(fixtures().join("models").join(architecture).join(file), folder.join(file))?;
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
