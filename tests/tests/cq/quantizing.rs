//! Writing CQ models.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use quernel::{Activity, ImportError, ImportOptions, ImportProgress, Metadata, ModelFile, Recipe, quantize};
use quernel_tests::{ARCHITECTURES, Parts, checkpoint};
use tempfile::TempDir;

use crate::{assert_fails, load, logits, relative_error, same_logits_everywhere, threads};

const TEXT: &str =
    "The sky is blue because the air scatters the shorter waves of the light more than the rest.";

fn quantized(model: &Path, recipe: Recipe, text: Option<&str>, count: usize) -> Result<Vec<u8>, ImportError> {
    let (folder, mut options) = (TempDir::new().unwrap(), ImportOptions::default());
    (options.calibration, options.pool) = (text, threads(count));
    let result = quantize(model, folder.path().join("out.gguf"), recipe, &options);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), result.iter().len());
    result.map(|()| fs::read(folder.path().join("out.gguf")).unwrap())
}

fn open(bytes: Result<Vec<u8>, ImportError>) -> ModelFile {
    ModelFile::from_bytes(bytes.unwrap()).unwrap()
}

#[test]
fn every_architecture_stays_close_and_gives_the_same_bits_everywhere() {
    for architecture in ARCHITECTURES {
        let exact = logits(&load(&open(quantized(&checkpoint(architecture), Recipe::F32, None, 1))), 64);
        let error = |recipe| {
            let file = open(quantized(&checkpoint(architecture), recipe, Some(TEXT), 1));
            assert_eq!(file.tensor("blk.0.ffn_up.weight").unwrap().cq().unwrap().type_name(), recipe.name());
            relative_error(&same_logits_everywhere(&file), &exact)
        };
        let errors = [Recipe::CQ4, Recipe::CQ3, Recipe::CQ2, Recipe::CQ1].map(error);
        let usual = logits(&load(&open(quantized(&checkpoint(architecture), Recipe::Q4_0, None, 1))), 64);
        let usual = relative_error(&usual, &exact);
        assert!(errors.is_sorted() && errors[0] < 1.5 * usual, "{architecture}: {errors:?} and {usual}");
    }
}

#[test]
fn the_bytes_depend_on_the_text_and_not_on_threads() {
    let bytes = |text, count| quantized(&checkpoint("lfm2"), Recipe::CQ4, text, count).unwrap();
    let own_text = bytes(None, 1);
    assert!(own_text == bytes(None, 2) && own_text != bytes(Some(TEXT), 1));
}

#[test]
fn calibration_spends_its_bits_on_the_columns_with_large_inputs() {
    let mut parts = Parts::of("llama", Recipe::F32);
    let (.., gains) = parts.tensors.iter_mut().find(|tensor| tensor.0 == "blk.0.ffn_norm.weight").unwrap();
    gains.chunks_mut(4).step_by(8).for_each(|gain| gain.copy_from_slice(&30f32.to_le_bytes()));
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.gguf"), parts.bytes()).unwrap();
    let file = open(quantized(&folder.path().join("in.gguf"), Recipe::CQ4, Some(TEXT), 1));

    let (.., exact) = parts.tensors.iter().find(|tensor| tensor.0 == "blk.0.ffn_up.weight").unwrap();
    let exact: Vec<f32> = bytemuck::pod_collect_to_vec(exact);
    let (cq, mut decoded) = (file.tensor("blk.0.ffn_up.weight").unwrap().cq().unwrap(), exact.clone());
    decoded.chunks_mut(cq.columns()).enumerate().for_each(|(row, out)| cq.decode_row(row, out));
    let error = |first| {
        let columns = |values: &[f32]| values[first..].iter().step_by(8).copied().collect::<Vec<_>>();
        relative_error(&columns(&decoded), &columns(&exact))
    };
    assert!(3.0 * error(0) < error(1), "{} and {}", error(0), error(1));
}

#[test]
fn the_cache_keeps_a_conversion_for_each_calibration_text() {
    let (cache, mut options) = (TempDir::new().unwrap(), ImportOptions::default());
    options.cache = Some(cache.path().into());
    for text in [TEXT, "Another text altogether."] {
        options.calibration = Some(text);
        let path =
            quernel::resolve_model(format!("{}:CQ4", checkpoint("llama").display()), &options).unwrap();
        let expected = quantized(&checkpoint("llama"), Recipe::CQ4, Some(text), 1).unwrap();
        assert!(fs::read(path).unwrap() == expected);
    }
}

#[test]
fn a_container_converts_back_to_a_file_that_any_engine_reads() {
    let (folder, bytes) =
        (TempDir::new().unwrap(), quantized(&checkpoint("llama"), Recipe::CQ4, Some(TEXT), 1));
    let path = folder.path().join("cq4.gguf");
    fs::write(&path, bytes.unwrap()).unwrap();
    let (container, floats) = (ModelFile::open(&path).unwrap(), open(quantized(&path, Recipe::F32, None, 1)));
    assert_eq!(container.get("general.architecture").unwrap().as_str(), Some("quernel-cq"));
    assert!(relative_error(&logits(&load(&container), 64), &logits(&load(&floats), 64)) < 0.05);
    let keys = |metadata: Metadata| {
        let mut keys: Vec<_> = metadata.iter().map(|(key, value)| format!("{key} {value:?}")).collect();
        keys.sort();
        keys
    };
    assert_eq!(keys(Metadata::from(&floats)), keys(Parts::of("llama", Recipe::F32).metadata));
    assert_eq!(load(&open(quantized(&path, Recipe::CQ2, Some(TEXT), 1))).architecture(), "llama");
}

#[test]
fn calibration_can_fail_or_be_cancelled_and_leaves_no_file() {
    assert_fails(
        quantized(&checkpoint("llama"), Recipe::CQ4, Some(" \n"), 1),
        &["calibration text is empty"],
    );

    let (folder, mut parts) = (TempDir::new().unwrap(), Parts::of("llama", Recipe::F16));
    parts.metadata.set("general.architecture", "mamba");
    fs::write(folder.path().join("in.gguf"), parts.bytes()).unwrap();
    assert_fails(
        quantized(&folder.path().join("in.gguf"), Recipe::CQ4, None, 1),
        &["cannot calibrate", "mamba"],
    );

    let cancel = |progress: ImportProgress<'_>| {
        assert_eq!(progress.activity, Activity::Calibrating);
        ControlFlow::Break(())
    };
    let mut options = ImportOptions::default();
    options.progress = Some(&cancel);
    let result = quantize(checkpoint("llama"), folder.path().join("out.gguf"), Recipe::CQ4, &options);
    assert!(matches!(result, Err(ImportError::Cancelled)) && fs::read_dir(&folder).unwrap().count() == 1);
}
