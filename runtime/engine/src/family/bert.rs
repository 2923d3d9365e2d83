//! BERT, and Nomic's variant of it: encoders for embedding and reranking.

use quernel_core::ops::Gate;

use super::{Checkpoint, Family};

pub(super) const FAMILY: Family = Family {
    name: "bert",
    is_encoder: true,
    has_learned_positions: true,
    has_gated_network: false,
    gate: Gate::Gelu,
    checkpoint: Checkpoint {
        defaults: r#"{ "max_position_embeddings": 512, "type_vocab_size": 2 }"#,
        fixed: r#"{ "position_embedding_type": "absolute", "is_decoder": false, "add_cross_attention": false }"#,
        has_biases: true,
        epsilon: ("layer_norm_eps", 1e-12),
        layers: "encoder.layer",
        respellings: &[("bert.", ""), (".gamma", ".weight"), (".beta", ".bias")],
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};

/// The names are those of transformers. Nomic's own code, and so its published checkpoints, have the others.
pub(super) const NOMIC: Family = Family {
    name: "nomic-bert",
    is_encoder: true,
    checkpoint: Checkpoint {
        other_types: &["nomic_bert"],
        defaults: r#"{ "max_position_embeddings": 2048, "type_vocab_size": 2 }"#,
        fixed: r#"{
            "activation_function": "swiglu", "causal": false, "is_decoder": false, "prenorm": false,
            "parallel_block": false, "use_rms_norm": false, "moe_every_n_layers": 0,
            "qkv_proj_bias": false, "mlp_fc1_bias": false, "mlp_fc2_bias": false,
            "rotary_emb_fraction": 1, "rotary_emb_interleaved": false, "rotary_emb_scale_base": null,
            "scale_attn_weights": true, "scale_attn_by_inverse_layer_idx": false
        }"#,
        other_keys: &[
            ("hidden_size", "n_embd"),
            ("num_attention_heads", "n_head"),
            ("num_hidden_layers", "n_layer"),
            ("max_position_embeddings", "max_trained_positions"),
            ("layer_norm_eps", "layer_norm_epsilon"),
            ("rope_theta", "rotary_emb_base"),
        ],
        epsilon: ("layer_norm_eps", 1e-12),
        rope_base: 1e3,
        respellings: &[
            ("nomic_bert.", ""),
            ("bert.", ""),
            ("encoder.layers.", "layers."),
            ("emb_ln.", "embeddings.LayerNorm."),
            (".attn.out_proj.", ".self_attn.o_proj."),
            (".fc11.", ".up_proj."),
            (".fc12.", ".gate_proj."),
            (".fc2.", ".down_proj."),
            (".norm1.", ".post_attention_layernorm."),
            (".norm2.", ".post_mlp_layernorm."),
        ],
        tensor_names: &[
            ("attn_q.weight", "self_attn.q_proj.weight"),
            ("attn_k.weight", "self_attn.k_proj.weight"),
            ("attn_v.weight", "self_attn.v_proj.weight"),
            ("attn_output.weight", "self_attn.o_proj.weight"),
            ("attn_output_norm.weight", "post_attention_layernorm.weight"),
            ("attn_output_norm.bias", "post_attention_layernorm.bias"),
            ("ffn_up.weight", "mlp.up_proj.weight"),
            ("ffn_down.weight", "mlp.down_proj.weight"),
            ("layer_output_norm.weight", "post_mlp_layernorm.weight"),
            ("layer_output_norm.bias", "post_mlp_layernorm.bias"),
        ],
        merged_tensors: &[
            ("attn_qkv.weight", ["attn_q.weight", "attn_k.weight"]),
            ("attn_qkv.weight", ["attn_qkv.weight", "attn_v.weight"]),
        ],
        ..Checkpoint::PLAIN
    },
    ..Family::PLAIN
};
