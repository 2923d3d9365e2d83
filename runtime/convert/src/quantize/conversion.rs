//! Encodes one tensor's rows, on all threads.

use std::ops::Range;

use quernel_core::TensorType;
use quernel_core::cq::Encoder;
use quernel_core::encode::encode;
use quernel_core::work::Grid;
use quernel_engine::Pool;

use super::{QuantizeError, Source, SourceTensor};

/// What a tensor is written as.
pub(super) enum Target<'a> {
    Blocks(TensorType),
    Cq(Box<Encoder<'a>>),
}

/// One tensor on its way to its target.
pub(super) struct Conversion<'a> {
    source: &'a dyn Source,
    index: usize,
    tensor: &'a SourceTensor,
    target: &'a Target<'a>,
    /// The rows whose bytes are mingled, and so have to be encoded together.
    pub unit_rows: usize,
    unit_bytes: usize,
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
    pub fn new(
        source: &'a dyn Source,
        index: usize,
        tensor: &'a SourceTensor,
        target: &'a Target<'a>,
    ) -> Self {
        let (unit_rows, unit_bytes, ready) = match *target {
            Target::Blocks(ty) => {
                let row_bytes = ty.bytes_for(tensor.columns()).expect("the writer has checked the sizes");
                (1, row_bytes, source.stored_bytes(index).filter(|_| tensor.ty == ty))
            }
            Target::Cq(ref encoder) => (Encoder::ROWS, encoder.panel_bytes(), None),
        };
        Self { source, index, tensor, target, unit_rows, unit_bytes, ready }
    }

    /// `rows` starts at a multiple of [`Self::unit_rows`].
    pub fn encode_rows(
        &self,
        rows: Range<usize>,
        pool: &Pool,
        out: &mut Vec<u8>,
    ) -> Result<(), QuantizeError> {
        let units = rows.len().div_ceil(self.unit_rows);
        out.clear();
        out.resize(units * self.unit_bytes, 0);
        let mut workers: Vec<_> = (0..pool.threads()).map(|_| Worker::default()).collect();
        // Encoding a weight takes at least as long as reading this many bytes.
        let cost = 16 * rows.len() as u64 * self.tensor.columns() as u64;
        let grid = Grid::new(out, units, self.unit_bytes).by_rows(1);
        pool.run(cost, &mut workers, grid, |worker, units, mut piece| {
            worker.values.resize(self.tensor.columns(), 0.0);
            for (unit, out) in units.zip(piece.rows_mut()) {
                for row in (rows.start + unit * self.unit_rows..rows.end).take(self.unit_rows) {
                    if worker.fault.is_none_or(|(first, _)| row < first)
                        && let Err(value) = self.encode_row(row, &mut worker.values, out)
                    {
                        worker.fault = Some((row, value));
                    }
                }
            }
        });
        let Some((row, value)) = workers.iter().filter_map(|worker| worker.fault).min_by_key(|&(row, _)| row)
        else {
            return Ok(());
        };
        let tensor = self.tensor.name.clone();
        Err(match *self.target {
            _ if !value.is_finite() => QuantizeError::NotFinite { tensor, row, value },
            Target::Blocks(ty) => QuantizeError::TooLarge { tensor, row, value, ty },
            // The norm of a group is what overflows.
            Target::Cq(_) => QuantizeError::TooLarge { tensor, row, value, ty: TensorType::F16 },
        })
    }

    /// The error is the row's most extreme value.
    fn encode_row(&self, row: usize, values: &mut [f32], out: &mut [u8]) -> Result<(), f32> {
        self.source.read_rows(self.index, row..row + 1, values);
        let is_sound = match (self.ready, self.target) {
            (Some(bytes), _) => {
                out.copy_from_slice(&bytes[row * self.unit_bytes..][..self.unit_bytes]);
                values.iter().all(|value| value.is_finite())
            }
            (None, &Target::Blocks(ty)) => encode(ty, values, out).is_ok(),
            (None, Target::Cq(encoder)) => encoder.encode_row(row, values, out).is_ok(),
        };
        if is_sound {
            return Ok(());
        }
        Err(values.iter().copied().max_by_key(|value| value.abs().to_bits()).unwrap_or(f32::NAN))
    }
}
