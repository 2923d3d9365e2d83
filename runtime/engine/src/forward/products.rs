//! Matrix products on the pool. Each is one dispatch: round the input, cross a barrier, multiply rows.

use core::array;
use core::ops::Range;

use quernel_base::error::checked;
use quernel_core::ops::{self, Gate};
use quernel_core::work::{Grid, Phase};
use quernel_core::{Activations, AnyMatrix, PANEL_ROWS, SPAN};

use super::buffers::Floats;
use super::workers::{Scratch, Workers};
use crate::model::Weights;
use crate::sync::MaybeSync;

/// One token's input is shared among threads in so many spans.
const SPANS_PER_GRAIN: usize = 16;
/// Several tokens' inputs are shared in at most so many tokens.
const TOKENS_PER_GRAIN: usize = 8;

/// The least work, in bytes read, that repays a further claim.
const CLAIM_COST: u64 = 1 << 20;

/// The input of a product.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    /// Starts with a row for each token.
    pub values: &'a [f32],
    pub tokens: usize,
    /// The weights of an RMS norm that is applied first.
    pub norm: Option<&'a [f32]>,
}

/// A matrix with its input, ready to multiply.
#[derive(Clone, Copy)]
pub(super) struct Factors<'a> {
    pub weights: &'a Weights,
    pub matrix: AnyMatrix<'a>,
    /// Rows are counted from this one, which is where an expert starts.
    pub first_row: usize,
    pub scale: Option<f32>,
    pub input: Activations<'a>,
    /// The bytes of the whole rounded input.
    pub spans: &'a [u8],
}

impl Factors<'_> {
    pub fn multiply<'t>(&self, rows: Range<usize>, tile: &'t mut [f32]) -> &'t mut [f32] {
        let tile = &mut tile[..rows.len() * self.input.tokens()];
        checked(self.matrix.multiply(
            self.first_row + rows.start..self.first_row + rows.end,
            &self.input,
            tile,
        ));
        let Weights { cpu, ref bias, .. } = *self.weights;
        if let Some(scale) = self.scale {
            ops::scale(cpu, tile, scale);
        }
        if let Some(bias) = bias {
            tile.chunks_exact_mut(rows.len())
                .for_each(|out| checked(ops::add(cpu, out, &bias[rows.clone()])));
        }
        tile
    }
}

/// Some rows of `function(gate * input)` times `up * input`.
pub(super) fn gated_tile<'t>(
    function: Gate,
    [gate, up]: &[Factors<'_>; 2],
    rows: Range<usize>,
    [gates, ups]: [&'t mut [f32]; 2],
) -> &'t mut [f32] {
    let gates = gate.multiply(rows.clone(), gates);
    checked(ops::gate(gate.weights.cpu, function, gates, up.multiply(rows, ups)));
    gates
}

impl Workers {
    /// Writes the product of each matrix and `input` to its output.
    pub fn project<const N: usize>(
        &mut self,
        input: Input<'_>,
        weights: [&Weights; N],
        outs: [&mut [f32]; N],
    ) {
        let (mut units, mut shapes) = (0, weights.iter());
        let outs = outs.map(|out| {
            let rows = shapes.next().map_or(0, |weights| weights.rows);
            let out = Grid::new(out, input.tokens, rows).by_columns(PANEL_ROWS).starting_at(units);
            units = out.units();
            out
        });
        self.multiply(input, weights, outs, |scratch, factors, outs| {
            for (factors, out) in factors.iter().zip(outs) {
                for_each_tile(
                    &mut scratch.tiles,
                    out,
                    |[tile, _], rows| factors.multiply(rows, tile),
                    <[f32]>::copy_from_slice,
                );
            }
        });
    }

    /// Adds the product of `weights` and `input` to `out`.
    pub fn accumulate(&mut self, input: Input<'_>, weights: &Weights, out: &mut [f32]) {
        let out = Grid::new(out, input.tokens, weights.rows).by_columns(PANEL_ROWS);
        self.multiply(input, [weights], out, |scratch, [factors], out| {
            let add =
                |out: &mut [f32], tile: &[f32]| out.iter_mut().zip(tile).for_each(|(out, term)| *out += term);
            for_each_tile(&mut scratch.tiles, out, |[tile, _], rows| factors.multiply(rows, tile), add);
        });
    }

    /// Writes `function(gate * input)` times `up * input` to `out`.
    pub fn gated(&mut self, input: Input<'_>, function: Gate, [gate, up]: [&Weights; 2], out: &mut [f32]) {
        let out = Grid::new(out, input.tokens, gate.rows).by_columns(PANEL_ROWS);
        self.multiply(input, [gate, up], out, |scratch, factors, out| {
            for_each_tile(
                &mut scratch.tiles,
                out,
                |tiles, rows| gated_tile(function, &factors, rows, tiles),
                <[f32]>::copy_from_slice,
            );
        });
    }

    /// Writes the exact GELU of `up * input` to `out`.
    pub fn ungated(&mut self, input: Input<'_>, up: &Weights, out: &mut [f32]) {
        let (cpu, out) = (self.cpu, Grid::new(out, input.tokens, up.rows).by_columns(PANEL_ROWS));
        self.multiply(input, [up], out, |scratch, [up], out| {
            for_each_tile(
                &mut scratch.tiles,
                out,
                |[tile, _], rows| {
                    let tile = up.multiply(rows, tile);
                    ops::gelu(cpu, tile);
                    tile
                },
                <[f32]>::copy_from_slice,
            );
        });
    }

    /// How many claims each thread should make, for a job of this cost.
    ///
    /// Each claim moves a cache line between cores and restarts the prefetching, so a small product is cut
    /// into one equal share for each thread, and a larger one into a few rounds of those.
    pub fn rounds(&self, cost: u64) -> usize {
        (cost / (CLAIM_COST * self.pool.threads() as u64)).clamp(1, u32::MAX.into()) as usize
    }

    /// Shows the observer, if there is one, what these matrices are multiplied by.
    fn observe(&mut self, input: Input<'_>, weights: &[&Weights]) {
        let Some(observer) = &mut self.observer else { return };
        let row = &mut self.scratch[0].row[..weights[0].columns];
        for values in input.values.chunks(row.len()).take(input.tokens) {
            row.copy_from_slice(values);
            if let Some(norm) = input.norm {
                checked(ops::rms_norm(self.cpu, row, norm, self.epsilon));
            }
            weights.iter().for_each(|weights| observer(&weights.name, row));
        }
    }

    /// [Dispatches](Self::dispatch) the products of whole matrices.
    fn multiply<const N: usize, P: Phase>(
        &mut self,
        input: Input<'_>,
        weights: [&Weights; N],
        outs: P,
        work: impl Fn(&mut Scratch, [Factors<'_>; N], P::Piece<'_>) + MaybeSync,
    ) {
        self.observe(input, &weights);
        let bytes: u64 = weights.iter().map(|weights| weights.bytes.len() as u64).sum();
        let cost = cost_of(bytes, 1, input.tokens);
        let grain = outs.units().div_ceil(self.rounds(cost).saturating_mul(self.pool.threads()));
        self.dispatch(input, weights, cost, outs.with_grain(grain), work);
    }

    /// Rounds `input` once for each way that `weights` want it, and then calls `work` on the pieces of `outs`.
    pub fn dispatch<const N: usize, P: Phase>(
        &mut self,
        input: Input<'_>,
        weights: [&Weights; N],
        cost: u64,
        outs: P,
        work: impl Fn(&mut Scratch, [Factors<'_>; N], P::Piece<'_>) + MaybeSync,
    ) {
        let (cpu, epsilon, tokens, columns) = (self.cpu, self.epsilon, input.tokens, weights[0].columns);
        let matrices = weights.map(Weights::matrix);
        let roundings = matrices.each_ref().map(AnyMatrix::rounding);
        // The first matrix that wants a rounding and a rotation owns the buffer that holds it.
        let wish = |k: usize| (roundings[k], weights[k].rotation());
        let owners: [usize; N] = array::from_fn(|k| (0..k).find(|&j| wish(j) == wish(k)).unwrap_or(k));

        let tokens_per_grain = tokens.div_ceil(self.pool.threads()).clamp(1, TOKENS_PER_GRAIN);
        let mut buffers = self.rounded.iter_mut();
        let rounded: [_; N] = array::from_fn(|k| {
            let (spans, bytes) =
                (if owners[k] == k { columns.div_ceil(SPAN) } else { 0 }, roundings[k].span_bytes());
            let grid = Grid::new(
                buffers.next().expect("there is a buffer for each of a mixer's matrices"),
                spans,
                tokens * bytes,
            );
            if tokens == 1 {
                grid.by_rows(SPANS_PER_GRAIN)
            } else {
                grid.by_columns(tokens_per_grain * bytes)
            }
        });
        let round = |scratch: &mut Scratch, _, mut pieces: [Grid<'_, u8>; N]| {
            let size = roundings[0].span_bytes();
            let (first_token, count) = (pieces[0].origin().1 / size, pieces[0].columns() / size);
            for token in 0..count {
                let mut row = &input.values[(first_token + token) * columns..][..columns];
                if let Some(norm) = input.norm {
                    let normed = &mut scratch.row[..columns];
                    normed.copy_from_slice(row);
                    checked(ops::rms_norm(cpu, normed, norm, epsilon));
                    row = normed;
                }
                for (piece, matrix) in pieces.iter_mut().zip(&matrices) {
                    let size = matrix.rounding().span_bytes();
                    for (span, out) in (piece.origin().0..).zip(piece.rows_mut()) {
                        checked(matrix.round_span(row, span, &mut out[token * size..][..size]));
                    }
                }
            }
        };

        self.pool.fused(cost, &mut self.scratch, rounded, round, outs, |scratch, rounded, _, piece| {
            let factors = array::from_fn(|k| {
                let (weights, spans) = (weights[k], rounded[owners[k]]);
                let input = checked(Activations::from_spans(roundings[k], spans, columns, tokens));
                Factors { weights, matrix: matrices[k], first_row: 0, scale: weights.scale, input, spans }
            });
            work(scratch, factors, piece);
        });
    }
}

/// The cost of reading so many matrices of these bytes, and multiplying so many rows, each by one of them.
pub(super) fn cost_of(bytes: u64, matrices: usize, rows: usize) -> u64 {
    // A token after the first costs about as much as reading a tenth of the weights.
    bytes * matrices as u64 + bytes * rows as u64 / 10
}

/// Fills `out` a tile at a time: `compute` gives some rows for every token, and `finish` moves each token's.
pub(super) fn for_each_tile(
    [left, right]: &mut [Floats; 2],
    mut out: Grid<'_, f32>,
    compute: impl for<'t> Fn([&'t mut [f32]; 2], Range<usize>) -> &'t mut [f32],
    finish: impl Fn(&mut [f32], &[f32]),
) {
    if out.is_empty() {
        return;
    }
    let (first, count) = (out.origin().1, out.columns());
    let step = left.len() / out.rows() / PANEL_ROWS * PANEL_ROWS;
    for start in (0..count).step_by(step) {
        let end = count.min(start + step);
        let tile = compute([left, right], first + start..first + end);
        for (out, values) in out.rows_mut().zip(tile.chunks_exact(end - start)) {
            finish(&mut out[start..end], values);
        }
    }
}
