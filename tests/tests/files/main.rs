//! GGUF containers, shards and text files, through the public API.

mod damaged;
mod foreign;
mod keys;
mod reading;
mod shards;
mod text;
mod writing;

use std::path::{Path, PathBuf};

use quernel::{FileError, ModelFile};
use quernel_core::TensorType;

/// A file made by `tests/scripts/make_file_fixtures.py`.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/files").join(name)
}

fn fixture_bytes(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap()
}

/// Each tensor's name, type, shape and data. llama.cpp's tools drop trailing dimensions of one.
fn contents(file: &ModelFile) -> Vec<(&str, TensorType, [usize; 2], &[u8])> {
    file.tensors().iter().map(|t| (t.name(), t.ty(), [t.columns(), t.rows()], t.data())).collect()
}

#[track_caller]
fn assert_says(error: &FileError, words: &str) {
    assert!(error.to_string().contains(words), "`{error}` does not say `{words}`");
}
