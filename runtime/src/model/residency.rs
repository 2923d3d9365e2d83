//! Where the weights live: in the file's mapping, or in memory of our own.

use quernel_core::work::Grid;
use quernel_core::{Layout, PANEL_ROWS};

use super::Weights;
use super::graph::Graph;
use crate::error::checked;
use crate::file::Bytes;
use crate::os::memory::Buffer;
use crate::{Error, Pool};

/// Where a model's matrices are read from. Every choice gives the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Residency {
    /// Straight from the mapped file, whose pages the OS shares among processes and may evict.
    #[default]
    Mapped,
    /// From a copy, on huge pages where the OS offers them. Tables that are only looked up stay mapped.
    Heap,
}

/// About how much is copied before the pages that it came from are released.
const CHUNK_BYTES: usize = 1 << 20;
const CACHE_LINE: usize = 64;

/// Moves to one allocation the matrices that the options do not leave in the file.
pub(super) fn settle(
    graph: &mut Graph,
    residency: Residency,
    prepack: bool,
    pool: &Pool,
) -> Result<(), Error> {
    let layout_of = |weights: &Weights| {
        let is_quantized = weights.format.ty().block_values() > 1;
        if prepack && is_quantized { Layout::Prepacked } else { Layout::FileOrder }
    };
    let mut moving = graph.matrices_mut();
    moving.retain(|weights| residency == Residency::Heap || layout_of(weights) == Layout::Prepacked);

    let mut end = 0usize;
    let mut place = |weights: &&mut Weights| {
        let start = end.next_multiple_of(CACHE_LINE);
        let is_copy = layout_of(weights) == Layout::FileOrder;
        end = start
            + if is_copy { weights.bytes.len() } else { weights.matrix().prepacked_bytes(weights.rows) };
        start..end
    };
    let places: Vec<_> = moving.iter().map(&mut place).collect();
    let mut buffer = Buffer::huge(end).map_err(Error::OutOfMemory)?;
    for (weights, place) in moving.iter().zip(&places) {
        copy(weights, layout_of(weights), &mut buffer[place.clone()], pool);
    }
    let bytes = Bytes::from(buffer);
    for (weights, place) in moving.into_iter().zip(places) {
        // A fault maps its neighbours too, so some pages have come back since they were released.
        weights.bytes.release();
        weights.layout = layout_of(weights);
        weights.bytes = bytes.slice(place);
    }
    Ok(())
}

fn copy(weights: &Weights, layout: Layout, out: &mut [u8], pool: &Pool) {
    let (matrix, row_bytes) = (weights.matrix(), weights.bytes.len() / weights.rows);
    let chunk_rows = (CHUNK_BYTES / row_bytes).max(1).next_multiple_of(PANEL_ROWS);
    let chunks = Grid::from(out).by_tiles(1, chunk_rows * row_bytes);
    pool.run(weights.bytes.len() as u64, &mut vec![(); pool.threads()], chunks, |(), chunk, mut out| {
        let rows = chunk.start * chunk_rows..weights.rows.min(chunk.end * chunk_rows);
        let source = weights.bytes.slice(rows.start * row_bytes..rows.end * row_bytes);
        match layout {
            Layout::FileOrder => out.row_mut(0).copy_from_slice(&source),
            _ => checked(matrix.prepack(rows, out.row_mut(0))),
        }
        source.release();
    });
    weights.bytes.release();
}
