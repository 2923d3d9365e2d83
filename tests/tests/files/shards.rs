//! Models that `llama-gguf-split` has split.

use std::fs;
use std::path::PathBuf;

use quernel::{FileError, GgufWriter, Metadata, ModelFile};
use quernel_core::TensorType;
use tempfile::TempDir;

use crate::{assert_says, contents, fixture, fixture_bytes};

fn shard(number: usize) -> String {
    format!("split-{number:05}-of-00003.gguf")
}

fn whole() -> ModelFile {
    ModelFile::open(fixture("whole.gguf")).unwrap()
}

fn copy_shards(name: impl Fn(usize) -> String) -> (TempDir, [PathBuf; 3]) {
    let folder = tempfile::tempdir().unwrap();
    let paths = [1, 2, 3].map(|number| {
        let path = folder.path().join(name(number));
        fs::copy(fixture(&shard(number)), &path).unwrap();
        path
    });
    (folder, paths)
}

/// The last shard of three, from some other split.
fn last_shard(total_tensors: i32, tensors: &[&str]) -> Vec<u8> {
    let mut metadata = Metadata::new();
    metadata.set("split.no", 2u16).set("split.count", 3u16).set("split.tensors.count", total_tensors);
    let tensors = tensors.iter().map(|name| (name, TensorType::F32, [1]));
    let mut writer = GgufWriter::new(Vec::new(), &metadata, tensors.clone()).unwrap();
    writer.write_data(&vec![0; 4 * tensors.len()]).unwrap();
    writer.finish().unwrap()
}

#[test]
fn any_shard_opens_the_whole_model() {
    let others = ["bare-00001-of-00002.gguf", "bare-00002-of-00002.gguf", "merged.gguf"].map(String::from);
    for name in [1, 2, 3].map(shard).into_iter().chain(others) {
        let file = ModelFile::open(fixture(&name)).unwrap();
        assert_eq!(contents(&file), contents(&whole()), "{name}");
        assert_eq!(file.get("general.architecture").unwrap().as_str(), Some("llama"));
        assert_eq!(file.tensor("t4").unwrap().rows(), 5);
    }
}

#[test]
fn a_copy_of_the_metadata_is_not_that_of_a_shard() {
    let file = ModelFile::open(fixture(&shard(2))).unwrap();
    assert_eq!(Metadata::from(&file), Metadata::from(&whole()));
}

#[test]
fn names_may_have_spaces_accents_capitals_and_other_numbers() {
    let (_folder, paths) = copy_shards(|number| format!("état 00007-of-00009-{number:05}-of-00003.GGUF"));
    assert_eq!(ModelFile::open(&paths[2]).unwrap().paths(), paths);
}

#[cfg(unix)]
#[test]
fn links_are_followed_as_far_as_the_shards_names() {
    use std::os::unix::fs::symlink;
    let (folder, blobs) = copy_shards(|number| format!("blob{number}"));
    for (index, blob) in blobs.iter().enumerate() {
        symlink(blob, folder.path().join(shard(index + 1))).unwrap();
    }
    symlink(shard(2), folder.path().join("current.gguf")).unwrap();
    for name in [&shard(3), "current.gguf"] {
        assert_eq!(contents(&ModelFile::open(folder.path().join(name)).unwrap()), contents(&whole()));
    }
}

#[test]
fn a_missing_shard_is_named() {
    for (missing, opened) in [(0, 2), (1, 0), (2, 1)] {
        let (_folder, paths) = copy_shards(shard);
        fs::remove_file(&paths[missing]).unwrap();
        let error = ModelFile::open(&paths[opened]).unwrap_err();
        assert_says(&error, &format!("shard {} of 3 is missing", missing + 1));
        assert_says(&error, &shard(missing + 1));
    }
}

#[test]
fn a_foreign_or_damaged_shard_is_named() {
    let cases = [
        (fixture_bytes("whole.gguf"), "it is not a shard"),
        (fixture_bytes(&shard(2)), "it is shard 2 of 3"),
        (fixture_bytes("bare-00002-of-00002.gguf"), "it is shard 2 of 2"),
        (last_shard(9, &["t4"]), "its model has 9 tensors"),
        (last_shard(5, &["t0"]), "also has the tensor `t0`"),
        (last_shard(5, &["t4", "t5"]), "6 tensors of 5"),
        (last_shard(-1, &["t4"]), "split.tensors.count"),
        (fixture_bytes(&shard(3))[..200].to_vec(), "is truncated"),
        (b"<html>".to_vec(), "HTML"),
    ];
    for (bytes, words) in cases {
        let (_folder, paths) = copy_shards(shard);
        fs::write(&paths[2], bytes).unwrap();
        let error = ModelFile::open(&paths[0]).unwrap_err();
        assert_says(&error, &shard(3));
        assert_says(&error, words);
    }
}

#[test]
fn a_shard_that_cannot_find_the_others_says_so() {
    let (_folder, paths) = copy_shards(|number| format!("renamed{number}.gguf"));
    for opened in [ModelFile::open(&paths[0]), ModelFile::from_bytes(fixture_bytes(&shard(1)))] {
        assert!(matches!(opened, Err(FileError::LoneShard { count: 3, .. })));
    }
}
