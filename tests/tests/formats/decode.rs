use std::fs;
use std::path::PathBuf;

use quernel::{Metadata, ModelFile, Tensor};
use quernel_core::{Error, TensorType, decode};
use quernel_tests::{Parts, bits};

fn fixture(ty: TensorType) -> PathBuf {
    format!("{}/fixtures/formats/{ty}.bin", env!("CARGO_MANIFEST_DIR")).into()
}

/// A tensor with a row for each block.
fn tensor_of(ty: TensorType, blocks: &[u8]) -> Tensor {
    let dims = vec![ty.block_values(), blocks.len() / ty.block_bytes()];
    let parts = Parts { metadata: Metadata::new(), tensors: vec![("t".into(), ty, dims, blocks.into())] };
    ModelFile::from_bytes(parts.bytes()).unwrap().tensors()[0].clone()
}

#[test]
fn a_tensor_decodes_some_rows_or_names_its_type() {
    let mut row = [0.0];
    tensor_of(TensorType::F16, &[0, 0x3c, 0, 0xc0]).decode_rows(1..2, &mut row).unwrap();
    assert_eq!(row, [-2.0]);
    let message = tensor_of(TensorType::I32, &[0; 4]).decode().unwrap_err().to_string();
    assert!(message.contains("unsupported types (I32)"), "{message}");
}

#[test]
fn random_blocks_decode_to_the_values_of_gguf_py() {
    for &ty in TensorType::ALL.iter().filter(|&&ty| decode(ty, &[], &mut []).is_ok()) {
        let file = fs::read(fixture(ty)).unwrap_or_else(|error| panic!("no fixture for {ty}: {error}"));
        let count = file.len() / (ty.block_bytes() + 4 * ty.block_values());
        let (blocks, expected) = file.split_at(count * ty.block_bytes());
        let at_odd_address = [&[0], blocks].concat();
        let mut values = vec![f32::MAX; count * ty.block_values()];
        decode(ty, &at_odd_address[1..], &mut values).unwrap();
        assert!(bits(&tensor_of(ty, blocks).decode().unwrap()) == bits(&values), "{ty}");
        for (i, (value, &expected)) in values.iter().zip(expected.as_chunks().0).enumerate() {
            let expected = f32::from_le_bytes(expected);
            let same = value.to_bits() == expected.to_bits() || (value.is_nan() && expected.is_nan());
            assert!(same, "{ty}, value {i}: {value}, but gguf-py has {expected}");
        }
    }
}

#[test]
fn every_format_with_a_fixture_has_a_decoder_and_others_are_refused() {
    for &ty in TensorType::ALL {
        let expected = if fixture(ty).exists() { Ok(()) } else { Err(Error::Unsupported(ty)) };
        assert_eq!(decode(ty, &[], &mut []), expected);
    }
}

#[test]
fn wrong_lengths_are_refused() {
    let partial = decode(TensorType::Q4_0, &[0; 18], &mut [0.0; 31]);
    assert_eq!(partial, Err(Error::PartialBlock { columns: 31, block: 32 }));
    let short = decode(TensorType::Q4_0, &[0; 35], &mut [0.0; 64]);
    assert!(matches!(short, Err(Error::Length { expected: 36, actual: 35, .. })));
}
