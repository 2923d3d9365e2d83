//! Every tensor that a decoder's checkpoint can have. A family's fields say which it has, and which it names otherwise.

use Axis::*;
use When::*;
use quernel_engine::internal::{AttentionGate, Experts as Arrangement, Family};

/// The usual Hugging Face name, the GGUF name, the shape (outermost axis first), and when it is there.
pub(super) type Entry = (&'static str, &'static str, &'static [Axis], When);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    One,
    Width,
    TripleWidth,
    Vocabulary,
    Positions,
    TokenTypes,
    /// The outputs of a classifier.
    Labels,
    FeedForward,
    /// Gate and up together. A tensor with the single size has to come first.
    DoubleFeedForward,
    Head,
    Heads,
    /// With their gates, if they have any.
    Queries,
    /// The output of attention.
    Attended,
    QueriesKeysValues,
    Keys,
    Values,
    Taps,
    LayerInput,
    AllLayerInputs,
    Experts,
    ExpertSize,
    DoubleExpertSize,
    SharedExpertSize,
    DeltaHead,
    /// One for each value head of a delta network.
    DeltaHeads,
    DeltaValues,
    /// Its queries, keys and values.
    DeltaChannels,
}

#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    Attends,
    /// A short convolution, or a delta network.
    Convolves,
    ComputesKeys,
    ComputesValues,
    HasLayerInputs,
    HasPostNorms,
    HasDenseNetwork,
    HasExperts,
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

/// A checkpoint has the logarithm of its negative.
pub(super) const DECAY: &str = "ssm_a";
/// A family may call it otherwise.
pub(super) const FEED_FORWARD_NORM: &str = "ffn_norm.weight";
/// The one norm that no checkpoint stores less one.
pub(super) const DELTA_NORM: &str = "ssm_norm.weight";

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

/// The tensors of a layer, besides the matrices of its experts.
#[rustfmt::skip]
pub(super) fn of_layer(family: &Family, biases: Biases) -> Vec<Entry> {
    let (is_fused, has_head_gates) = (family.fuses_gate_and_up, family.attention_gate == Some(AttentionGate::OneForEachHead));
    chosen(family, &[
        (family.checkpoint.fuses_qkv, &[("self_attn.qkv_proj.weight", "attn_qkv.weight", &[QueriesKeysValues, Width], Attends)]),
        (has_head_gates, &[("self_attn.gate_proj.weight", "attn_gate.weight", &[Heads, Width], Attends)]),
        (!family.checkpoint.fuses_qkv, &[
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
            ("self_attn.o_proj.weight", "attn_output.weight", &[Width, Attended], Attends),
        ]),
        (family.has_convolutions, &[
            ("conv.in_proj.weight", "shortconv.in_proj.weight", &[TripleWidth, Width], Convolves),
            ("conv.conv.weight", "shortconv.conv.weight", &[Width, One, Taps], Convolves),
            ("conv.out_proj.weight", "shortconv.out_proj.weight", &[Width, Width], Convolves),
        ]),
        (family.has_delta_nets, &[
            ("linear_attn.in_proj_qkv.weight", "attn_qkv.weight", &[DeltaChannels, Width], Convolves),
            ("linear_attn.in_proj_z.weight", "attn_gate.weight", &[DeltaValues, Width], Convolves),
            ("linear_attn.in_proj_b.weight", "ssm_beta.weight", &[DeltaHeads, Width], Convolves),
            ("linear_attn.in_proj_a.weight", "ssm_alpha.weight", &[DeltaHeads, Width], Convolves),
            ("linear_attn.conv1d.weight", "ssm_conv1d.weight", &[DeltaChannels, One, Taps], Convolves),
            ("linear_attn.dt_bias", "ssm_dt.bias", &[DeltaHeads], Convolves),
            ("linear_attn.A_log", DECAY, &[DeltaHeads], Convolves),
            ("linear_attn.norm.weight", DELTA_NORM, &[DeltaHead], Convolves),
            ("linear_attn.out_proj.weight", "ssm_out.weight", &[Width, DeltaValues], Convolves),
        ]),
        (!is_fused, &[
            ("mlp.gate_proj.weight", "ffn_gate.weight", &[FeedForward, Width], HasDenseNetwork),
            ("mlp.up_proj.weight", "ffn_up.weight", &[FeedForward, Width], HasDenseNetwork),
        ]),
        (true, &[
            ("mlp.down_proj.weight", "ffn_down.weight", &[Width, FeedForward], HasDenseNetwork),
            ("post_attention_layernorm.weight", FEED_FORWARD_NORM, &[Width], Always),
        ]),
        (is_fused, &[("mlp.gate_up_proj.weight", "ffn_up.weight", &[DoubleFeedForward, Width], Always)]),
        (family.experts.is_some(), &[("mlp.gate.weight", "ffn_gate_inp.weight", &[Experts, Width], HasExperts)]),
        (family.checkpoint.experts.has_biased_sigmoid, &[("feed_forward.expert_bias", "exp_probs_b.bias", &[Experts], HasExperts)]),
        (family.experts == Some(Arrangement::WithShared), &[
            ("mlp.shared_expert_gate.weight", "ffn_gate_inp_shexp.weight", &[One, Width], HasExperts),
            ("mlp.shared_expert.gate_proj.weight", "ffn_gate_shexp.weight", &[SharedExpertSize, Width], HasExperts),
            ("mlp.shared_expert.up_proj.weight", "ffn_up_shexp.weight", &[SharedExpertSize, Width], HasExperts),
            ("mlp.shared_expert.down_proj.weight", "ffn_down_shexp.weight", &[Width, SharedExpertSize], HasExperts),
        ]),
        (family.experts == Some(Arrangement::BesideDense), &[
            ("router.scale", "ffn_gate_inp.scale", &[Width], HasExperts),
            ("router.per_expert_scale", "ffn_down_exps.scale", &[Experts], HasExperts),
            ("pre_feedforward_layernorm_2.weight", "pre_ffw_norm_2.weight", &[Width], HasExperts),
            ("post_feedforward_layernorm_1.weight", "post_ffw_norm_1.weight", &[Width], HasExperts),
            ("post_feedforward_layernorm_2.weight", "post_ffw_norm_2.weight", &[Width], HasExperts),
        ]),
        (family.has_post_norms, &[
            ("post_attention_layernorm.weight", "post_attention_norm.weight", &[Width], HasPostNorms),
            ("post_feedforward_layernorm.weight", "post_ffw_norm.weight", &[Width], HasPostNorms),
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
pub(super) fn chosen(family: &Family, groups: &[(bool, &[Entry])]) -> Vec<Entry> {
    let renamed = |&(usual, ours, axes, when): &Entry| {
        let own = family.checkpoint.tensor_names.iter().find(|&&(name, _)| name == ours);
        (own.map_or(usual, |&(_, theirs)| theirs), ours, axes, when)
    };
    groups.iter().filter(|(has, _)| *has).flat_map(|(_, entries)| *entries).map(renamed).collect()
}
