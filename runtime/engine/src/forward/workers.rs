//! The pool, with the scratch space that one workspace gives each of its threads.

use quernel_base::error::Error;
use quernel_base::prelude::*;
use quernel_core::ops::DELTA_VALUES;
use quernel_core::work::{Grid, Phase};
use quernel_core::{Cpu, PANEL_ROWS, Rounding};

use super::buffers::{Floats, TILE_TOKENS, largest_of_heads};
use crate::model::Model;
use crate::model::graph::MOST_PRODUCTS;
use crate::os::buffer::Buffer;
use crate::pool::Pool;
use crate::sync::MaybeSync;

/// Is shown the name of a matrix, and one token's input to it.
pub(crate) type Observer = Box<dyn FnMut(&str, &[f32]) + Send + Sync>;

/// Rows of a product that a thread finishes at a time, for a whole batch. Fewer tokens allow more rows.
const TILE_ROWS: usize = 2 * PANEL_ROWS;
/// The most tokens that an expert multiplies at a time.
pub(super) const GATHERED_TOKENS: usize = 64;

pub(super) struct Workers {
    pub cpu: Cpu,
    pub epsilon: f32,
    pub pool: Pool,
    pub scratch: Vec<Scratch>,
    /// The input of a product, rounded in each of the ways that its matrices want.
    pub rounded: [Buffer; MOST_PRODUCTS],
    pub observer: Option<Observer>,
}

pub(super) struct Scratch {
    /// Room for any one row of activations, for two of the stream, for a key and a value, or for a strip of a
    /// recurrent state.
    pub row: Floats,
    /// Results of a product on their way to its output.
    pub tiles: [Floats; 2],
    /// The rounded input of one expert's gate, and of its up.
    pub gathered: [Buffer; 2],
    pub queries: Floats,
    pub states: Floats,
}

impl Workers {
    pub fn new(model: &Model, batch: usize) -> Result<Self, Error> {
        let graph = model.graph();
        let widest = graph.matrices().iter().map(|weights| weights.columns).fold(0, usize::max);
        let table_row = graph.layer_inputs.as_ref().map_or(0, |inputs| inputs.table.columns);
        let recurrent = graph.largest(|layer| {
            layer.mixer.delta_net().map(|it| it.channels().max(it.shape.size * DELTA_VALUES))
        });
        let row = [table_row, 2 * graph.width, largest_of_heads(graph, |heads| 2 * heads.size), recurrent];
        let row = row.into_iter().fold(widest, usize::max);
        let tile = || Floats::new(batch.max(GATHERED_TOKENS), TILE_ROWS);
        let row_bytes = |columns| Rounding::Float.bytes(columns, 1);
        let expert_columns =
            graph.largest(|layer| Some(layer.feed_forward.mixture()?.gate.rows.max(graph.width)));
        let gathered = || Buffer::of_shape(&[batch.min(GATHERED_TOKENS), row_bytes(expert_columns)]);
        let scratch = || {
            Ok(Scratch {
                row: Floats::new(1, row)?,
                tiles: [tile()?, tile()?],
                gathered: [gathered()?, gathered()?],
                queries: Floats::new(TILE_TOKENS, largest_of_heads(graph, |heads| heads.group * heads.size))?,
                states: Floats::new(
                    TILE_TOKENS,
                    largest_of_heads(graph, |heads| heads.group * heads.kernel.state_len()),
                )?,
            })
        };
        let rounded = |token_bytes| Buffer::of_shape(&[batch, token_bytes]);
        let slots = graph.largest(|layer| {
            layer.feed_forward.mixture().map(|it| it.router.chosen * row_bytes(it.gate.rows))
        });
        let token = row_bytes(widest);
        Ok(Self {
            cpu: model.cpu(),
            epsilon: graph.epsilon,
            pool: model.pool().clone(),
            scratch: (0..model.pool().threads()).map(|_| scratch()).collect::<Result<_, Error>>()?,
            rounded: [rounded(token.max(slots))?, rounded(token)?, rounded(token)?, rounded(token)?],
            observer: None,
        })
    }

    /// Calls `work` with the index and the row of each of `tokens`. A row costs so many passes over it.
    pub fn for_each_token(
        &mut self,
        rows: &mut [f32],
        tokens: usize,
        width: usize,
        passes: usize,
        work: impl Fn(&mut Scratch, usize, &mut [f32]) + MaybeSync,
    ) {
        let cost = (tokens * width * size_of::<f32>()) as u64 * passes as u64;
        let rows = Grid::new(rows, tokens, width).by_rows(1).with_grain(4);
        self.pool.run(cost, &mut self.scratch, rows, |scratch, tokens, mut rows| {
            tokens.zip(rows.rows_mut()).for_each(|(token, row)| work(scratch, token, row));
        });
    }
}
