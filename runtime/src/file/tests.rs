//! The parts that the public API does not reach.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use quernel_core::TensorType;
use quernel_core::gguf::Array;

use super::*;
use crate::os::memory::Buffer;

fn file_bytes(metadata: &Metadata, types: &[TensorType]) -> Vec<u8> {
    let tensors = types.iter().enumerate().map(|(index, &ty)| (format!("t{index}"), ty, [ty.block_values()]));
    let mut writer = GgufWriter::new(Vec::new(), metadata, tensors).unwrap();
    writer.write_data(&vec![0; types.iter().map(|ty| ty.block_bytes()).sum()]).unwrap();
    writer.finish().unwrap()
}

fn file_with(metadata: &Metadata) -> ModelFile {
    ModelFile::from_bytes(file_bytes(metadata, &[])).unwrap()
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T, FileError>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "`{message}` does not say `{words}`");
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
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
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/files");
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

#[test]
fn buffers_are_zeroed_aligned_and_fallible() {
    for allocate in [Buffer::zeroed, Buffer::huge] {
        for len in [0, 1, 65, 70_001, (2 << 20) + 1] {
            let mut buffer = allocate(len).unwrap();
            assert_eq!(buffer.as_ptr().addr() % 64, 0);
            assert!(*buffer == *vec![0; len]);
            buffer.fill(7);
            assert!(*Bytes::from(buffer) == *vec![7; len]);
        }
        for len in [isize::MAX as usize + 1, usize::MAX] {
            assert_eq!(allocate(len).err().unwrap().kind(), ErrorKind::OutOfMemory);
        }
    }
}

#[test]
fn bytes_stay_the_same_when_sliced_released_and_populated() {
    let data: Vec<u8> = (0..100_000u32).map(|index| (index % 251) as u8).collect();
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&data).unwrap();
    let copy = Buffer::read(file.as_file(), 0, data.len()).unwrap();
    for bytes in [Bytes::open(file.path()).unwrap(), data.clone().into(), copy.into()] {
        for range in [0..0, 0..99_999, 4090..9000, 99_999..99_999] {
            let part = bytes.slice(1..100_000).slice(range.clone());
            part.populate();
            part.release();
            assert!(*part == data[1..][range]);
        }
        assert!(*bytes == data);
    }
}

/// The resident kilobytes of the mapping that holds these bytes.
#[cfg(target_os = "linux")]
fn resident_kilobytes(bytes: &[u8]) -> usize {
    let holds = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        range.contains(&bytes.as_ptr().addr()).then_some(())
    };
    let maps = fs::read_to_string("/proc/self/smaps").unwrap();
    let rss =
        maps.lines().skip_while(|line| holds(line).is_none()).find_map(|line| line.strip_prefix("Rss:"));
    rss.unwrap().trim_end_matches("kB").trim().parse().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn populating_and_releasing_change_the_resident_set() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&vec![1; 4 << 20]).unwrap();
    let bytes = Bytes::open(file.path()).unwrap();
    assert_eq!(resident_kilobytes(&bytes), 0);
    bytes.populate();
    assert_eq!(resident_kilobytes(&bytes), 4096);
    bytes.slice(0..2 << 20).release();
    assert_eq!(resident_kilobytes(&bytes), 2048);
}

#[test]
fn an_output_appears_only_when_committed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.gguf");
    fs::write(&path, "old").unwrap();
    let start = || {
        let mut file = AtomicFile::create(&path).unwrap();
        file.write_all(b"new").and_then(|()| file.flush()).unwrap();
        file
    };
    drop(start());
    assert_eq!(names_in(folder.path()), ["out.gguf"]);
    let file = start();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    file.commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(names_in(folder.path()), ["out.gguf"]);
}

#[test]
fn abandoned_drafts_are_removed_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let mut live = AtomicFile::create(&path).unwrap();
    for name in [".0123456789abcdef.quernel-partial", "mine.partial", "mine.quernel-partial"] {
        fs::write(folder.path().join(name), "x").unwrap();
    }
    AtomicFile::create(&path).unwrap().commit().unwrap();
    live.write_all(b"last").unwrap();
    live.commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"last");
    assert_eq!(names_in(folder.path()), ["mine.partial", "mine.quernel-partial", "out"]);
}

#[test]
fn writers_at_once_all_succeed_and_one_wins_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("out");
    std::thread::scope(|scope| {
        for id in 0..4 {
            scope.spawn(move || {
                for _ in 0..5 {
                    let mut file = AtomicFile::create(path).unwrap();
                    file.write_all(&vec![id; 300_000]).unwrap();
                    file.commit().unwrap();
                }
            });
        }
    });
    let bytes = fs::read(path).unwrap();
    assert!(bytes == vec![bytes[0]; 300_000]);
    assert_eq!(names_in(folder.path()), ["out"]);
}

#[test]
fn an_output_that_cannot_be_written_is_named_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    assert_says(AtomicFile::create(folder.path()), "it is a folder");
    for name in ["absent/out.gguf", "absent/", &"x".repeat(300)] {
        assert_says(AtomicFile::create(&folder.path().join(name)), name);
    }
    assert!(names_in(folder.path()).is_empty());
}

#[cfg(unix)]
#[test]
fn an_output_may_not_be_an_input_by_any_name() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("in"), "x").unwrap();
    fs::write(at("other"), "x").unwrap();
    fs::hard_link(at("in"), at("hard")).unwrap();
    std::os::unix::fs::symlink("in", at("soft")).unwrap();
    for name in ["in", "./in", "hard", "soft"] {
        assert_says(check_output_is_not_input(&at(name), [at("other"), at("in")]), "is also an input");
    }
    for name in ["other", "new"] {
        check_output_is_not_input(&at(name), [at("in"), at("absent")]).unwrap();
    }
}

#[test]
fn names_from_strangers_stay_in_their_folder() {
    let folder = Path::new("cache");
    for name in ["model.gguf", "Q4_K_M/é 1.gguf", ".gitattributes", "a..b", "config.json", "com10.txt"] {
        assert_eq!(safe_join(folder, name).unwrap(), folder.join(name));
    }
    let escapes = ["", ".", "..", "../x", "a/../../x", "/x", "a//b", "a/", ".. /x", "a\0b", "a\nb"];
    let on_windows =
        [r"..\x", r"\\host\x", "C:x", "C:/x", "a:stream", "x.", "NUL", "a/con.txt", "com1 .gguf", "LPT²"];
    for name in escapes.into_iter().chain(on_windows) {
        assert!(matches!(safe_join(folder, name), Err(FileError::UnsafeName { .. })), "{name:?}");
    }
}
