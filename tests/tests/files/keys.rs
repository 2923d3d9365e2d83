//! Keys and tensor types, as the layers above a file read them.

use std::path::Path;

use quernel::gguf::Array;
use quernel::{FileError, GgufWriter, Metadata, TensorType};
use quernel_base::keys::TypedKeys;
use quernel_engine::ModelFile;

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T, FileError>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "`{message}` does not say `{words}`");
}

fn file_bytes(metadata: &Metadata, types: &[TensorType]) -> Vec<u8> {
    let tensors = types.iter().enumerate().map(|(index, &ty)| (format!("t{index}"), ty, [ty.block_values()]));
    let mut writer = GgufWriter::new(Vec::new(), metadata, tensors).unwrap();
    writer.write_data(&vec![0; types.iter().map(|ty| ty.block_bytes()).sum()]).unwrap();
    writer.finish().unwrap()
}

fn file_with(metadata: &Metadata) -> ModelFile {
    ModelFile::from_bytes(file_bytes(metadata, &[])).unwrap()
}

#[test]
fn getters_take_any_width_and_name_the_key() {
    let file = file_with(
        Metadata::new()
            .set("small", 7u8)
            .set("wide", 1u64 << 32)
            .set("minus", -1)
            .set("text", "a\x1b")
            .set("on", true),
    );
    assert_eq!(file.required::<usize>("small").unwrap(), 7);
    assert_eq!(file.required::<f32>("small").unwrap(), 7.0);
    assert_eq!(file.required::<&str>("text").unwrap(), "a\x1b");
    assert_eq!(file.optional::<bool>("on").unwrap(), Some(true));
    assert_eq!(file.optional::<u32>("absent").unwrap(), None);
    assert_says(file.required::<u32>("absent"), "lacks the key `absent`");
    assert_says(
        file.optional::<u32>("wide"),
        "`wide` should be an integer from 0 to 4294967295, but is 4294967296",
    );
    assert_says(file.optional::<usize>("minus"), "but is -1");
    assert_says(file.required::<Array>("text"), r"should be an array, but is the string `a\u{1b}`");
}

#[test]
fn a_per_layer_key_is_a_number_or_an_array() {
    let file = file_with(Metadata::new().set("one", 8u32).set("each", [0, 8, 4]).set("bad", [1, -1, 1]));
    assert_eq!(file.per_layer::<usize>("one", 3).unwrap(), Some(vec![8; 3]));
    assert_eq!(file.per_layer::<usize>("each", 3).unwrap(), Some(vec![0, 8, 4]));
    assert_eq!(file.per_layer::<usize>("absent", 3).unwrap(), None);
    assert_says(file.per_layer::<usize>("each", 4), "each of 4 layers, but is an array of 3 items");
    assert_says(file.per_layer::<usize>("bad", 3), "`bad`");
}

#[test]
fn files_that_accompany_a_model_are_called_what_they_are() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/files");
    let check = |name| ModelFile::open(fixtures.join(name)).unwrap().check_is_language_model();
    assert_says(check("adapter.gguf"), "adapter.gguf is a LoRA adapter");
    assert_says(check("mmproj.gguf"), "mmproj.gguf is a vision or audio projector");
    check("whole.gguf").unwrap();
    let with = |key, value: &str| file_with(Metadata::new().set(key, value)).check_is_language_model();
    assert_says(with("general.architecture", "clip"), "projector");
    assert_says(with("general.type", "imatrix"), "importance matrix");
    with("general.type", "model").unwrap();
}

#[test]
fn all_unusable_tensor_types_are_named_at_once() {
    use TensorType::{F32, I8, I16, Q8_K};
    let mut bytes = file_bytes(&Metadata::new(), &[F32, F32, F32, F32, Q8_K, I8, I8]);
    for (name, id) in [(b"t1", 139), (b"t2", 4), (b"t3", 139)] {
        // The type follows the name, the number of dimensions and the one dimension.
        let name_start = bytes.windows(2).position(|window| window == name).unwrap();
        bytes[name_start + 2 + 4 + 8] = id;
    }
    assert_says(
        ModelFile::from_bytes(bytes).unwrap().check_tensor_types(|ty| matches!(ty, F32 | I16)),
        "unknown type ids (4, 139) and unsupported types (Q8_K, I8); choose a file in the supported types: F32, I16",
    );
    let plain = ModelFile::from_bytes(file_bytes(&Metadata::new(), &[F32])).unwrap();
    plain.check_tensor_types(|ty| ty == F32).unwrap();
}
