//! Where the weights live: in the file's mapping, or in memory of our own.

use core::ops::RangeInclusive;

use quernel_base::error::{Error, checked};
use quernel_base::prelude::*;
use quernel_core::PANEL_ROWS;
use quernel_core::work::Grid;

use super::LoadOptions;
use super::graph::Graph;
use super::weights::{Encoding, Weights};
use crate::file::{Bytes, ModelFile};
use crate::os::buffer::Buffer;
use crate::pool::Pool;

/// Where a model's matrices are read from. Every choice gives the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Residency {
    /// Straight from the mapped file, whose pages the OS shares among processes and may evict.
    #[default]
    Mapped,
    /// From a copy, on huge pages where the OS offers them. Tables that are only looked up, such as an
    /// embedding that is not also the head, stay mapped.
    Heap,
}

/// About how much is copied before the pages that it came from are released.
const CHUNK_BYTES: usize = 1 << 20;
const CACHE_LINE: usize = 64;

/// The bytes of quantized matrices in a model that is prepacked unasked. A larger one would start late and is bound
/// by memory anyway, and a smaller one spends its time outside the products.
const SMALL_MODEL: RangeInclusive<usize> = 1 << 20..=512 << 20;

/// Which matrices are prepacked.
#[derive(Clone, Copy)]
enum Prepack {
    None,
    /// Experts would be read before any token chose them.
    AllButExperts,
    All,
}

impl Prepack {
    fn encoding(self, weights: &Weights) -> Option<Encoding> {
        match self {
            Self::None => None,
            Self::AllButExperts if weights.chosen_experts.is_some() => None,
            Self::AllButExperts | Self::All => weights.prepacked(),
        }
    }
}

/// Whether `LoadOptions::prepack_if_small` applies. Bytes that are not mapped would be in memory twice.
pub(super) fn is_small(graph: &Graph) -> bool {
    let matrices = graph.matrices();
    let quantized = matrices.iter().filter(|weights| Prepack::AllButExperts.encoding(weights).is_some());
    matrices.iter().all(|weights| weights.bytes.is_mapped())
        && SMALL_MODEL.contains(&quantized.fold(0, |sum, weights| weights.bytes.len().saturating_add(sum)))
}

/// Moves to one allocation the matrices that the options do not leave in the file.
pub(super) fn settle(
    file: &ModelFile,
    graph: &mut Graph,
    options: &LoadOptions,
    pool: &Pool,
) -> Result<(), Error> {
    let LoadOptions { residency, prepack, prepack_if_small, .. } = *options;
    // Nobody asked for this copy, so a lack of memory for it is no error.
    if !prepack
        && prepack_if_small
        && is_small(graph)
        && move_out(file, graph, residency, Prepack::AllButExperts, pool).is_ok()
    {
        return Ok(());
    }
    move_out(file, graph, residency, if prepack { Prepack::All } else { Prepack::None }, pool)
}

fn move_out(
    file: &ModelFile,
    graph: &mut Graph,
    residency: Residency,
    prepack: Prepack,
    pool: &Pool,
) -> Result<(), Error> {
    let mut moving: Vec<_> =
        graph.matrices_mut().into_iter().map(|weights| (prepack.encoding(weights), weights)).collect();
    moving.retain(|(packed, _)| residency == Residency::Heap || packed.is_some());

    let mut end = 0usize;
    let place = |(packed, weights): &(Option<_>, &mut Weights)| {
        let start = end.next_multiple_of(CACHE_LINE);
        end = start
            + if packed.is_some() {
                weights.matrix().prepacked_bytes(weights.rows)
            } else {
                weights.bytes.len()
            };
        start..end
    };
    let places: Vec<_> = moving.iter().map(place).collect();
    let mut buffer = Buffer::huge(end).map_err(Error::OutOfMemory)?;
    for ((packed, weights), place) in moving.iter().zip(&places) {
        copy(weights, packed.is_some(), &mut buffer[place.clone()], pool);
    }
    let bytes = Bytes::from(buffer);
    for ((packed, weights), place) in moving.into_iter().zip(places) {
        weights.bytes = bytes.slice(place);
        if let Some(encoding) = packed {
            weights.encoding = encoding;
        }
        // Every product reads these scales too.
        if let Encoding::Cq { metadata, .. } = &mut weights.encoding {
            let mut copy = Buffer::zeroed(metadata.len()).map_err(Error::OutOfMemory)?;
            copy.copy_from_slice(metadata);
            *metadata = copy.into();
        }
    }
    // A fault maps its neighbours too, so some pages have come back since they were released.
    if end > 0 {
        file.tensors().iter().for_each(|tensor| tensor.bytes().release());
    }
    Ok(())
}

fn copy(weights: &Weights, prepack: bool, out: &mut [u8], pool: &Pool) {
    let (matrix, row_bytes) = (weights.matrix(), weights.bytes.len() / weights.rows);
    let chunk_rows = (CHUNK_BYTES / row_bytes).max(1).next_multiple_of(PANEL_ROWS);
    let chunks =
        Grid::from(out).by_tiles(1, if prepack { matrix.prepacked_bytes(chunk_rows) } else { CHUNK_BYTES });
    pool.run(weights.bytes.len() as u64, &mut vec![(); pool.threads()], chunks, |(), chunk, mut out| {
        let source = if prepack {
            let rows = chunk.start * chunk_rows..weights.rows.min(chunk.end * chunk_rows);
            checked(matrix.prepack(rows.clone(), out.row_mut(0)));
            rows.start * row_bytes..rows.end * row_bytes
        } else {
            let source = out.origin().1..out.origin().1 + out.columns();
            out.row_mut(0).copy_from_slice(&weights.bytes[source.clone()]);
            source
        };
        weights.bytes.slice(source).release();
    });
    weights.bytes.release();
}
