//! A model's folder with one file replaced: a configuration, a tokenizer, an index, a header or a shard.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use quernel::{ContextOptions, ImportOptions, LoadOptions, Model, ModelFile, Recipe};
use quernel_fuzz::{Files, model_folders, or_good_error, pick, split_safetensors};

static MODELS: LazyLock<Vec<Files>> = LazyLock::new(model_folders);

fuzz_target!(|input: (u8, u8, &[u8])| {
    let (files, content) = (pick(&MODELS, input.0), input.2);
    let (replaced, original) = pick(files, input.1);
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let content = match replaced.ends_with(".safetensors") {
        true => [&(content.len() as u64).to_le_bytes(), content, split_safetensors(original).1].concat(),
        false => content.into(),
    };
    fs::write(folder.path().join(replaced), content).unwrap();

    let (mut import, mut load) = (ImportOptions::default(), LoadOptions::default());
    import.pool = import.pool.threads(1);
    load.pool = import.pool.clone();
    let out = folder.path().join("converted");
    if or_good_error(quernel::quantize(folder.path(), &out, Recipe::F16, &import)).is_none() {
        return assert_eq!(folder.path().read_dir().unwrap().count(), files.len(), "a file was left behind");
    }
    let Some(model) = or_good_error(Model::load(ModelFile::open(out).unwrap(), &load)) else { return };
    or_good_error(model.tokenizer()).map(|tokenizer| tokenizer.encode("Hello, 世界"));
    or_good_error(model.context(&ContextOptions::default()).unwrap().evaluate(&[0]));
});
