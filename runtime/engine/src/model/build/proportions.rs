//! Refuses a small file that would make a large, slow context, as one of width 1 with thousands of heads does.

use quernel_base::error::Error;
use quernel_base::prelude::*;

use crate::model::graph::{Graph, Layer, Mixer};

/// A token's cache and activations may take this much, and one more byte for so many of weights.
const TOKEN_BYTES_FLOOR: u64 = 32 << 10;
const WEIGHT_BYTES_PER_TOKEN_BYTE: u64 = 256;
/// Recurrent states may take this much more than the weights.
const STATE_BYTES_FLOOR: u64 = 256 << 10;

pub(super) fn check(graph: &Graph) -> Result<(), Error> {
    let matrices = graph.matrices();
    let weight_bytes: u64 = matrices.iter().map(|weights| weights.bytes.len() as u64).sum();
    let within = |needed: u64, allowed: u64, purpose: &str| match needed <= allowed {
        true => Ok(()),
        false => Err(Error::Unsupported {
            what: format!(
                "a model with {weight_bytes} bytes of weights that needs {needed} bytes for {purpose}"
            ),
            supported: format!("up to {allowed}; its heads or layers are out of proportion to its width"),
        }),
    };
    let widest = matrices.iter().map(|weights| weights.columns).fold(0, usize::max);
    let layer_inputs = graph.layer_inputs.as_ref().map_or(0, |inputs| inputs.table.columns);
    let experts = graph.layers.iter().filter_map(|layer| layer.feed_forward.mixture());
    let experts =
        experts.map(|it| it.router.chosen as u64 * (it.gate.rows + graph.width) as u64).fold(0, u64::max);
    let mixers: u64 = graph.layers.iter().map(|layer| mixer_bytes(graph, layer)).sum();
    let token_bytes = mixers + 4 * (widest as u64 + layer_inputs as u64 + experts);
    within(token_bytes, TOKEN_BYTES_FLOOR + weight_bytes / WEIGHT_BYTES_PER_TOKEN_BYTE, "each token")?;
    let states = graph.layers.iter().filter_map(|layer| Some(layer.mixer.delta_net()?.shape.state_bytes()));
    within(states.sum(), STATE_BYTES_FLOOR + weight_bytes, "its recurrent state")
}

/// What one more token costs a mixer. A delta-net keeps only a few.
fn mixer_bytes(graph: &Graph, Layer { mixer, .. }: &Layer) -> u64 {
    let keeps = mixer.writes_cache() && !matches!(mixer, Mixer::DeltaNet(_));
    let cache = if keeps { graph.caches[mixer.caches().start].bytes_per_position() } else { 0 };
    let floats = mixer.heads().map_or(0, |heads| heads.kv_heads * heads.group * heads.kernel.state_len());
    cache as u64 + 4 * floats as u64
}
