//! The products of all chosen experts in one dispatch. Each slot has a row of the output to itself.

use core::ops::Range;

use quernel_base::error::checked;
use quernel_core::ops::Gate;
use quernel_core::work::Grid;
use quernel_core::{Activations, PANEL_ROWS, SPAN};

use super::products::{Factors, Input, cost_of, for_each_tile, gated_tile};
use super::routing::Routes;
use super::workers::{GATHERED_TOKENS, Scratch, Workers};
use crate::model::graph::{Mixture, Stack};
use crate::sync::MaybeSync;

/// Each thread gets at most so many tiles. The expert at a tile's edge is read twice.
const MOST_ROUNDS: usize = 4;

impl Workers {
    /// Writes `function(gate * input)` times `up * input` for each slot. `input` has a row for each token.
    pub fn experts_gated(
        &mut self,
        input: Input<'_>,
        function: Gate,
        mixture: &Mixture,
        routes: &Routes,
        out: &mut [f32],
    ) {
        let (source, stacks) = (|slot: usize| routes.slots[slot].token, [&mixture.gate, &mixture.up]);
        self.for_each_expert((input, source), mixture, stacks, routes, out, |tiles, factors, rows| {
            gated_tile(function, factors, rows, tiles)
        });
    }

    /// Writes `down * hidden` for each slot. `hidden` has a row for each too.
    pub fn experts_down(&mut self, hidden: &[f32], mixture: &Mixture, routes: &Routes, out: &mut [f32]) {
        let input = Input { values: hidden, tokens: routes.slots.len(), norm: None };
        self.for_each_expert(
            (input, |slot| slot),
            mixture,
            [&mixture.down],
            routes,
            out,
            |[tile, _], [down], rows| down.multiply(rows, tile),
        );
    }

    /// Rounds `input` once. Then fills `out` with what `compute` makes of some rows of one expert's matrices and
    /// the inputs of its slots. `source` gives a slot's row of `input`.
    fn for_each_expert<const N: usize>(
        &mut self,
        (input, source): (Input<'_>, impl Fn(usize) -> usize + MaybeSync),
        mixture: &Mixture,
        stacks: [&Stack; N],
        routes: &Routes,
        out: &mut [f32],
        compute: impl for<'t> Fn([&'t mut [f32]; 2], &[Factors<'_>; N], Range<usize>) -> &'t mut [f32] + MaybeSync,
    ) {
        let (weights, slots, rows) =
            (stacks.map(|stack| &mixture.matrices[stack.matrix]), &routes.slots, stacks[0].rows);
        let expert_bytes: u64 = weights.iter().map(|it| (it.bytes.len() / it.rows * rows) as u64).sum();
        let cost = cost_of(expert_bytes, routes.experts_in_use, slots.len());

        // Tiles are cut between slots while there are experts enough, and then between an expert's rows.
        let threads = self.pool.threads();
        let tiles = threads * self.rounds(cost).min(MOST_ROUNDS);
        let down = if routes.experts_in_use >= tiles { tiles } else { routes.experts_in_use };
        let across = (tiles.div_ceil(down)..=tiles).find(|across| (down * across).is_multiple_of(threads));
        let columns = rows.div_ceil(across.unwrap_or(1)).next_multiple_of(PANEL_ROWS);
        let out = Grid::new(out, slots.len(), rows).by_tiles(slots.len().div_ceil(down), columns);

        self.dispatch(input, weights, cost, out, |Scratch { tiles, gathered, .. }, all, mut out| {
            let (first, mut done) = (out.origin().0, 0);
            let runs = slots[first..first + out.rows()].chunk_by(|left, right| left.expert == right.expert);
            for run in runs.flat_map(|run| run.chunks(GATHERED_TOKENS)) {
                let (here, expert) = (done..done + run.len(), run[0].expert);
                let mut parts = stacks.iter().zip(gathered.iter_mut());
                let factors = all.map(|all| {
                    let (stack, buffer) = parts.next().expect("at most two stacks are multiplied together");
                    let sources = here.clone().map(|row| source(first + row));
                    Factors {
                        input: gather(&all, sources, buffer),
                        first_row: stack.open(all.weights, expert),
                        scale: stack.scales.as_ref().map(|scales| scales[expert]),
                        ..all
                    }
                });
                done = here.end;
                let out = out.reborrow().view(here, ..);
                for_each_tile(
                    tiles,
                    out,
                    |tiles, rows| compute(tiles, &factors, rows),
                    <[f32]>::copy_from_slice,
                );
            }
        });
    }
}

/// Copies the rounded input of some of the tokens of `all` to `buffer`.
fn gather<'a>(
    all: &Factors<'_>,
    tokens: impl ExactSizeIterator<Item = usize>,
    buffer: &'a mut [u8],
) -> Activations<'a> {
    let (rounding, columns, count) = (all.matrix.rounding(), all.weights.columns, tokens.len());
    let size = rounding.span_bytes();
    for (index, token) in tokens.enumerate() {
        for span in 0..columns.div_ceil(SPAN) {
            let from = &all.spans[(span * all.input.tokens() + token) * size..][..size];
            buffer[(span * count + index) * size..][..size].copy_from_slice(from);
        }
    }
    checked(Activations::from_spans(rounding, buffer, columns, count))
}
