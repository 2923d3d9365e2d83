//! Every tensor that an encoder's checkpoint can have. The usual names are BERT's.

use quernel_engine::internal::Family;

use super::tensor_table::Axis::*;
use super::tensor_table::When::Always;
use super::tensor_table::{Entry, chosen};

/// A checkpoint that has this is a cross-encoder.
pub(super) const CLASSIFIER: &str = "classifier.weight";
/// A layer has this, or else a matrix each for q, k and v.
pub(super) const FUSED_QKV: &str = "attn.Wqkv.weight";

/// Whether no embedding passes through this tensor: a count, or a head from pretraining.
pub(super) fn is_spare(name: &str) -> bool {
    ["embeddings.position_ids", "pooler.", "cls.predictions.", "cls.seq_relationship."]
        .iter()
        .any(|start| name.starts_with(start))
}

/// The tensors outside the layers.
#[rustfmt::skip]
pub(super) fn of_model(family: &Family, classifies: bool) -> Vec<Entry> {
    chosen(family, &[
        (true, &[
            ("embeddings.word_embeddings.weight", "token_embd.weight", &[Vocabulary, Width], Always),
            ("embeddings.token_type_embeddings.weight", "token_types.weight", &[TokenTypes, Width], Always),
            ("embeddings.LayerNorm.weight", "token_embd_norm.weight", &[Width], Always),
            ("embeddings.LayerNorm.bias", "token_embd_norm.bias", &[Width], Always),
        ]),
        (family.has_learned_positions, &[
            ("embeddings.position_embeddings.weight", "position_embd.weight", &[Positions, Width], Always),
        ]),
        (classifies, &[
            ("pooler.dense.weight", "cls.weight", &[Width, Width], Always),
            ("pooler.dense.bias", "cls.bias", &[Width], Always),
            (CLASSIFIER, "cls.output.weight", &[Labels, Width], Always),
            ("classifier.bias", "cls.output.bias", &[Labels], Always),
        ]),
    ])
}

/// The tensors of a layer.
#[rustfmt::skip]
pub(super) fn of_layer(family: &Family, fuses_qkv: bool) -> Vec<Entry> {
    chosen(family, &[
        (fuses_qkv, &[(FUSED_QKV, "attn_qkv.weight", &[QueriesKeysValues, Width], Always)]),
        (!fuses_qkv, &[
            ("attention.self.query.weight", "attn_q.weight", &[Queries, Width], Always),
            ("attention.self.key.weight", "attn_k.weight", &[Keys, Width], Always),
            ("attention.self.value.weight", "attn_v.weight", &[Values, Width], Always),
        ]),
        (true, &[
            ("attention.output.dense.weight", "attn_output.weight", &[Width, Attended], Always),
            ("attention.output.LayerNorm.weight", "attn_output_norm.weight", &[Width], Always),
            ("attention.output.LayerNorm.bias", "attn_output_norm.bias", &[Width], Always),
            ("intermediate.dense.weight", "ffn_up.weight", &[FeedForward, Width], Always),
            ("output.dense.weight", "ffn_down.weight", &[Width, FeedForward], Always),
            ("output.LayerNorm.weight", "layer_output_norm.weight", &[Width], Always),
            ("output.LayerNorm.bias", "layer_output_norm.bias", &[Width], Always),
        ]),
        (family.has_gated_network, &[("mlp.gate_proj.weight", "ffn_gate.weight", &[FeedForward, Width], Always)]),
        (family.checkpoint.has_biases, &[
            ("attention.self.query.bias", "attn_q.bias", &[Queries], Always),
            ("attention.self.key.bias", "attn_k.bias", &[Keys], Always),
            ("attention.self.value.bias", "attn_v.bias", &[Values], Always),
            ("attention.output.dense.bias", "attn_output.bias", &[Width], Always),
            ("intermediate.dense.bias", "ffn_up.bias", &[FeedForward], Always),
            ("output.dense.bias", "ffn_down.bias", &[Width], Always),
        ]),
    ])
}
