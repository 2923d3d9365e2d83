//! Reading containers.

use std::fs;
use std::path::{Path, PathBuf};

use quernel::{LoadOptions, Model, ModelFile, Recipe, TensorType};
use quernel_tests::{Parts, context};

use crate::cq_files::Kind;
use crate::random::Random;
use crate::{assert_fails, load, relative_error, same_logits_everywhere, threads};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/cq").join(name)
}

/// Never make this fixture again: files like it are in use.
#[test]
fn version_1_opens_and_decodes_as_a_reader_in_python_does() {
    let file = ModelFile::open(fixture("version-1.gguf")).unwrap();
    let (mut sums, mut types) = (Vec::new(), Vec::new());
    for cq in file.tensors().iter().filter_map(|tensor| tensor.cq()) {
        let mut values = vec![0.0; cq.columns()];
        sums.extend((0..cq.rows()).map(|row| {
            cq.decode_row(row, &mut values);
            values.iter().zip(1u8..).map(|(value, place)| value * f32::from(place)).sum::<f32>()
        }));
        types.push(cq.type_name());
    }
    let expected: Vec<f32> = bytemuck::pod_collect_to_vec(&fs::read(fixture("version-1.f32")).unwrap());
    assert!(relative_error(&sums, &expected) < 1e-5);
    assert_eq!(types[..4], ["CQ4", "CQ3", "CQ2", "CQ1"]);
    same_logits_everywhere(&file);
    assert!(load(&file).kernel("blk.0.ffn_up.weight").unwrap().ends_with("group-64 panels"));
}

#[test]
fn damage_and_later_versions_are_named() {
    let bytes = fs::read(fixture("version-1.gguf")).unwrap();
    let changed = |after: &[u8], skip: usize, byte: u8| {
        let mut bytes = bytes.clone();
        let start = bytes.windows(after.len()).position(|window| window == after).unwrap();
        bytes[start + after.len() + skip] = byte;
        ModelFile::from_bytes(bytes)
    };
    assert_fails(changed(b"quernel.format_version", 4, 2), &["version 2", "update quernel"]);
    assert_fails(changed(b"QNCQ", 0, 0x40), &["blk.0.", "flags 0x40"]);
    assert_fails(changed(b"QNCQ", 64, 48), &["blk.0.", "group size is 48"]);
}

/// With layers that add nothing, the logits are one product of the head and a normalized embedding.
#[test]
fn a_fused_product_of_few_or_many_rows_equals_f64_arithmetic() {
    let kind = Kind { bits: 4, group: 32, columns: 64, interleaved: true, orthogonal: false };
    for rows in [192, 4164] {
        let (mut parts, embedding) = (Parts::of("llama", Recipe::F32), Random(1).floats(rows * 64));
        parts.metadata.set("general.architecture", "quernel-cq").set("quernel.architecture", "llama");
        parts.metadata.set("quernel.format_version", 1u32);
        parts.tensors.retain(|tensor| tensor.0.starts_with("blk.") || tensor.0.starts_with("rope"));
        parts
            .tensors
            .iter_mut()
            .filter(|tensor| tensor.0.starts_with("blk."))
            .for_each(|tensor| tensor.3.fill(0));
        let (head, weights) = kind.write(rows, 2);
        parts.tensors.extend([
            (
                "token_embd.weight".into(),
                TensorType::F32,
                vec![64, rows],
                bytemuck::cast_slice(&embedding).into(),
            ),
            ("output_norm.weight".into(), TensorType::F32, vec![64], 1f32.to_le_bytes().repeat(64)),
            ("output.weight".into(), TensorType::I8, vec![head.len()], head),
        ]);
        let input = &embedding[7 * 64..][..64];
        let dot = |a: &[f64]| a.iter().zip(input).map(|(a, &x)| a * f64::from(x)).sum::<f64>();
        let rms = f64::from(input.iter().map(|x| x * x).sum::<f32>() / 64.0).sqrt();
        let exact: Vec<f64> = weights.chunks(64).map(|row| dot(row) / rms).collect();

        for pool in [Default::default(), threads(3)] {
            let mut options = LoadOptions::default();
            options.pool = pool;
            let model: Model = parts.load(&options).unwrap();
            let logits = context(&model, 8, 8).evaluate(&[7]).unwrap().to_vec();
            assert!(relative_error(&logits, &exact) < 0.01, "{rows} rows");
            assert!(logits.iter().zip(&exact).all(|(&a, e)| (f64::from(a) - e).abs() < 0.15), "{rows} rows");
        }
    }
}
