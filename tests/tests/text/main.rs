//! Tokenizers, chat templates and sampling. `scripts/text_fixtures.py` makes the fixtures.

mod chat;
mod constraints;
mod logits;
mod sampler;
mod special_tokens;
mod template_limits;
mod tokenizer;

use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use quernel::{GgufWriter, Metadata, ModelFile, TokenError, Tokenizer};
use quernel_core::TensorType;

const VOCABULARIES: [&str; 6] = ["gpt-2", "smollm", "qwen2", "llama-bpe", "gemma4", "sentencepiece"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/text").join(name)
}

fn rows(name: &str) -> Vec<serde_json::Value> {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

fn ids(value: &serde_json::Value) -> Vec<u32> {
    serde_json::from_value(value.clone()).unwrap()
}

/// A vocabulary's file, with some keys changed.
fn edited(name: &str, edit: impl FnOnce(&mut Metadata)) -> ModelFile {
    let mut metadata = Metadata::from(&ModelFile::open(fixture(&format!("{name}.gguf"))).unwrap());
    edit(&mut metadata);
    let no_tensors: [(&str, TensorType, [usize; 1]); 0] = [];
    let bytes = GgufWriter::new(Vec::new(), &metadata, no_tensors).unwrap().finish().unwrap();
    ModelFile::from_bytes(bytes).unwrap()
}

fn load_with(name: &str, key: &str, value: impl Into<quernel::OwnedValue>) -> Result<Tokenizer, TokenError> {
    Tokenizer::from_file(&edited(name, |keys| _ = keys.set(format!("tokenizer.ggml.{key}"), value)))
}

fn load(name: &str) -> Tokenizer {
    Tokenizer::from_file(&edited(name, |_| ())).unwrap()
}

/// The id of the token that is spelled so.
fn id(tokenizer: &Tokenizer, spelling: &str) -> u32 {
    (0..tokenizer.vocab_size() as u32).find(|&id| tokenizer.token_bytes(id) == spelling.as_bytes()).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
