//! Attention on the pool: write a segment's keys and values to its KV cache, cross a barrier, attend.

use core::ops::Range;

use quernel_base::error::checked;
use quernel_core::ops::{self, Gate};
use quernel_core::work::{Grid, Phase};
use quernel_core::{Attention as Kernel, Cpu, PIECE};

use super::buffers::{SPLIT_TOKENS, TILE_TOKENS};
use super::results::Results;
use super::workers::{Scratch, Workers};
use crate::model::graph::{Attention, OutputGate, Projection, Rope};
use crate::sequence::cache::LayerCache;

/// One layer's attention, for one sequence's tokens.
pub(super) struct Attend<'a> {
    pub layer: &'a Attention,
    /// The layer's kernel, for the type of the sequence's cache.
    pub kernel: Kernel,
    pub cpu: Cpu,
    pub epsilon: f32,
    /// With a row of cosines and sines for each position of the batch.
    pub rope: Option<(&'a Rope, &'a [f32])>,
    pub inputs: &'a Results<'a>,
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
        let (shape, tokens) = (self.layer.shape, self.inputs.wanted.len());
        let (kernel, group_width) = (self.kernel, shape.group * shape.size);
        let Workers { pool, scratch, .. } = workers;
        let pieces = self.pieces(&self.inputs.wanted);
        let ring = Grid::new(&mut cache.bytes, cache.slots / PIECE, shape.kv_heads * kernel.piece_bytes());
        let heads_per_grain = if self.inputs.batch.len() <= SPLIT_TOKENS { shape.kv_heads } else { 1 };
        let ring = ring.by_columns(kernel.piece_bytes()).with_grain(heads_per_grain);
        let store = |scratch: &mut Scratch, heads, ring: Grid<'_, u8>| self.store(scratch, heads, ring);
        // Reading a cached half costs as much as multiplying it with about four queries.
        let cached = (pieces.len() * shape.kv_heads * kernel.piece_bytes()) as u64;
        let cost =
            cached + cached * (tokens * shape.group) as u64 / 4 + self.inputs.batch.len() as u64 * 4096;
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
                    let (first, head) =
                        (self.inputs.wanted.start + out.origin().0, out.origin().1 / group_width);
                    let positions = first..first + out.rows();
                    let queries = self.prepare_queries(head, positions.clone(), &mut scratch.queries);
                    let states = &mut scratch.states[..positions.len() * shape.group * kernel.state_len()];
                    checked(kernel.start(states));
                    for piece in self.pieces(&positions) {
                        self.attend(cache, head, piece, &positions, queries, states);
                    }
                    self.finish(states, &mut scratch.row, out);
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
                    prepared =
                        (head, self.prepare_queries(head, self.inputs.wanted.clone(), &mut scratch.queries));
                }
                checked(kernel.start(states));
                self.attend(cache, head, piece, &self.inputs.wanted, prepared.1, states);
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
            self.finish(states, &mut scratch.row, out);
        });
    }

    /// The first position that the one given can see.
    fn first_visible(&self, position: usize) -> usize {
        self.layer.shape.window.map_or(0, |window| (position + 1).saturating_sub(window))
    }

    /// The position after the last that the one given can see.
    fn end_of_visible(&self, position: usize) -> usize {
        if self.layer.shape.is_causal { position + 1 } else { self.inputs.batch.end }
    }

    /// The pieces that any of `positions` can see.
    fn pieces(&self, positions: &Range<usize>) -> Range<usize> {
        if positions.is_empty() {
            0..0
        } else {
            self.first_visible(positions.start) / PIECE
                ..self.end_of_visible(positions.end - 1).div_ceil(PIECE)
        }
    }

    /// Copies one head of a projection at `position` to `out`, with its norm.
    fn take_head(&self, projection: &Projection, position: usize, head: usize, out: &mut [f32]) {
        out.copy_from_slice(self.inputs.head(projection.part, position, head, out.len()));
        if let Some(norm) = &projection.norm {
            checked(ops::rms_norm(self.cpu, out, norm, self.epsilon));
        }
    }

    fn rotate(&self, position: usize, head: &mut [f32]) {
        let Some((rope, rotations)) = self.rope else { return };
        let len = 2 * rope.frequencies.len();
        checked(ops::rope(
            self.cpu,
            rope.pairing,
            head,
            &rotations[(position - self.inputs.batch.start) * len..][..len],
        ));
    }

    /// Stores the batch's keys and values for some heads. `ring` has their columns, and a row for each piece.
    fn store(&self, scratch: &mut Scratch, heads: Range<usize>, mut ring: Grid<'_, u8>) {
        let (Some([keys, values]), shape) = (&self.layer.cached, self.layer.shape) else { return };
        let (key, value) = scratch.row[..2 * shape.size].split_at_mut(shape.size);
        for (index, head) in heads.enumerate() {
            for position in self.inputs.batch.clone() {
                self.take_head(keys, position, head, key);
                self.rotate(position, key);
                self.take_head(values, position, head, value);
                if self.layer.normalizes_values {
                    ops::scale(self.cpu, value, ops::inverse_rms(self.cpu, value, self.epsilon));
                }
                // Neighbouring queries give a value that they cannot see a weight of zero, which would not hide a
                // NaN. A key's score is masked, so the key carries the fault.
                if !ops::are_finite(self.cpu, value) {
                    key.fill(f32::NAN);
                    value.fill(0.0);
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
                if let Some(sharpening) = self.layer.sharpening {
                    ops::scale(self.cpu, query, sharpening.at(position));
                }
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
        let upcoming = if piece + 1 < self.pieces(positions).end { bytes(piece + 1) } else { &[] };
        let visible = |query: usize| {
            let position = positions.start + query / shape.group;
            self.first_visible(position).saturating_sub(piece * PIECE)
                ..self.end_of_visible(position).saturating_sub(piece * PIECE)
        };
        checked(self.kernel.attend(bytes(piece), upcoming, queries, &visible, states));
    }

    /// Writes the results of `states` to `out`, through the gate if there is one. `spare` has room for a head.
    fn finish(&self, states: &[f32], spare: &mut [f32], mut out: Grid<'_, f32>) {
        let (size, (first_row, first_column)) = (self.layer.shape.size, out.origin());
        let (mut states, result) = (states.chunks_exact(self.kernel.state_len()), &mut spare[..size]);
        for (position, row) in (self.inputs.wanted.start + first_row..).zip(out.rows_mut()) {
            for ((head, out), state) in
                (first_column / size..).zip(row.chunks_exact_mut(size)).zip(&mut states)
            {
                match self.layer.gate {
                    None => {
                        checked(self.kernel.finish(state, out));
                        continue;
                    }
                    Some(OutputGate::EachValue(part)) => {
                        out.copy_from_slice(self.inputs.head(part, position, head, size))
                    }
                    Some(OutputGate::EachHead(part)) => {
                        out.fill(self.inputs.head(part, position, head, 1)[0])
                    }
                }
                // The sigmoid of an infinity would hide the fault.
                if !ops::are_finite(self.cpu, out) {
                    out.fill(f32::NAN);
                }
                checked(self.kernel.finish(state, result));
                checked(ops::gate(self.cpu, Gate::Sigmoid, out, result));
            }
        }
    }
}
