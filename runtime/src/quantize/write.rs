//! Streams the tensors of a source through the encoders, on all threads, into a file.

use std::ops::{ControlFlow, Range};
use std::path::Path;

use quernel_core::TensorType;
use quernel_core::encode::encode;
use quernel_core::work::Grid;

use super::mix::choose_types;
use super::{QuantizeError, Recipe, Source, SourceTensor};
use crate::file::{AtomicFile, FileError, GgufWriter, Metadata, check_output_is_not_input};
use crate::pool::Pool;

/// About so many weights are encoded between one write and the next.
const BATCH_WEIGHTS: usize = if cfg!(test) { 1 << 12 } else { 1 << 22 };

/// The revision of ggml's block layouts that the encoders follow.
const QUANTIZATION_VERSION: u32 = 2;

/// How far the writing of a model has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct QuantizeProgress<'a> {
    /// The tensor being written, as the input spells it. Pass it through
    /// [`printable`](crate::printable) for a terminal.
    pub tensor: &'a str,
    /// The weights written so far.
    pub done: u64,
    /// The weights in the model.
    pub total: u64,
}

/// Writes `source` to `path` as a GGUF file that appears only when it is whole.
///
/// `progress` is called on this thread every few million weights, and can cancel.
pub(crate) fn write(
    source: &dyn Source,
    path: &Path,
    recipe: Recipe,
    pool: &Pool,
    progress: &mut dyn FnMut(QuantizeProgress<'_>) -> ControlFlow<()>,
) -> Result<(), QuantizeError> {
    check_output_is_not_input(path, source.paths())?;
    let tensors = source.tensors()?;
    if tensors.is_empty() {
        return Err(QuantizeError::NoWeights);
    }
    let types = choose_types(recipe, &tensors);
    let failed = |error| FileError::write(path, error);
    let listing = tensors.iter().zip(&types).map(|(tensor, &ty)| (&tensor.name, ty, &tensor.dims));
    let mut writer = GgufWriter::new(AtomicFile::create(path)?, &output_metadata(source, recipe), listing)
        .map_err(failed)?;

    let total = tensors.iter().map(|tensor| tensor.rows() as u64 * tensor.columns() as u64).sum();
    let mut done = 0;
    let mut encoded = Vec::new();
    for (index, (tensor, &ty)) in tensors.iter().zip(&types).enumerate() {
        let conversion = Conversion::new(source, index, tensor, ty);
        let batch = (BATCH_WEIGHTS / tensor.columns()).max(pool.threads());
        for first in (0..tensor.rows()).step_by(batch) {
            let count = batch.min(tensor.rows() - first);
            conversion.encode_rows(first..first + count, pool, &mut encoded)?;
            source.release(index);
            writer.write_data(&encoded).map_err(failed)?;
            done += count as u64 * tensor.columns() as u64;
            if progress(QuantizeProgress { tensor: &tensor.name, done, total }).is_break() {
                return Err(QuantizeError::Cancelled);
            }
        }
    }
    Ok(writer.finish().map_err(failed)?.commit()?)
}

fn output_metadata(source: &dyn Source, recipe: Recipe) -> Metadata {
    let mut metadata = source.metadata();
    for key in ["split.no", "split.count", "split.tensors.count"] {
        metadata.remove(key);
    }
    metadata.set("general.file_type", recipe.ingredients().file_type);
    metadata.set("general.quantization_version", QUANTIZATION_VERSION);
    metadata
}

/// One tensor on its way to the type `ty`.
struct Conversion<'a> {
    source: &'a dyn Source,
    index: usize,
    tensor: &'a SourceTensor,
    ty: TensorType,
    row_bytes: usize,
    /// The stored bytes, if they have that type already: encoding them again could only lose more.
    ready: Option<&'a [u8]>,
}

/// What each thread keeps for itself.
#[derive(Default)]
struct Worker {
    values: Vec<f32>,
    /// The first row that it could not encode, and the value to blame.
    fault: Option<(usize, f32)>,
}

impl<'a> Conversion<'a> {
    fn new(source: &'a dyn Source, index: usize, tensor: &'a SourceTensor, ty: TensorType) -> Self {
        let row_bytes = ty.bytes_for(tensor.columns()).expect("the writer has checked the sizes");
        let ready = source.stored_bytes(index).filter(|_| tensor.ty == ty);
        Self { source, index, tensor, ty, row_bytes, ready }
    }

    fn encode_rows(&self, rows: Range<usize>, pool: &Pool, out: &mut Vec<u8>) -> Result<(), QuantizeError> {
        out.resize(rows.len() * self.row_bytes, 0);
        let mut workers: Vec<_> = (0..pool.threads()).map(|_| Worker::default()).collect();
        // Encoding a weight takes at least as long as reading this many bytes.
        let cost = 16 * rows.len() as u64 * self.tensor.columns() as u64;
        let grid = Grid::new(out, rows.len(), self.row_bytes).by_rows(1);
        pool.run(cost, &mut workers, grid, |worker, units, mut piece| {
            worker.values.resize(self.tensor.columns(), 0.0);
            for (row, out) in (rows.start + units.start..).zip(piece.rows_mut()) {
                if worker.fault.is_none_or(|(first, _)| row < first)
                    && let Err(value) = self.encode_row(row, &mut worker.values, out)
                {
                    worker.fault = Some((row, value));
                }
            }
        });
        let Some((row, value)) = workers.iter().filter_map(|worker| worker.fault).min_by_key(|&(row, _)| row)
        else {
            return Ok(());
        };
        let tensor = self.tensor.name.clone();
        Err(if value.is_finite() {
            QuantizeError::TooLarge { tensor, row, value, ty: self.ty }
        } else {
            QuantizeError::NotFinite { tensor, row, value }
        })
    }

    /// The error is the row's most extreme value.
    fn encode_row(&self, row: usize, values: &mut [f32], out: &mut [u8]) -> Result<(), f32> {
        self.source.read_rows(self.index, row..row + 1, values);
        let is_sound = match self.ready {
            Some(bytes) => {
                out.copy_from_slice(&bytes[row * self.row_bytes..][..self.row_bytes]);
                values.iter().all(|value| value.is_finite())
            }
            None => encode(self.ty, values, out).is_ok(),
        };
        if is_sound {
            return Ok(());
        }
        Err(values.iter().copied().max_by_key(|value| value.abs().to_bits()).unwrap_or(f32::NAN))
    }
}
