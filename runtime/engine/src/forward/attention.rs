//! Attention on the pool: write a segment's keys and values to its KV cache, cross a barrier, attend.

use core::ops::Range;

use quernel_base::error::checked;
use quernel_core::ops::{self, Pairing};
use quernel_core::work::{Grid, Phase};
use quernel_core::{Attention as Kernel, Cpu, PIECE};

use super::buffers::{SPLIT_TOKENS, TILE_TOKENS};
use super::workers::{Scratch, Workers};
use crate::model::graph::{Attention, Projection};
use crate::sequence::cache::LayerCache;

/// One layer's attention, for one sequence's tokens.
pub(super) struct Attend<'a> {
    pub layer: &'a Attention,
    /// The layer's kernel, for the type of the sequence's cache.
    pub kernel: Kernel,
    pub cpu: Cpu,
    pub epsilon: f32,
    pub pairing: Pairing,
    /// The positions that `rotations` and `products` have a row for.
    pub batch: Range<usize>,
    /// The last positions of the batch: those that need a result.
    pub wanted: Range<usize>,
    pub rotations: &'a [f32],
    pub products: [&'a [f32]; 3],
}

impl Attend<'_> {
    /// Writes a row to `out` for each wanted position.
    pub fn run(
        &self,
        workers: &mut Workers,
        cache: &mut LayerCache,
        partial_states: &mut [f32],
        out: &mut [f32],
    ) {
        let (shape, tokens) = (self.layer.shape, self.wanted.len());
        let (kernel, group_width) = (self.kernel, shape.group * shape.size);
        let Workers { pool, scratch, .. } = workers;
        let pieces = self.pieces(&self.wanted);
        let ring = Grid::new(&mut cache.bytes, cache.slots / PIECE, shape.kv_heads * kernel.piece_bytes());
        let heads_per_grain = if self.batch.len() <= SPLIT_TOKENS { shape.kv_heads } else { 1 };
        let ring = ring.by_columns(kernel.piece_bytes()).with_grain(heads_per_grain);
        let store = |scratch: &mut Scratch, heads, ring: Grid<'_, u8>| self.store(scratch, heads, ring);
        // Reading a cached half costs as much as multiplying it with about four queries.
        let cached = (pieces.len() * shape.kv_heads * kernel.piece_bytes()) as u64;
        let cost = cached + cached * (tokens * shape.group) as u64 / 4 + self.batch.len() as u64 * 4096;
        let out = Grid::new(out, tokens, shape.query_width());

        let states_len = tokens * shape.group * kernel.state_len();
        // A sequence may be longer than the workspace was sized for. Both ways give the same bits.
        let can_split = shape.kv_heads * pieces.len() <= partial_states.len() / states_len.max(1);
        if tokens > SPLIT_TOKENS || pieces.len() <= 1 || !can_split {
            pool.fused(
                cost,
                scratch,
                ring,
                store,
                out.by_tiles(TILE_TOKENS, group_width),
                |scratch, cache, _, out| {
                    let (first, head) = (self.wanted.start + out.origin().0, out.origin().1 / group_width);
                    let positions = first..first + out.rows();
                    let queries = self.prepare_queries(head, positions.clone(), &mut scratch.queries);
                    let states = &mut scratch.states[..positions.len() * shape.group * kernel.state_len()];
                    checked(kernel.start(states));
                    for piece in self.pieces(&positions) {
                        self.attend(cache, head, piece, &positions, queries, states);
                    }
                    self.finish(states, out);
                },
            );
            return;
        }

        let partial = Grid::new(partial_states, shape.kv_heads * pieces.len(), states_len).by_rows(1);
        pool.fused(cost, scratch, ring, store, partial, |scratch, cache, units, mut states| {
            let mut prepared = (usize::MAX, &[][..]);
            for (unit, states) in units.zip(states.rows_mut()) {
                let (head, piece) = (unit / pieces.len(), pieces.start + unit % pieces.len());
                if prepared.0 != head {
                    prepared = (head, self.prepare_queries(head, self.wanted.clone(), &mut scratch.queries));
                }
                checked(kernel.start(states));
                self.attend(cache, head, piece, &self.wanted, prepared.1, states);
            }
        });
        let cost = (shape.kv_heads * pieces.len() * states_len * size_of::<f32>()) as u64;
        pool.run(cost, scratch, out.by_tiles(tokens, group_width), |scratch, head, out| {
            let states = &mut scratch.states[..states_len];
            checked(kernel.start(states));
            for next in partial_states.chunks(states_len).skip(head.start * pieces.len()).take(pieces.len()) {
                for (state, next) in
                    states.chunks_mut(kernel.state_len()).zip(next.chunks(kernel.state_len()))
                {
                    checked(kernel.merge(state, next));
                }
            }
            self.finish(states, out);
        });
    }

    /// The first position that the one given can see.
    fn first_visible(&self, position: usize) -> usize {
        self.layer.shape.window.map_or(0, |window| (position + 1).saturating_sub(window))
    }

    /// The pieces that any of `positions` can see.
    fn pieces(&self, positions: &Range<usize>) -> Range<usize> {
        if positions.is_empty() {
            0..0
        } else {
            self.first_visible(positions.start) / PIECE..positions.end.div_ceil(PIECE)
        }
    }

    /// Copies one head of a projection at `position` to `out`, with its norm.
    fn take_head(&self, projection: &Projection, position: usize, head: usize, out: &mut [f32]) {
        let row = (position - self.batch.start) * self.layer.products[projection.product].rows;
        let start = row + projection.first_row + head * out.len();
        out.copy_from_slice(&self.products[projection.product][start..][..out.len()]);
        if let Some(norm) = &projection.norm {
            checked(ops::rms_norm(self.cpu, out, norm, self.epsilon));
        }
    }

    fn rotate(&self, position: usize, head: &mut [f32]) {
        let len = self.rotations.len() / self.batch.len();
        checked(ops::rope(
            self.cpu,
            self.pairing,
            head,
            &self.rotations[(position - self.batch.start) * len..][..len],
        ));
    }

    /// Stores the batch's keys and values for some heads. `ring` has their columns, and a row for each piece.
    fn store(&self, scratch: &mut Scratch, heads: Range<usize>, mut ring: Grid<'_, u8>) {
        let (Some([keys, values]), shape) = (&self.layer.cached, self.layer.shape) else { return };
        let (key, value) = scratch.row[..2 * shape.size].split_at_mut(shape.size);
        for (index, head) in heads.enumerate() {
            for position in self.batch.clone() {
                self.take_head(keys, position, head, key);
                self.rotate(position, key);
                self.take_head(values, position, head, value);
                if self.layer.normalizes_values {
                    ops::scale(self.cpu, value, ops::inverse_rms(self.cpu, value, self.epsilon));
                }
                let (row, bytes) = (position / PIECE % ring.rows(), self.kernel.piece_bytes());
                checked(self.kernel.store(
                    &mut ring.row_mut(row)[index * bytes..][..bytes],
                    position % PIECE,
                    key,
                    value,
                ));
            }
        }
    }

    /// The queries of one KV head's group, for one position after another.
    fn prepare_queries<'q>(&self, kv_head: usize, positions: Range<usize>, out: &'q mut [f32]) -> &'q [f32] {
        let shape = self.layer.shape;
        let out = &mut out[..positions.len() * shape.group * shape.size];
        for (position, group) in positions.zip(out.chunks_exact_mut(shape.group * shape.size)) {
            for (member, query) in group.chunks_exact_mut(shape.size).enumerate() {
                self.take_head(&self.layer.query, position, kv_head * shape.group + member, query);
                self.rotate(position, query);
            }
        }
        self.kernel.prepare(out, self.layer.score_scale);
        out
    }

    fn attend(
        &self,
        cache: &[u8],
        head: usize,
        piece: usize,
        positions: &Range<usize>,
        queries: &[f32],
        states: &mut [f32],
    ) {
        let shape = self.layer.shape;
        let size = self.kernel.piece_bytes();
        let bytes =
            |piece: usize| &cache[(piece * shape.kv_heads + head) % (cache.len() / size) * size..][..size];
        let upcoming = if (piece + 1) * PIECE < positions.end { bytes(piece + 1) } else { &[] };
        let visible = |query: usize| {
            let position = positions.start + query / shape.group;
            self.first_visible(position).saturating_sub(piece * PIECE)
                ..(position + 1).saturating_sub(piece * PIECE)
        };
        checked(self.kernel.attend(bytes(piece), upcoming, queries, &visible, states));
    }

    fn finish(&self, states: &[f32], mut out: Grid<'_, f32>) {
        let shape = self.layer.shape;
        let heads = out.rows_mut().flat_map(|row| row.chunks_exact_mut(shape.size));
        for (state, out) in states.chunks_exact(self.kernel.state_len()).zip(heads) {
            checked(self.kernel.finish(state, out));
        }
    }
}
