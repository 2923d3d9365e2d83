//! Sound files, as gguf-py wrote them.

use std::fs::{self, File};

use quernel::{FileError, ModelFile};
use quernel_core::gguf::{Gguf, Value};

use crate::{contents, fixture, fixture_bytes};

fn items(value: Value<'_>) -> Vec<Value<'_>> {
    value.as_array().unwrap().iter().collect()
}

#[test]
fn values_of_every_type() {
    let file = ModelFile::open(fixture("everything.gguf")).unwrap();
    let scalars = [
        ("general.architecture", Value::String(b"test")),
        ("general.alignment", Value::U32(64)),
        ("u8", Value::U8(u8::MAX)),
        ("i8", Value::I8(i8::MIN)),
        ("u16", Value::U16(u16::MAX)),
        ("i16", Value::I16(i16::MIN)),
        ("u32", Value::U32(u32::MAX)),
        ("i32", Value::I32(i32::MIN)),
        ("u64", Value::U64(u64::MAX)),
        ("i64", Value::I64(i64::MIN)),
        ("f32", Value::F32(0.5)),
        ("f64", Value::F64(0.1)),
        ("bool", Value::Bool(true)),
        ("string", Value::String("naïve 日本".as_bytes())),
    ];
    assert_eq!(file.metadata().take(scalars.len()).collect::<Vec<_>>(), scalars);

    let array = |key| items(file.get(key).unwrap());
    assert_eq!(array("integers"), [1, -2, 3].map(Value::I32));
    assert_eq!(array("floats"), [1.5, -2.0].map(Value::F32));
    assert_eq!(array("flags"), [true, false].map(Value::Bool));
    assert_eq!(array("strings"), ["a", "", "é"].map(|text| Value::String(text.as_bytes())));
    let nested: Vec<_> = array("nested").into_iter().map(items).collect();
    assert_eq!(nested, [vec![Value::I32(1), Value::I32(2)], vec![Value::I32(3)]]);
    assert_eq!(file.get("absent"), None);
}

#[test]
fn conversions_take_any_width_and_never_wrap() {
    assert_eq!(Value::U8(7).as_u64(), Some(7));
    assert_eq!(Value::I64(7).as_u64(), Some(7));
    assert_eq!(Value::I8(-1).as_u64(), None);
    assert_eq!(Value::I8(-1).as_i64(), Some(-1));
    assert_eq!(Value::U64(u64::MAX).as_i64(), None);
    assert_eq!(Value::F32(7.0).as_u64(), None);
    assert_eq!(Value::F64(0.1).as_f32(), Some(0.1));
    assert_eq!(Value::U32(10_000).as_f32(), Some(1e4));
    assert_eq!(Value::U8(1).as_bool(), None);
    assert_eq!(Value::String(b"\xff").as_str(), None);
    assert_eq!(Value::String(b"\xff").as_bytes(), Some(&b"\xff"[..]));
}

#[test]
fn tensors_of_every_type_lie_where_gguf_py_finds_them() {
    let expected: Vec<(String, String, Vec<usize>, usize, usize)> =
        serde_json::from_slice(&fixture_bytes("everything.json")).unwrap();
    let bytes = fixture_bytes("everything.gguf");
    let gguf = Gguf::parse(&bytes).unwrap();
    let file = ModelFile::open(fixture("everything.gguf")).unwrap();
    assert_eq!(file.tensors().len(), expected.len());
    for (name, ty, dims, offset, len) in expected {
        let tensor = file.tensor(&name).unwrap();
        assert_eq!((tensor.ty().name(), tensor.dims()), (&*ty, &*dims));
        assert_eq!((tensor.columns(), tensor.rows()), (dims[0], dims[1..].iter().product()));
        assert_eq!(tensor.data(), &bytes[offset..][..len]);
        assert_eq!(gguf.tensor(&name).unwrap().offset, offset);
    }
}

#[test]
fn the_core_parser_works_at_any_address() {
    let file = ModelFile::open(fixture("everything.gguf")).unwrap();
    for shift in 0..8 {
        let shifted = [vec![0; shift], fixture_bytes("everything.gguf")].concat();
        let gguf = Gguf::parse(&shifted[shift..]).unwrap();
        assert!(gguf.metadata().eq(file.metadata()));
        assert!(gguf.tensors().map(|t| t.data).eq(file.tensors().iter().map(|t| t.data())));
        assert_eq!(gguf.get("nested"), file.get("nested"));
    }
}

#[test]
fn version_2_is_read() {
    let mut bytes = fixture_bytes("whole.gguf");
    bytes[4] = 2;
    assert_eq!(Gguf::parse(&bytes).unwrap().version(), 2);
    let whole = ModelFile::open(fixture("whole.gguf")).unwrap();
    assert_eq!(contents(&ModelFile::from_bytes(bytes).unwrap()), contents(&whole));
}

#[test]
fn a_model_within_another_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.apk");
    let model = fixture_bytes("whole.gguf");
    let len = model.len() as u64;
    let whole = ModelFile::open(fixture("whole.gguf")).unwrap();
    for offset in [0, 1, 4095, 4096, 70_001] {
        fs::write(&path, [&vec![0xaa; offset as usize], &model, &b"more"[..]].concat()).unwrap();
        let open = |offset, len| ModelFile::from_file(&File::open(&path).unwrap(), offset, len);
        assert_eq!(contents(&open(offset, len).unwrap()), contents(&whole));
        for (offset, len) in [(offset, len + 5), (offset, len - 40), (u64::MAX, 2)] {
            assert!(matches!(open(offset, len), Err(FileError::Truncated { .. })));
        }
    }
}

#[test]
fn a_tensor_outlives_its_file() {
    let tensor = ModelFile::open(fixture("whole.gguf")).unwrap().tensor("t0").unwrap().clone();
    assert_eq!(tensor.data(), [0f32, 1.0, 2.0].map(f32::to_le_bytes).as_flattened());
}

#[test]
fn spaces_accents_and_capitals_in_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mon modèle 日本.GGUF");
    fs::copy(fixture("whole.gguf"), &path).unwrap();
    assert_eq!(ModelFile::open(&path).unwrap().tensors().len(), 5);
}

#[cfg(unix)]
#[test]
fn a_link_into_a_read_only_folder() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let root = tempfile::tempdir().unwrap();
    let (folder, link) = (root.path().join("blobs"), root.path().join("link"));
    fs::create_dir(&folder).unwrap();
    fs::copy(fixture("whole.gguf"), folder.join("0123")).unwrap();
    symlink("blobs/0123", &link).unwrap();
    let set_mode = |path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    set_mode(&link, 0o444);
    set_mode(&folder, 0o555);
    let opened = ModelFile::open(&link);
    set_mode(&folder, 0o755);
    assert_eq!(opened.unwrap().tensors().len(), 5);
}
