//! Cactus bundles, written from the format's description, against checkpoints of the weights that they mean.

use std::fs;
use std::path::{Path, PathBuf};

use quernel::{ImportOptions, ModelFile, Recipe, quantize, resolve_model};
use quernel_core::f32_to_f16;
use quernel_tests::checkpoint;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::cq_files::Kind;
use crate::random::Random;
use crate::{assert_fails, load, logits, relative_error, same_logits_everywhere};

struct Pair {
    root: TempDir,
    bundle: PathBuf,
    /// The same weights in safetensors.
    floats: PathBuf,
}

/// A `.weights` file of plain numbers.
fn plain_file(precision: u64, shape: &[usize], scales: &[u8], data: &[u8]) -> Vec<u8> {
    let dim = |axis: usize| shape.get(axis).map_or(0, |&dim| dim as u64);
    let [rank, data_bytes, scale_bytes] = [shape.len(), data.len(), scales.len()].map(|size| size as u64);
    let fields =
        [scale_bytes.min(1), 64, rank, dim(0), dim(1), dim(2), 0, precision, data_bytes, scale_bytes];
    let mut file = b"CACT".to_vec();
    for (field, len) in fields.into_iter().zip([4, 4, 4, 8, 8, 8, 8, 4, 8, 8]) {
        file.extend(&field.to_le_bytes()[..len]);
    }
    for section in [scales, data] {
        file.resize(file.len().next_multiple_of(64), 0);
        file.extend(section);
    }
    file
}

/// A random tensor's file, its scale factor, and the values that the file holds. `turn` varies the form.
fn random_tensor(name: &str, shape: &[usize], turn: usize) -> (Vec<u8>, f64, Vec<f64>) {
    let mut random = Random(turn as u64);
    let codes: Vec<i8> = (0..shape.iter().product()).map(|_| random.next() as i8).collect();
    match *shape {
        [rows, columns] if columns.is_multiple_of(32) => {
            let (orthogonal, interleaved) =
                (name.contains("embed_tokens"), rows.is_multiple_of(4) && !turn.is_multiple_of(3));
            let (bits, group) = if orthogonal { (4, columns) } else { (1 + turn % 4, 32) };
            // Queries and keys get the same rotation where their shapes agree.
            let (file, values) =
                Kind { bits, group, columns, interleaved, orthogonal }.write(rows, turn as u64 / 2);
            (file, 4.0, values)
        }
        [channels, 1, taps] => {
            let scale = |channel: usize| (1 + channel % 3) as f32 / 256.0;
            let scales: Vec<u8> = (0..channels).flat_map(|k| f32_to_f16(scale(k)).to_le_bytes()).collect();
            let values =
                codes.iter().enumerate().map(|(k, &code)| f64::from(f32::from(code) * scale(k / taps)));
            (plain_file(0, shape, &scales, bytemuck::cast_slice(&codes)), 1.0, values.collect())
        }
        _ => {
            let centre = if shape.len() == 1 { 1.0 } else { 0.0 };
            let values = codes.iter().map(|&code| centre + f32::from(code) / 1024.0);
            let data: Vec<u8> = values.clone().flat_map(|x| f32_to_f16(x).to_le_bytes()).collect();
            (plain_file(1, shape, &[], &data), (1 + turn % 2) as f64, values.map(f64::from).collect())
        }
    }
}

impl Pair {
    fn of(architecture: &str) -> Self {
        let root = TempDir::new().unwrap();
        let [bundle, floats] = ["bundle", "floats"].map(|name| root.path().join(name));
        for folder in [&bundle, &floats] {
            fs::create_dir(folder).unwrap();
            for name in ["config.json", "tokenizer.json"] {
                fs::copy(checkpoint(architecture).join(name), folder.join(name)).unwrap();
            }
        }
        let original = fs::read(checkpoint(architecture).join("model.safetensors")).unwrap();
        let (length, rest) = original.split_first_chunk().unwrap();
        let mut header: Map<_, _> =
            serde_json::from_slice(&rest[..u64::from_le_bytes(*length) as usize]).unwrap();
        header.remove("__metadata__");

        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for (turn, (name, info)) in header.iter_mut().enumerate() {
            let shape: Vec<usize> = serde_json::from_value(info["shape"].clone()).unwrap();
            let ((file, factor, values), start) = (random_tensor(name, &shape, turn), data.len());
            let output = format!("{name}.weights");
            fs::write(bundle.join(&output), file).unwrap();
            entries.push(
                json!({ "hf_name": name, "output_name": output, "shape": shape, "scale_factor": factor }),
            );
            data.extend(values.iter().flat_map(|value| ((value / factor) as f32).to_le_bytes()));
            *info = json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] });
        }
        fs::write(bundle.join("weights_manifest.json"), json!({ "weights": entries }).to_string()).unwrap();
        let header = Value::from(header).to_string().into_bytes();
        let file = [(header.len() as u64).to_le_bytes().into(), header, data].concat();
        fs::write(floats.join("model.safetensors"), file).unwrap();
        Self { root, bundle, floats }
    }

    fn converted_logits(&self, folder: &Path) -> Vec<f32> {
        let out = self.root.path().join("out.gguf");
        quantize(folder, &out, Recipe::F32, &ImportOptions::default()).unwrap();
        logits(&load(&ModelFile::from_bytes(fs::read(out).unwrap()).unwrap()), 64)
    }
}

#[test]
fn a_bundle_runs_in_place_and_converts() {
    for architecture in ["llama", "qwen3", "lfm2", "gemma4"] {
        let pair = Pair::of(architecture);
        let exact = pair.converted_logits(&pair.floats);
        // There is no cache, so nothing can have been converted.
        let file = ModelFile::open(resolve_model(&pair.bundle, &ImportOptions::default()).unwrap()).unwrap();
        let error = relative_error(&same_logits_everywhere(&file), &exact);
        // Gemma's unscaled attention scores magnify the rounding of activations.
        assert!(error < if architecture == "gemma4" { 0.12 } else { 0.03 }, "{architecture}: {error}");
        assert!(relative_error(&pair.converted_logits(&pair.bundle), &exact) < 1e-3, "{architecture}");
    }
}

#[test]
fn a_faulty_bundle_is_refused_by_name() {
    let pair = Pair::of("llama");
    let path = pair.bundle.join("weights_manifest.json");
    let manifest: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let cases = [
        ("output_name", json!("../floats/config.json"), "not a plain path"),
        ("output_name", json!("absent.weights"), "absent.weights is missing"),
        ("output_name", json!("config.json"), "does not start as a .weights file"),
        ("output_name", json!("model.norm.weight.weights"), "has the shape [64]"),
        ("hf_name", json!("model.norm.weight"), "is repeated"),
        ("hf_name", json!(3), "no valid `hf_name`"),
        ("scale_factor", json!(0), "no valid `scale_factor`"),
    ];
    for (key, value, phrase) in cases {
        let mut changed = manifest.clone();
        let mut entries = changed["weights"].as_array_mut().unwrap().iter_mut();
        entries.find(|entry| entry["hf_name"] == "model.embed_tokens.weight").unwrap()[key] = value;
        fs::write(&path, changed.to_string()).unwrap();
        assert_fails(ModelFile::open(&pair.bundle), &[phrase]);
    }
}

#[test]
fn a_weights_file_opens_alone() {
    let (folder, kind) = (TempDir::new().unwrap(), Kind::all()[2]);
    let (path, (bytes, weights)) = (folder.path().join("one.weights"), kind.write(1, 5));
    fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    assert_fails(ModelFile::open(&path), &["one.weights", "but should have"]);
    fs::write(&path, bytes).unwrap();
    let mut row = vec![0.0; kind.columns];
    ModelFile::open(&path).unwrap().tensor("one").unwrap().cq().unwrap().decode_row(0, &mut row);
    assert!(relative_error(&row, &weights) < 1e-6);
}
