//! Prepacking a file's matrices where they lie, for hosts that have no room for a second copy.
//!
//! A graph shares its file's bytes, which are then read-only. So the model is loaded once to check it and to find its
//! matrices, dropped while they are reordered, and loaded again. Loading reads none of them.

use core::ops::Range;

use quernel_base::error::{Error, checked};
use quernel_base::prelude::*;
use quernel_core::work::Grid;
use quernel_core::{Cpu, Format, Layout, Matrix, PANEL_ROWS};

use super::weights::{Encoding, Weights};
use super::{LoadOptions, Loaded, Model, Residency};
use crate::file::{Bytes, ModelFile};
use crate::pool::Pool;
use crate::sync::Arc;

/// About how much a thread copies aside at a time.
const CHUNK_BYTES: usize = 64 << 10;

impl Model {
    /// Like [`load_on`](Self::load_on) for a whole file in memory, but prepacks it with no second copy.
    ///
    /// [`file`](Self::file) then lacks the tensors that were reordered. A CQ matrix stays as it is, and so does one
    /// whose rows are no multiple of 16, since it would grow.
    #[doc(hidden)]
    pub fn load_in_place(bytes: Vec<u8>, options: &LoadOptions, pool: &Pool) -> Result<Self, Error> {
        let as_it_lies = options.clone().prepack(false).residency(Residency::Mapped);
        let load = |bytes| Loaded::new(ModelFile::whole(bytes)?, &as_it_lies, &|| pool.clone());
        let bytes = Bytes::from(bytes);
        let original = Self(Arc::new(load(bytes.clone())?));
        if !options.prepack {
            return Ok(original);
        }
        // A saved state names its model by the weights in file order.
        let (fingerprint, cpu) = (original.fingerprint(), original.cpu());
        let places: Vec<_> = original.graph().matrices().into_iter().map(Place::of).collect();
        drop(original);

        let mut bytes = bytes.into_vec().expect("only the model shared them");
        let mut scratch = vec![Vec::new(); pool.threads()];
        places.iter().flatten().for_each(|place| place.prepack(cpu, &mut bytes, pool, &mut scratch));

        let mut loaded = load(bytes.into())?;
        let mut tensors = loaded.file.tensors().to_vec();
        for (weights, place) in loaded.graph.matrices_mut().into_iter().zip(places) {
            if let Some(Place { format, .. }) = place {
                weights.encoding = Encoding::Blocks(format, Layout::Prepacked);
                tensors.retain(|tensor| tensor.name() != weights.name);
            }
        }
        let file = loaded.file.with_tensors(tensors, Vec::new());
        Ok(Self(Arc::new(Loaded { file, fingerprint: fingerprint.into(), ..loaded })))
    }
}

/// A matrix that takes the same bytes in either layout. No two overlap: a file's tensors never do, and a graph
/// takes each row once. An embedding that is also the head is one matrix, which is looked up in either layout.
struct Place {
    format: Format,
    range: Range<usize>,
    rows: usize,
    columns: usize,
}

impl Place {
    fn of(weights: &Weights) -> Option<Self> {
        let Encoding::Blocks(format, _) = weights.prepacked()? else { return None };
        let &Weights { rows, columns, ref bytes, .. } = weights;
        let keeps_its_size = weights.matrix().prepacked_bytes(rows) == bytes.len();
        keeps_its_size.then(|| Self { format, range: bytes.range(), rows, columns })
    }

    /// Panels do not mix, so a few at a time are copied to a thread's `scratch` and written back.
    fn prepack(&self, cpu: Cpu, file: &mut [u8], pool: &Pool, scratch: &mut [Vec<u8>]) {
        let row_bytes = self.range.len() / self.rows;
        let chunk_rows = (CHUNK_BYTES / row_bytes).max(1).next_multiple_of(PANEL_ROWS);
        let chunks = Grid::from(&mut file[self.range.clone()]).by_tiles(1, chunk_rows * row_bytes);
        pool.run(self.range.len() as u64, scratch, chunks, |copy, _, mut chunk| {
            let chunk = chunk.row_mut(0);
            (*chunk).clone_into(copy);
            let rows = chunk.len() / row_bytes;
            checked(checked(Matrix::new(cpu, self.format, copy, rows, self.columns)).prepack(0..rows, chunk));
        });
    }
}
