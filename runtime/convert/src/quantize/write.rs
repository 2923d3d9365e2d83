//! Streams the tensors of a source through the encoders, on all threads, into a file.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use quernel_base::error::checked;
use quernel_core::cq::Encoder;
use quernel_core::{Cpu, TensorType};
use quernel_engine::internal::{Bytes, SHARD_KEYS};
use quernel_engine::{Error, FileError, LoadOptions, Model, ModelFile, Pool, PoolOptions};

use super::conversion::{Conversion, Target};
use super::mix::{choose_types, suits_cq};
use super::{QuantizeError, Recipe, Source, SourceTensor};
use crate::calibration::{Statistics, calibrate};
use crate::disk::{AtomicFile, check_output_is_not_input};
use crate::gguf::{GgufWriter, Metadata, container};

/// About so many weights are encoded between one write and the next.
const BATCH_WEIGHTS: usize = if cfg!(test) { 1 << 12 } else { 1 << 22 };

/// The revision of ggml's block layouts that the encoders follow.
const QUANTIZATION_VERSION: u32 = 2;

/// How far the writing of a model has come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QuantizeProgress {
    /// The weights written so far.
    pub done: u64,
    /// The weights in the model.
    pub total: u64,
}

/// How the recipes that need it run the model first.
pub(crate) struct Calibration<'a> {
    /// Without one, the model writes its own.
    pub text: Option<&'a str>,
    pub pool: &'a PoolOptions,
    /// Hears the tokens done and their total, and can cancel.
    pub progress: &'a dyn Fn(usize, usize) -> ControlFlow<()>,
}

/// Writes `source` to `path` as a GGUF file that appears only when it is whole.
///
/// `progress` is called on this thread every few million weights, and can cancel.
pub(crate) fn write(
    source: &dyn Source,
    path: &Path,
    recipe: Recipe,
    pool: &Pool,
    calibration: &Calibration<'_>,
    progress: &mut dyn FnMut(QuantizeProgress) -> ControlFlow<()>,
) -> Result<(), QuantizeError> {
    check_output_is_not_input(path, source.paths())?;
    if source.tensors()?.is_empty() {
        return Err(QuantizeError::NoWeights);
    }
    // Before the slow part, so that a path that cannot be written fails at once.
    let file = AtomicFile::create(path)?;
    let statistics =
        recipe.is_calibrated().then(|| observe(source, path, pool, calibration, progress)).transpose()?;
    Ok(encode(source, file, recipe, statistics.as_ref(), pool, progress)?.commit()?)
}

/// Fills `file`, and gives it back.
fn encode(
    source: &dyn Source,
    file: AtomicFile,
    recipe: Recipe,
    statistics: Option<&Statistics>,
    pool: &Pool,
    progress: &mut dyn FnMut(QuantizeProgress) -> ControlFlow<()>,
) -> Result<AtomicFile, QuantizeError> {
    let (tensors, path) = (source.tensors()?, file.path().to_owned());
    let failed = |error| FileError::write(&path, error);
    let scales_of = |tensor: &SourceTensor| {
        Some(statistics.filter(|_| suits_cq(tensor, &tensors))?.scales(&tensor.name, tensor.columns()))
    };
    let scales: Vec<_> = tensors.iter().map(scales_of).collect();
    let targets = choose_targets(recipe, &tensors, &scales).map_err(failed)?;
    let listing = tensors.iter().zip(&targets).map(|(tensor, target)| match target {
        Target::Blocks(ty) => (&tensor.name, *ty, tensor.dims.clone()),
        Target::Cq(encoder) => (&tensor.name, TensorType::I8, vec![encoder.file_bytes()]),
    });
    let mut writer = GgufWriter::new(file, &output_metadata(source, recipe), listing).map_err(failed)?;

    let total = tensors.iter().map(|tensor| tensor.rows() as u64 * tensor.columns() as u64).sum();
    let mut done = 0;
    let mut encoded = Vec::new();
    for (index, (tensor, target)) in tensors.iter().zip(&targets).enumerate() {
        if let Target::Cq(encoder) = target {
            encoded.resize(encoder.preamble_bytes(), 0);
            checked(encoder.write_preamble(&mut encoded));
            writer.write_data(&encoded).map_err(failed)?;
        }
        let conversion = Conversion::new(source, index, tensor, target);
        let batch = (BATCH_WEIGHTS / tensor.columns() / conversion.unit_rows).max(pool.threads())
            * conversion.unit_rows;
        for first in (0..tensor.rows()).step_by(batch) {
            let count = batch.min(tensor.rows() - first);
            conversion.encode_rows(first..first + count, pool, &mut encoded)?;
            source.release(index);
            writer.write_data(&encoded).map_err(failed)?;
            done += count as u64 * tensor.columns() as u64;
            if progress(QuantizeProgress { done, total }).is_break() {
                return Err(QuantizeError::Cancelled);
            }
        }
    }
    Ok(writer.finish().map_err(failed)?)
}

/// CQ for the tensors that have scales, and the recipe's types for the rest.
fn choose_targets<'a>(
    recipe: Recipe,
    tensors: &[SourceTensor],
    scales: &'a [Option<Vec<f32>>],
) -> io::Result<Vec<Target<'a>>> {
    let choose = |((tensor, scales), ty): ((&SourceTensor, &'a Option<Vec<f32>>), _)| {
        let (Some(bits), Some(scales)) = (recipe.cq_bits(), scales) else { return Ok(Target::Blocks(ty)) };
        let encoder = Encoder::new(Cpu::best(), tensor.rows(), bits, scales).map_err(io::Error::other)?;
        Ok(Target::Cq(encoder.into()))
    };
    tensors.iter().zip(scales).zip(choose_types(recipe, tensors)).map(choose).collect()
}

fn output_metadata(source: &dyn Source, recipe: Recipe) -> Metadata {
    let mut metadata = source.metadata();
    for key in SHARD_KEYS {
        metadata.remove(key);
    }
    if let Some(file_type) = recipe.ingredients().file_type {
        metadata.set("general.file_type", file_type);
    } else {
        metadata.remove("general.file_type");
        container::wrap(&mut metadata, recipe.name());
    }
    metadata.set("general.quantization_version", QUANTIZATION_VERSION);
    metadata
}

/// Runs the model, to see what its matrices are multiplied by.
///
/// One that cannot run where it lies is first written beside `out` as Q8_0, so that it need not fit in memory.
fn observe(
    source: &dyn Source,
    out: &Path,
    pool: &Pool,
    calibration: &Calibration<'_>,
    progress: &mut dyn FnMut(QuantizeProgress) -> ControlFlow<()>,
) -> Result<Statistics, QuantizeError> {
    if calibration.text.is_some_and(|text| text.trim().is_empty()) {
        return Err(QuantizeError::EmptyCalibration);
    }
    let options = LoadOptions::default().pool(calibration.pool.clone());
    // Declared first, so that it is removed after the model has let go of it.
    let copy;
    let file = match source.in_place()? {
        Some(file) => file,
        None => {
            copy = encode(source, AtomicFile::create(out)?, Recipe::Q8_0, None, pool, progress)?;
            ModelFile::from_mapping(Bytes::open(copy.partial_path())?, copy.partial_path())?
        }
    };
    let model = Model::load(file, &options);
    model.and_then(|model| calibrate(&model, calibration.text, calibration.progress)).map_err(|error| {
        match error {
            Error::Cancelled => QuantizeError::Cancelled,
            error => QuantizeError::Calibration(error.into()),
        }
    })
}
