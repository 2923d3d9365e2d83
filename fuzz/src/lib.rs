//! What the fuzz targets share: checks, and ways to make valid input out of arbitrary bytes.

mod blocks;
mod chat;
mod cq;
pub mod examples;
mod json;
mod keys;
mod tiny;

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use quernel::{LoadOptions, Metadata, Model, ModelFile, Sequence, printable};
use quernel_core::{Cpu, Level};

pub use blocks::plausible_weights;
pub use chat::{END, MARKERS, Syntax, set_vocabulary};
pub use cq::CqKind;
pub use json::{JsonMutator, join_line, split_line};
pub use keys::KeyEdit;
pub use tiny::{Parts, Shape, Tensor};

/// The vocabularies under `tests/fixtures/text`, one for each kind of tokenizer.
pub const VOCABULARIES: [&str; 6] = ["gpt-2", "smollm", "qwen2", "llama-bpe", "gemma4", "sentencepiece"];

/// The folders under `tests/fixtures` that each hold one model, with how its files' names start.
const FOLDERS: [(&str, &str); 6] = [
    ("models/llama", ""),
    ("models/qwen2", ""),
    ("models/qwen3", ""),
    ("models/lfm2", ""),
    ("models/gemma4", ""),
    ("files", "split-"),
];

/// Files, each with its name.
pub type Files = Vec<(String, Vec<u8>)>;

/// A file or folder under `tests/fixtures`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(name)
}

/// One of [`VOCABULARIES`].
pub fn vocabulary(name: &str) -> ModelFile {
    ModelFile::open(fixture(&format!("text/{name}.gguf"))).unwrap()
}

/// The names and contents of the files in a folder, in order.
pub fn files_in(folder: &Path) -> Files {
    let entries = folder.read_dir().unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file());
    let read = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap())
    };
    let mut files: Vec<_> = entries.map(read).collect();
    files.sort();
    files
}

/// The files of each model that is kept as a folder.
pub fn model_folders() -> Vec<Files> {
    let files = |(folder, start)| {
        let mut files = files_in(&fixture(folder));
        let is_expected_output = |name: &str| ["ids.json", "logits.f32", "sample.json"].contains(&name);
        files.retain(|(name, _)| name.starts_with(start) && !is_expected_output(name));
        files
    };
    let mut folders = Vec::from(FOLDERS.map(files));
    folders.push(cq::bundle(files(("models/lfm2", ""))));
    folders
}

/// The JSON header of a safetensors file, and the data after it.
pub fn split_safetensors(file: &[u8]) -> (&[u8], &[u8]) {
    let (len, rest) = file.split_first_chunk().unwrap();
    rest.split_at(u64::from_le_bytes(*len) as usize)
}

/// A file with these keys and no tensors, unless the writer refuses them.
pub fn file_of(metadata: Metadata) -> Option<ModelFile> {
    Parts { metadata, tensors: Vec::new() }.file()
}

/// A valid model, which runs on its caller's thread.
pub fn load(parts: &Parts) -> Model {
    let mut options = LoadOptions::default();
    options.pool = options.pool.threads(1);
    Model::load(parts.file().unwrap(), &options).unwrap()
}

/// Tokens of a model that depend only on `seed`.
pub fn tokens(model: &Model, seed: u64, count: usize) -> Vec<u32> {
    noise(seed).take(count).map(|byte| u32::from(byte) % model.vocab_size() as u32).collect()
}

/// The bytes of a sequence's state file.
pub fn saved(sequence: &Sequence, note: &str) -> Vec<u8> {
    let mut state = Vec::new();
    sequence.save(note, |bytes| state.write_all(bytes)).unwrap();
    state
}

/// The value, if there is one. An error has to be one line that is safe on a terminal.
#[track_caller]
pub fn or_good_error<T>(result: Result<T, impl Display>) -> Option<T> {
    let message = match result {
        Ok(value) => return Some(value),
        Err(error) => error.to_string(),
    };
    assert!(!message.is_empty() && printable(&message).to_string() == message, "{message:?}");
    None
}

/// The item that an arbitrary number stands for.
pub fn pick<T>(items: &[T], choice: impl Into<usize>) -> &T {
    &items[choice.into() % items.len()]
}

/// Every instruction set that this CPU has, scalar first.
pub fn cpus() -> Vec<Cpu> {
    Level::ALL.iter().filter_map(|&level| Cpu::new(level)).collect()
}

/// The bits of each value, with all NaNs alike.
pub fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|x| if x.is_nan() { u32::MAX } else { x.to_bits() }).collect()
}

/// Endless bytes that depend only on `seed`.
pub fn noise(seed: u64) -> impl Iterator<Item = u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(seed), next).skip(2).map(|state| (state >> 56) as u8)
}
