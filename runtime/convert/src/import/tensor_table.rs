//! Every tensor that a checkpoint can have. A family's fields say which it has, and which it names otherwise.

use Axis::*;
use When::*;
use quernel_engine::internal::Family;

/// The usual Hugging Face name, the GGUF name, the shape (outermost axis first), and when it is there.
pub(super) type Entry = (&'static str, &'static str, &'static [Axis], When);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    One,
    Width,
    TripleWidth,
    Vocabulary,
    FeedForward,
    Head,
    Queries,
    Keys,
    Values,
    Taps,
    LayerInput,
    AllLayerInputs,
}

#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    Attends,
    Convolves,
    ComputesKeys,
    ComputesValues,
    HasLayerInputs,
}

/// The products that may have a bias: attention's inputs, its output, and those of the feed-forward network.
#[derive(Clone, Copy)]
pub(super) struct Biases {
    pub inputs: bool,
    pub output: bool,
    pub feed_forward: bool,
}

pub(super) const EMBEDDING: Entry =
    ("embed_tokens.weight", "token_embd.weight", &[Vocabulary, Width], Always);
pub(super) const HEAD: Entry = ("lm_head.weight", "output.weight", &[Vocabulary, Width], Always);

/// The tensors outside the layers, besides the embedding and the head.
#[rustfmt::skip]
pub(super) fn of_model(family: &Family) -> Vec<Entry> {
    chosen(family, &[
        (true, &[("norm.weight", family.final_norm, &[Width], Always)]),
        (family.has_layer_inputs, &[
            ("embed_tokens_per_layer.weight", "per_layer_token_embd.weight", &[Vocabulary, AllLayerInputs], HasLayerInputs),
            ("per_layer_model_projection.weight", "per_layer_model_proj.weight", &[AllLayerInputs, Width], HasLayerInputs),
            ("per_layer_projection_norm.weight", "per_layer_proj_norm.weight", &[LayerInput], HasLayerInputs),
        ]),
    ])
}

/// The tensors of a layer.
#[rustfmt::skip]
pub(super) fn of_layer(family: &Family, biases: Biases) -> Vec<Entry> {
    chosen(family, &[
        (true, &[
            ("self_attn.q_proj.weight", "attn_q.weight", &[Queries, Width], Attends),
            ("self_attn.k_proj.weight", "attn_k.weight", &[Keys, Width], ComputesKeys),
            ("self_attn.v_proj.weight", "attn_v.weight", &[Values, Width], ComputesValues),
        ]),
        (biases.inputs, &[
            ("self_attn.q_proj.bias", "attn_q.bias", &[Queries], Attends),
            ("self_attn.k_proj.bias", "attn_k.bias", &[Keys], ComputesKeys),
            ("self_attn.v_proj.bias", "attn_v.bias", &[Values], ComputesValues),
        ]),
        (biases.output, &[("self_attn.o_proj.bias", "attn_output.bias", &[Width], Attends)]),
        (biases.feed_forward, &[
            ("mlp.gate_proj.bias", "ffn_gate.bias", &[FeedForward], Always),
            ("mlp.up_proj.bias", "ffn_up.bias", &[FeedForward], Always),
            ("mlp.down_proj.bias", "ffn_down.bias", &[Width], Always),
        ]),
        (family.normalizes_heads, &[
            ("self_attn.q_norm.weight", "attn_q_norm.weight", &[Head], Attends),
            ("self_attn.k_norm.weight", "attn_k_norm.weight", &[Head], ComputesKeys),
        ]),
        (true, &[
            ("input_layernorm.weight", "attn_norm.weight", &[Width], Always),
            ("self_attn.o_proj.weight", "attn_output.weight", &[Width, Queries], Attends),
        ]),
        (family.has_convolutions, &[
            ("conv.in_proj.weight", "shortconv.in_proj.weight", &[TripleWidth, Width], Convolves),
            ("conv.conv.weight", "shortconv.conv.weight", &[Width, One, Taps], Convolves),
            ("conv.out_proj.weight", "shortconv.out_proj.weight", &[Width, Width], Convolves),
        ]),
        (true, &[
            ("mlp.gate_proj.weight", "ffn_gate.weight", &[FeedForward, Width], Always),
            ("mlp.up_proj.weight", "ffn_up.weight", &[FeedForward, Width], Always),
            ("mlp.down_proj.weight", "ffn_down.weight", &[Width, FeedForward], Always),
            ("post_attention_layernorm.weight", "ffn_norm.weight", &[Width], Always),
        ]),
        (family.has_post_norms, &[
            ("post_attention_layernorm.weight", "post_attention_norm.weight", &[Width], Always),
            ("post_feedforward_layernorm.weight", "post_ffw_norm.weight", &[Width], Always),
        ]),
        (family.has_layer_inputs, &[
            ("per_layer_input_gate.weight", "inp_gate.weight", &[LayerInput, Width], HasLayerInputs),
            ("per_layer_projection.weight", "proj.weight", &[Width, LayerInput], HasLayerInputs),
            ("post_per_layer_input_norm.weight", "post_norm.weight", &[Width], HasLayerInputs),
        ]),
        (family.scales_layers, &[("layer_scalar", "layer_output_scale.weight", &[One], Always)]),
    ])
}

/// The entries of the groups that `family` has, under its own names.
fn chosen(family: &Family, groups: &[(bool, &[Entry])]) -> Vec<Entry> {
    let renamed = |&(usual, ours, axes, when): &Entry| {
        let own = family.checkpoint.tensor_names.iter().find(|&&(name, _)| name == ours);
        (own.map_or(usual, |&(_, theirs)| theirs), ours, axes, when)
    };
    groups.iter().filter(|(has, _)| *has).flat_map(|(_, entries)| *entries).map(renamed).collect()
}
