//! GGUF files that break the format's rules or our limits.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quernel::{FileError, Metadata, ModelFile};
use quernel_core::TensorType;
use quernel_core::gguf::{ErrorKind, Gguf, Value, limits};

use crate::{assert_says, fixture_bytes};

const F32: u32 = 0;
const Q8_0: u32 = 8;

const U8: u32 = 0;
const U32: u32 = 4;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
const U64: u32 = 10;

/// Spells out a header field by field, with no regard for the rules.
struct Raw(Vec<u8>);

impl Raw {
    fn new(tensors: u64, keys: u64) -> Self {
        Self(b"GGUF".to_vec()).u32(3).u64(tensors).u64(keys)
    }

    fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    fn u32(self, number: u32) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    fn u64(self, number: u64) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    fn string(self, text: impl AsRef<[u8]>) -> Self {
        self.u64(text.as_ref().len() as u64).bytes(text.as_ref())
    }

    fn key(self, key: &str, ty: u32) -> Self {
        self.string(key).u32(ty)
    }

    fn tensor(self, name: &str, dims: &[u64], ty: u32, offset: u64) -> Self {
        let named = self.string(name).u32(dims.len() as u32);
        dims.iter().fold(named, |raw, &dim| raw.u64(dim)).u32(ty).u64(offset)
    }

    /// Opens it, with room for a little tensor data.
    fn open(self) -> Result<ModelFile, FileError> {
        ModelFile::from_bytes(self.bytes(&[0; 256]).0)
    }

    /// The key or tensor that is blamed, and what for.
    #[track_caller]
    fn fault(self) -> (String, ErrorKind) {
        match self.open() {
            Err(FileError::Malformed { name, error, .. }) => (name.unwrap_or_default(), error.kind()),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_cut_at_any_byte_gives_the_bytes_needed_and_present() {
    let bytes = fixture_bytes("everything.gguf");
    let tensors: Vec<_> = Gguf::parse(&bytes).unwrap().tensors().collect();
    let start = tensors[0].offset;
    let end = tensors.iter().map(|tensor| tensor.offset + tensor.data.len()).max().unwrap();
    for cut in 1..end {
        let error = ModelFile::from_bytes(bytes[..cut].to_vec()).unwrap_err();
        let FileError::Truncated { needed, present, .. } = error else { panic!("at {cut}: {error}") };
        assert_eq!(present, cut as u64);
        assert!(present < needed && needed <= end as u64, "{error}");
        assert!(cut < start || needed == end as u64, "{error}");
        assert_says(&error, &format!("truncated: it needs at least {needed} bytes and has {present}"));
    }
    // Only padding follows the last tensor.
    assert!(ModelFile::from_bytes(bytes[..end].to_vec()).is_ok());
}

#[test]
fn counts_above_the_limits_are_refused() {
    for huge in [1 << 31, 1 << 32, (1 << 32) + 1, 1 << 61, u64::MAX] {
        let cases = [
            (Raw::new(huge, 0), limits::TENSORS),
            (Raw::new(0, huge), limits::KEYS),
            (Raw::new(0, 1).u64(huge), limits::NAME_BYTES),
            (Raw::new(1, 0).u64(huge), limits::NAME_BYTES),
            (Raw::new(0, 1).key("k", STRING).u64(huge), limits::STRING_BYTES),
            (Raw::new(0, 1).key("k", ARRAY).u32(U64).u64(huge), limits::ARRAY_ITEMS),
            (Raw::new(0, 1).key("k", ARRAY).u32(STRING).u64(1).u64(huge), limits::STRING_BYTES),
        ];
        for (raw, expected) in cases {
            let (_, kind) = raw.fault();
            assert!(
                matches!(kind, ErrorKind::Limit { found, limit, .. } if (found, limit) == (huge, expected))
            );
        }
    }
}

#[test]
fn a_count_that_the_file_cannot_hold_is_refused_before_any_item_is_read() {
    let items = limits::ARRAY_ITEMS as u64;
    for (ty, least_bytes) in [(U8, 1), (U64, 8), (STRING, 8), (ARRAY, 12)] {
        let raw = Raw::new(0, 1).key("k", ARRAY).u32(ty).u64(items);
        let expected = raw.0.len() as u64 + items * least_bytes;
        assert!(matches!(raw.open(), Err(FileError::Truncated { needed, .. }) if needed == expected));
    }
}

#[test]
fn sizes_that_overflow() {
    let overflowing: [(&[u64], u64); 5] = [
        (&[1 << 32, 1 << 32], 0),
        (&[1 << 16, 1 << 16, 1 << 16, 1 << 16], 0),
        (&[1 << 62], 0),
        (&[u64::MAX], 0),
        (&[8], u64::MAX - 31),
    ];
    for (dims, offset) in overflowing {
        assert_eq!(Raw::new(1, 0).tensor("w", dims, F32, offset).fault(), ("w".into(), ErrorKind::Overflow));
    }
    // These would wrap to a small number in 32 bits, or once the header's size is added.
    assert!(Raw::new(1, 0).tensor("w", &[(1 << 30) + 1], F32, 0).open().is_err());
    assert!(Raw::new(1, 0).tensor("w", &[1], F32, 1 << 32).open().is_err());
    assert!(Raw::new(1, 0).tensor("w", &[1], F32, u64::MAX - 63).open().is_err());
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| (1..depth).fold(Raw::new(0, 1).key("k", ARRAY), |raw, _| raw.u32(ARRAY).u64(1));
    let file = nested(limits::NESTING).u32(U8).u64(0).open().unwrap();
    let levels = std::iter::successors(file.get("k"), |value| value.as_array()?.iter().next());
    assert_eq!(levels.count(), limits::NESTING);
    for depth in [limits::NESTING + 1, 100_000] {
        assert_says(&nested(depth).u32(U8).u64(0).open().unwrap_err(), "`k`: at byte 133, the nesting");
    }
}

#[test]
fn bad_alignments() {
    let with = |ty| Raw::new(0, 1).key("general.alignment", ty);
    for raw in [with(U32).u32(0), with(U32).u32(3), with(U32).u32(24), with(U32).u32(1 << 31), with(STRING)] {
        assert_eq!(raw.fault().1, ErrorKind::Alignment);
    }
    assert!(with(U64).u64(8).open().is_ok());
    assert_eq!(Raw::new(1, 0).tensor("w", &[1], F32, 4).fault(), ("w".into(), ErrorKind::Misaligned));
}

#[test]
fn bad_shapes() {
    let fault = |dims, ty| Raw::new(1, 0).tensor("w", dims, ty, 0).fault().1;
    assert_eq!(fault(&[0, 1 << 30], F32), ErrorKind::EmptyTensor);
    assert_eq!(fault(&[16, 2], Q8_0), ErrorKind::PartialBlock { columns: 16, ty: TensorType::Q8_0 });
    assert!(matches!(fault(&[1; 5], F32), ErrorKind::Limit { found: 5, limit: 4, .. }));
}

#[test]
fn a_tensor_without_dimensions_is_one_value() {
    let file = Raw::new(1, 0).tensor("w", &[], F32, 0).open().unwrap();
    let tensor = &file.tensors()[0];
    assert_eq!((tensor.dims(), tensor.rows(), tensor.columns(), tensor.data().len()), (&[][..], 1, 1, 4));
}

#[test]
fn bad_names_and_value_types() {
    assert_eq!(Raw::new(0, 1).string(b"\xff").fault().1, ErrorKind::NameNotUtf8);
    assert_eq!(Raw::new(0, 1).key("k", 13).fault(), ("k".into(), ErrorKind::ValueType(13)));
    assert_eq!(Raw::new(0, 1).key("k", ARRAY).u32(99).fault(), ("k".into(), ErrorKind::ValueType(99)));
}

#[test]
fn strings_need_not_be_utf8() {
    let file = Raw::new(0, 1).key("tokens", ARRAY).u32(STRING).u64(1).string(b"\xe4\xb8").open().unwrap();
    let tokens = file.get("tokens").unwrap().as_array().unwrap();
    assert!(tokens.iter().eq([Value::String(b"\xe4\xb8")]));
}

#[test]
fn repeats_and_overlaps() {
    let keys = Raw::new(0, 2).key("k", U32).u32(1).key("k", U32).u32(2);
    assert_says(&keys.open().unwrap_err(), "the key `k` is repeated");
    let pair =
        |second, ty, offset| Raw::new(2, 0).tensor("a", &[16], F32, 64).tensor(second, &[16], ty, offset);
    assert_says(&pair("a", F32, 0).open().unwrap_err(), "the tensor `a` is repeated");
    assert_says(&pair("b", F32, 32).open().unwrap_err(), "`b` and `a` overlap");
    assert_says(&pair("b", F32, 64).open().unwrap_err(), "`a` and `b` overlap");
    assert_says(&pair("b", F32, 96).open().unwrap_err(), "`a` and `b` overlap");
    assert!(pair("b", F32, 0).open().is_ok() && pair("b", F32, 128).open().is_ok());
}

#[test]
fn tensors_of_unknown_types_are_listed_and_the_rest_is_usable() {
    let raw = Raw::new(3, 0).tensor("a", &[7], 4, 0).tensor("b", &[8], F32, 32).tensor("c", &[9], 139, 64);
    let file = raw.open().unwrap();
    assert_eq!(file.unknown_tensors().collect::<Vec<_>>(), [("a", 4), ("c", 139)]);
    assert!(file.tensors().iter().map(|tensor| tensor.name()).eq(["b"]));
}

#[test]
fn names_reach_messages_escaped_and_short() {
    let name = format!("\x1b[2J\u{9b}\u{202e}{}", "x".repeat(60_000));
    let errors = [
        Raw::new(0, 1).key(&name, 13),
        Raw::new(0, 2).key(&name, U32).u32(1).key(&name, U32).u32(1),
        Raw::new(2, 0).tensor(&name, &[1], F32, 0).tensor(&name, &[1], F32, 32),
        Raw::new(2, 0).tensor(&name, &[1], F32, 0).tensor("b", &[1], F32, 0),
    ];
    for error in errors.map(|raw| raw.open().unwrap_err()) {
        assert_says(&error, r"\u{1b}[2J\u{9b}\u{202e}xxx");
        assert!(error.to_string().is_ascii() && error.to_string().len() < 400);
    }
    assert_says(&ModelFile::open("no\x1bfile").unwrap_err(), r"cannot read no\u{1b}file");
}

/// Anything quadratic would take minutes here.
#[test]
fn the_most_keys_and_tensors_open() {
    let mut raw = Raw::new(limits::TENSORS as u64, limits::KEYS as u64).key("general.alignment", U32).u32(4);
    for index in 1..limits::KEYS {
        raw = raw.key(&index.to_string(), U32).u32(0);
    }
    for index in (0..limits::TENSORS).rev() {
        raw = raw.tensor(&index.to_string(), &[1], F32, 4 * index as u64);
    }
    let file = raw.bytes(&vec![0; 4 * limits::TENSORS]).open().unwrap();
    assert_eq!(file.tensors().len(), limits::TENSORS);
    assert_eq!(Metadata::from(&file).iter().len(), limits::KEYS);
}

fn check_lengths(value: Value<'_>) {
    if let Some(array) = value.as_array() {
        assert_eq!(array.iter().inspect(|&item| check_lengths(item)).count(), array.len());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_header_is_refused_or_consistent(
        damage in prop::collection::vec((0..2200usize, prop_oneof![0..14u8, any::<u8>()]), 1..4),
    ) {
        let mut bytes = fixture_bytes("everything.gguf");
        damage.into_iter().for_each(|(offset, byte)| bytes[offset] = byte);
        match ModelFile::from_bytes(bytes) {
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
            Ok(file) => {
                file.metadata().for_each(|(_, value)| check_lengths(value));
                for tensor in file.tensors() {
                    let row_bytes = tensor.ty().bytes_for(tensor.columns()).unwrap();
                    prop_assert_eq!(tensor.data().len(), tensor.rows() * row_bytes);
                }
            }
        }
    }
}
