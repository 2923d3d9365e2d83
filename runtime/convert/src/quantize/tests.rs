use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use quernel_core::{TensorType, decode};
use quernel_engine::{FileError, ModelFile, Pool, PoolOptions, Tensor};
use tempfile::TempDir;

use super::write::QuantizeProgress;
use super::*;
use crate::gguf::{GgufWriter, Metadata};

const TENSORS: [(&str, [usize; 2]); 4] = [
    ("token_embd.weight", [256, 37]),
    ("blk.0.attn_norm.weight", [256, 1]),
    ("blk.0.attn_q.weight", [96, 50]),
    ("blk.0.ffn_up.weight", [512, 19]),
];

/// An F32 model in a folder of its own. `spoil` may change the weights of the last tensor.
fn model(spoil: impl Fn(&mut [f32])) -> (TempDir, ModelFile) {
    let mut metadata = Metadata::new();
    metadata.set("general.name", "waves").set("general.file_type", 0u32);
    metadata.set("split.no", 0u16).set("split.count", 1u16).set("split.tensors.count", 4i32);
    let listing = TENSORS.map(|(name, dims)| (name, TensorType::F32, dims));
    let mut writer = GgufWriter::new(Vec::new(), &metadata, listing).unwrap();
    for (index, (_, [columns, rows])) in TENSORS.into_iter().enumerate() {
        let mut values: Vec<_> =
            (0..columns * rows).map(|i| libm::sinf((i * i % 9973 + index) as f32)).collect();
        if index == TENSORS.len() - 1 {
            spoil(&mut values);
        }
        values.iter().for_each(|value| writer.write_data(&value.to_le_bytes()).unwrap());
    }
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("in.gguf");
    fs::write(&path, writer.finish().unwrap()).unwrap();
    (folder, ModelFile::open(path).unwrap())
}

fn pool(threads: usize) -> Pool {
    Pool::new(&PoolOptions::default().threads(threads).oversubscribe(true).work_per_thread(0))
}

/// The recipes here do not calibrate.
fn write(
    file: &ModelFile,
    path: &Path,
    recipe: Recipe,
    pool: &Pool,
    progress: &mut dyn FnMut(QuantizeProgress) -> ControlFlow<()>,
) -> Result<(), QuantizeError> {
    let calibration =
        Calibration { text: None, pool: &PoolOptions::default(), progress: &|_, _| ControlFlow::Break(()) };
    super::write(file, path, recipe, pool, &calibration, progress)
}

fn quantize(
    file: &ModelFile,
    path: &Path,
    recipe: Recipe,
    threads: usize,
) -> Result<ModelFile, QuantizeError> {
    write(file, path, recipe, &pool(threads), &mut |_| ControlFlow::Continue(()))?;
    Ok(ModelFile::open(path)?)
}

fn values(tensor: &Tensor) -> Vec<f32> {
    let mut values = vec![0.0; tensor.rows() * tensor.columns()];
    decode(tensor.ty(), tensor.data(), &mut values).unwrap();
    values
}

fn files_in(folder: &TempDir) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn every_recipe_keeps_the_tensors_and_describes_itself() {
    let (folder, input) = model(|_| ());
    for (&recipe, file_type) in Recipe::ALL.iter().zip([0u32, 1, 32, 7, 2, 8, 15, 17, 18]) {
        let output = quantize(&input, &folder.path().join(recipe.name()), recipe, 2).unwrap();
        let mut expected = Metadata::new();
        expected.set("general.name", "waves").set("general.file_type", file_type);
        assert_eq!(&Metadata::from(&output), expected.set("general.quantization_version", 2u32));
        assert_eq!(output.tensors().len(), TENSORS.len());
        assert_eq!(output.tensors()[1].data(), input.tensors()[1].data());
        assert!(recipe.name().starts_with(output.tensors()[3].ty().name()));
        for (new, old) in output.tensors().iter().zip(input.tensors()) {
            assert_eq!((new.name(), new.dims()), (old.name(), old.dims()));
            assert!(values(new).iter().zip(values(old)).all(|(new, old)| (new - old).abs() < 0.2), "{new:?}");
        }
    }
}

#[test]
fn the_bytes_depend_neither_on_threads_nor_on_quantizing_twice() {
    let (folder, input) = model(|_| ());
    let paths = ["one", "three", "again"].map(|name| folder.path().join(name));
    let first = quantize(&input, &paths[0], Recipe::Q4_K_M, 1).unwrap();
    quantize(&input, &paths[1], Recipe::Q4_K_M, 3).unwrap();
    quantize(&first, &paths[2], Recipe::Q4_K_M, 2).unwrap();
    let [one, three, again] = paths.map(|path| fs::read(path).unwrap());
    assert!(one == three && one == again);
}

#[test]
fn a_bad_weight_is_named_and_leaves_no_file() {
    for (value, recipe, expected) in [
        (f32::NAN, Recipe::Q4_K_M, "`blk.0.ffn_up.weight` holds NaN in row 11;"),
        (f32::NEG_INFINITY, Recipe::F32, "`blk.0.ffn_up.weight` holds -inf in row 11;"),
        (1e9, Recipe::F16, "`blk.0.ffn_up.weight` holds 1e9 in row 11, which is too large for F16"),
    ] {
        let (folder, input) =
            model(|values| values[11 * 512 + 7..].iter_mut().step_by(512).for_each(|v| *v = value));
        let message = quantize(&input, &folder.path().join("out"), recipe, 3).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert_eq!(files_in(&folder), input.paths());
    }
}

#[test]
fn the_input_is_never_replaced() {
    let (folder, input) = model(|_| ());
    let error = quantize(&input, &folder.path().join("./in.gguf"), Recipe::Q8_0, 1).unwrap_err();
    assert!(matches!(error, QuantizeError::File(FileError::OutputIsInput { .. })), "{error}");
}

#[test]
fn inputs_without_usable_weights_are_refused() {
    let folder = TempDir::new().unwrap();
    let refusal = |types: &[TensorType]| {
        let listing = types.iter().map(|&ty| ("a.weight", ty, [8]));
        let mut writer = GgufWriter::new(Vec::new(), &Metadata::new(), listing).unwrap();
        writer.write_data(&vec![0; 8 * types.len()]).unwrap();
        let input = ModelFile::from_bytes(writer.finish().unwrap()).unwrap();
        quantize(&input, &folder.path().join("out"), Recipe::Q8_0, 1).unwrap_err().to_string()
    };
    assert!(refusal(&[]).contains("no weights"));
    assert!(refusal(&[TensorType::I8]).contains("unsupported types (I8)"));
}

#[test]
fn progress_rises_to_the_total() {
    let (folder, input) = model(|_| ());
    let weights: u64 = TENSORS.iter().map(|(_, [columns, rows])| (columns * rows) as u64).sum();
    let mut last = 0;
    let mut progress = |progress: QuantizeProgress| {
        assert!(progress.done > last && progress.total == weights);
        last = progress.done;
        ControlFlow::Continue(())
    };
    write(&input, &folder.path().join("out"), Recipe::Q8_0, &pool(2), &mut progress).unwrap();
    assert_eq!(last, weights);
}

#[test]
fn cancelling_keeps_the_file_that_was_there() {
    let (folder, input) = model(|_| ());
    let path = folder.path().join("out");
    fs::write(&path, "earlier").unwrap();
    let result = write(&input, &path, Recipe::Q8_0, &pool(2), &mut |_| ControlFlow::Break(()));
    assert!(matches!(result, Err(QuantizeError::Cancelled)));
    assert_eq!(fs::read(path).unwrap(), b"earlier");
    assert_eq!(files_in(&folder).len(), 2);
}
