//! A model's folder with one file replaced: a configuration, a tokenizer, an index, a manifest or weights.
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
    let run = |file| {
        let model = or_good_error(Model::load(file, &load))?;
        or_good_error(model.tokenizer()).map(|tokenizer| tokenizer.encode("Hello, 世界"));
        or_good_error(model.context(&ContextOptions::default()).unwrap().evaluate(&[0])).map(drop)
    };
    // A bundle runs where it is.
    or_good_error(ModelFile::open(folder.path())).and_then(run);
    let out = folder.path().join("converted");
    match or_good_error(quernel::quantize(folder.path(), &out, Recipe::F16, &import)) {
        Some(()) => _ = or_good_error(ModelFile::open(out)).and_then(run),
        None => assert_eq!(folder.path().read_dir().unwrap().count(), files.len(), "a file was left behind"),
    }
});
