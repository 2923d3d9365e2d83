//! Llama's forward pass, a token at a time, from core's operations.

use quernel_core::ops::{self, Gate, Pairing};
use quernel_core::{Activations, Attention, Error, Matrix, PIECE};

use crate::built::{CONTEXT, HEAD_SIZE, HEADS, HIDDEN, KV_HEADS, LAYERS, ROUNDED_BYTES, VOCABULARY, WIDTH};
use crate::model::{CPU, Layer, Model, Norm};

/// The query heads that share a key-value head.
const GROUP: usize = HEADS / KV_HEADS;

const ATTENTION: Attention = match Attention::new(CPU, HEAD_SIZE) {
    Ok(attention) => attention,
    Err(_) => panic!("the head size is out of range"),
};

/// The keys and values of one head, in pieces of [`PIECE`] positions.
type Cache = [[u8; ATTENTION.piece_bytes()]; CONTEXT.div_ceil(PIECE)];

/// Everything that a forward pass writes.
pub struct State {
    caches: [[Cache; KV_HEADS]; LAYERS],
    buffers: Buffers,
}

struct Buffers {
    /// The token, as it passes from layer to layer.
    x: [f32; WIDTH],
    /// What a part of a layer reads from `x`, and then what it adds to it.
    y: [f32; WIDTH],
    /// The weights of a norm, which may be at any address in flash.
    norm: [f32; WIDTH],
    q: [[f32; HEAD_SIZE]; HEADS],
    k: [[f32; HEAD_SIZE]; KV_HEADS],
    v: [[f32; HEAD_SIZE]; KV_HEADS],
    /// The cosines and sines of the position.
    turns: [f32; HEAD_SIZE],
    states: [[f32; ATTENTION.state_len()]; GROUP],
    gate: [f32; HIDDEN],
    up: [f32; HIDDEN],
    logits: [f32; VOCABULARY],
    rounded: Rounded,
}

impl State {
    pub const EMPTY: Self = Self {
        caches: [[[[0; _]; _]; _]; _],
        buffers: Buffers {
            x: [0.0; _],
            y: [0.0; _],
            norm: [0.0; _],
            q: [[0.0; _]; _],
            k: [[0.0; _]; _],
            v: [[0.0; _]; _],
            turns: [0.0; _],
            states: [[0.0; _]; _],
            gate: [0.0; _],
            up: [0.0; _],
            logits: [0.0; _],
            rounded: Rounded([0; _]),
        },
    };

    /// Takes in the token at `position`, and returns the logits of the next.
    pub fn forward(&mut self, model: &Model<'_>, token: usize, position: usize) -> Result<&[f32], Error> {
        let Self { caches, buffers } = self;
        model.embedding.decode_row(token, &mut buffers.x)?;
        ops::rope_turns(position, &model.frequencies, &mut buffers.turns)?;
        for (layer, caches) in model.layers.iter().zip(caches) {
            buffers.attend(layer, model.epsilon, caches, position)?;
            buffers.feed_forward(layer, model.epsilon)?;
        }
        buffers.normalize(model.final_norm, model.epsilon)?;
        let Buffers { y, logits, rounded, .. } = buffers;
        rounded.multiply(&model.head, y, logits)?;
        Ok(logits)
    }
}

impl Buffers {
    /// y = norm ⊙ x / rms(x)
    fn normalize(&mut self, norm: &Norm, epsilon: f32) -> Result<(), Error> {
        self.norm.iter_mut().zip(norm).for_each(|(weight, &bytes)| *weight = f32::from_le_bytes(bytes));
        self.y = self.x;
        ops::rms_norm(CPU, &mut self.y, &self.norm, epsilon)
    }

    /// x += output · softmax(q · Kᵀ / √d) · V
    fn attend(
        &mut self,
        layer: &Layer<'_>,
        epsilon: f32,
        caches: &mut [Cache],
        position: usize,
    ) -> Result<(), Error> {
        self.normalize(layer.attention_norm, epsilon)?;
        let Self { x, y, q, k, v, turns, states, rounded, .. } = self;
        rounded.multiply(&layer.query, y, q.as_flattened_mut())?;
        rounded.multiply(&layer.key, y, k.as_flattened_mut())?;
        rounded.multiply(&layer.value, y, v.as_flattened_mut())?;
        for head in q.iter_mut().chain(&mut *k) {
            ops::rope(CPU, Pairing::Adjacent, head, turns)?;
        }
        ATTENTION.prepare(q.as_flattened_mut(), 1.0 / libm::sqrtf(HEAD_SIZE as f32));

        for (head, (cache, group)) in caches.iter_mut().zip(q.chunks_mut(GROUP)).enumerate() {
            ATTENTION.store(&mut cache[position / PIECE], position % PIECE, &k[head], &v[head])?;
            ATTENTION.start(states.as_flattened_mut())?;
            for (piece, first) in cache.iter().zip((0..=position).step_by(PIECE)) {
                let visible = |_| 0..PIECE.min(position + 1 - first);
                ATTENTION.attend(piece, &[], group.as_flattened(), &visible, states.as_flattened_mut())?;
            }
            // Each query is spent, and makes room for its result.
            for (state, result) in states.iter().zip(group) {
                ATTENTION.finish(state, result)?;
            }
        }
        rounded.multiply(&layer.output, q.as_flattened(), y)?;
        ops::add(CPU, x, y)
    }

    /// x += down · (silu(gate · y) ⊙ up · y)
    fn feed_forward(&mut self, layer: &Layer<'_>, epsilon: f32) -> Result<(), Error> {
        self.normalize(layer.feed_forward_norm, epsilon)?;
        let Self { x, y, gate, up, rounded, .. } = self;
        rounded.multiply(&layer.gate, y, gate)?;
        rounded.multiply(&layer.up, y, up)?;
        ops::gate(CPU, Gate::Silu, gate, up)?;
        rounded.multiply(&layer.down, gate, y)?;
        ops::add(CPU, x, y)
    }
}

/// Room for the largest input of any product, once it is rounded.
struct Rounded([u8; ROUNDED_BYTES]);

impl Rounded {
    /// out = matrix · input
    fn multiply(&mut self, matrix: &Matrix<'_>, input: &[f32], out: &mut [f32]) -> Result<(), Error> {
        let input = Activations::round(CPU, matrix.rounding(), input, matrix.columns(), &mut self.0)?;
        matrix.multiply(0..matrix.rows(), &input, out)
    }
}
