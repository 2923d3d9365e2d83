//! Things that people open by mistake.

use quernel::{FileError, ForeignFile, ModelFile};

use crate::{assert_says, fixture, fixture_bytes};

#[test]
fn each_is_called_what_it_is_with_the_next_step() {
    let lfs = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a2146\nsize 12345\n";
    let tar = [&b"model.gguf"[..], &[0; 247], b"ustar"].concat();
    let safetensors = fixture_bytes("../models/llama/model.safetensors");
    let cases: [(&[u8], ForeignFile, &str); 19] = [
        (b"", ForeignFile::Empty, "empty; download it again"),
        (&[0; 4096], ForeignFile::Zeros, "unfinished download"),
        (lfs, ForeignFile::LfsPointer, "git lfs pull"),
        (b"\n <!DOCTYPE html><html>", ForeignFile::WebPage, "/resolve/"),
        (b"\xef\xbb\xbf<?xml version=\"1.0\"?><Error>", ForeignFile::WebPage, "not a model"),
        (b"{\"error\": \"Invalid credentials\"}", ForeignFile::Json, "server's error"),
        (b"Entry not found", ForeignFile::Text, "server's error"),
        (b"lmgg\x00\x7d\0\0", ForeignFile::OldGgml, "old GGML"),
        (b"fmgg\x01\0\0\0", ForeignFile::OldGgml, "old GGML"),
        (b"tjgg\x03\0\0\0", ForeignFile::OldGgml, "get a current GGUF file"),
        (b"GGUF\x01\0\0\0", ForeignFile::OldGgml, "before GGUF version 2"),
        (b"GGUF\x04\0\0\0", ForeignFile::Version(4), "version 4"),
        (&fixture_bytes("big-endian.gguf"), ForeignFile::BigEndian, "gguf-convert-endian"),
        (&safetensors, ForeignFile::Safetensors, "name the folder"),
        (b"\x1f\x8b\0\0\0\0\0\0{\"a\":", ForeignFile::Safetensors, "name the folder"),
        (b"PK\x03\x04\0\0\x08\x08", ForeignFile::Zip, "PyTorch"),
        (b"\x1f\x8b\x08\0\0\0\0\0\0\x03", ForeignFile::Archive, "unpack"),
        (&tar, ForeignFile::Archive, "unpack"),
        (b"\x7fELF\x02\x01\x01", ForeignFile::Unknown, "not a GGUF file"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.gguf");
    for (bytes, expected, words) in cases {
        std::fs::write(&path, bytes).unwrap();
        let error = ModelFile::open(&path).unwrap_err();
        assert!(
            matches!(error, FileError::Foreign { kind, .. } if kind == expected),
            "{expected:?}: {error}"
        );
        assert_says(&error, "model.gguf is ");
        assert_says(&error, words);
    }
}

#[test]
fn a_folder_and_a_missing_file() {
    assert_says(&ModelFile::open(fixture("")).unwrap_err(), "is a folder");
    let error = ModelFile::open(fixture("absent.gguf")).unwrap_err();
    assert_says(&error, "absent.gguf");
    assert!(matches!(error, FileError::Read { error, .. } if error.kind() == std::io::ErrorKind::NotFound));
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_without_waiting_for_its_writer() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    assert_says(&ModelFile::open(&path).unwrap_err(), "is a pipe or device");
}
