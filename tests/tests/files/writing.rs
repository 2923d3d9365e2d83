//! The writer, against files that gguf-py wrote.

use std::io::{ErrorKind, Write};

use quernel::{GgufWriter, Metadata, ModelFile};
use quernel_core::TensorType::{F32, Q8_0};
use quernel_core::gguf::{Gguf, Value};

use crate::{contents, fixture, fixture_bytes};

fn rewrite<W: Write>(out: W, file: &ModelFile, metadata: &Metadata, piece: usize) -> std::io::Result<W> {
    let tensors = file.tensors();
    let mut writer = GgufWriter::new(out, metadata, tensors.iter().map(|t| (t.name(), t.ty(), t.dims())))?;
    let data = tensors.iter().map(|tensor| tensor.data()).collect::<Vec<_>>().concat();
    data.chunks(piece).try_for_each(|piece| writer.write_data(piece))?;
    writer.finish()
}

fn everything() -> ModelFile {
    ModelFile::open(fixture("everything.gguf")).unwrap()
}

#[test]
fn a_copy_has_the_same_bytes_whatever_the_size_of_the_pieces() {
    let file = everything();
    for piece in [1, 7, 64, usize::MAX] {
        let copy = rewrite(Vec::new(), &file, &Metadata::from(&file), piece).unwrap();
        assert!(copy == fixture_bytes("everything.gguf"), "pieces of {piece}");
    }
}

#[test]
fn rust_values_are_encoded_as_gguf_py_encodes_them() {
    let original = Metadata::from(&everything());
    let mut metadata = original.clone();
    metadata.set("u8", u8::MAX).set("u16", u16::MAX).set("u32", u32::MAX).set("u64", u64::MAX);
    metadata.set("i8", i8::MIN).set("i16", i16::MIN).set("i32", i32::MIN).set("i64", i64::MIN);
    metadata.set("f32", 0.5f32).set("f64", 0.1).set("bool", true).set("string", String::from("naïve 日本"));
    metadata.set("integers", vec![1, -2, 3]).set("floats", &[1.5f32, -2.0][..]).set("flags", [true, false]);
    metadata.set("strings", ["a", "", "é"]);
    assert_eq!(metadata, original);
}

#[test]
fn keys_are_replaced_in_place_and_removed() {
    let mut metadata = Metadata::new();
    metadata.set("a", 1u8).set("b", 2u8).set("c", 3u8).set("a", false);
    assert_eq!(metadata.remove("b"), Some(2u8.into()));
    assert_eq!(metadata.remove("b"), None);
    assert!(metadata.iter().eq([("a", Value::Bool(false)), ("c", Value::U8(3))]));
}

#[test]
fn alignments_from_8_to_4096() {
    let file = everything();
    let mut metadata = Metadata::from(&file);
    for alignment in (3..=12).map(|power| 1usize << power) {
        metadata.set("general.alignment", alignment as u32);
        let bytes = rewrite(Vec::new(), &file, &metadata, 100).unwrap();
        assert!(Gguf::parse(&bytes).unwrap().tensors().all(|tensor| tensor.offset % alignment == 0));
        assert_eq!(contents(&ModelFile::from_bytes(bytes).unwrap()), contents(&file));
    }
}

#[test]
fn a_file_of_only_a_vocabulary_opens_with_or_without_padding() {
    let mut metadata = Metadata::new();
    metadata.set("tokenizer.ggml.tokens", ["a", "b"]);
    let writer = GgufWriter::new(Vec::new(), &metadata, [("", F32, [0]); 0]).unwrap();
    let padded = writer.finish().unwrap();
    let unpadded = padded[..=padded.iter().rposition(|&byte| byte == b'b').unwrap()].to_vec();
    assert!(unpadded.len() < padded.len());
    for bytes in [padded, unpadded] {
        assert_eq!(Metadata::from(&ModelFile::from_bytes(bytes).unwrap()), metadata);
    }
}

#[test]
fn a_header_that_could_not_be_read_is_not_written() {
    let refusal = |metadata: &Metadata, tensors: &[(&str, _, &[usize])]| {
        let mut out = Vec::new();
        let error = GgufWriter::new(&mut out, metadata, tensors.iter().copied()).unwrap_err();
        assert!(out.is_empty() && error.kind() == ErrorKind::InvalidInput);
        error.to_string()
    };
    let none = Metadata::new();
    assert!(refusal(&none, &[("w", F32, &[1]), ("w", F32, &[1])]).contains("`w` is repeated"));
    assert!(refusal(&none, &[("w", Q8_0, &[16, 2])]).contains("not whole Q8_0 blocks of 32 (`w`)"));
    assert!(refusal(&none, &[("w", F32, &[4, 0])]).contains("dimension of zero"));
    assert!(refusal(&none, &[("w", F32, &[usize::MAX, 2])]).contains("overflows"));
    assert!(refusal(&none, &[("w", F32, &[1; 5])]).contains("number of dimensions"));
    assert!(refusal(Metadata::new().set("general.alignment", 3u32), &[]).contains("power of two"));
}

#[test]
fn too_little_or_too_much_data_is_an_error() {
    let start = || GgufWriter::new(Vec::new(), &Metadata::new(), [("a", F32, [2]), ("b", F32, [2])]).unwrap();
    let mut writer = start();
    writer.write_data(&[0; 13]).unwrap();
    assert_eq!(writer.finish().unwrap_err().to_string(), "the tensor `b` still lacks 3 bytes");
    assert_eq!(
        start().write_data(&[0; 18]).unwrap_err().to_string(),
        "2 bytes were given after the last tensor"
    );
}

#[test]
fn a_full_output_is_an_error_wherever_it_fills() {
    let file = ModelFile::open(fixture("whole.gguf")).unwrap();
    for room in 0..fixture_bytes("whole.gguf").len() {
        let written = rewrite(&mut vec![0; room][..], &file, &Metadata::from(&file), 16).map(drop);
        assert_eq!(written.unwrap_err().kind(), ErrorKind::WriteZero);
    }
}
