//! What is done about each key that describes a model: it is obeyed, harmless, or refused.
//!
//! The table has what llama.cpp writes or reads for our architectures, and those keys of its other architectures
//! that change the arithmetic without a tensor of their own. A key that it lacks is ignored, as llama.cpp ignores
//! it: writers add keys freely, and what needs a further tensor is refused for that tensor.

use quernel_base::error::Error;
use quernel_base::prelude::*;
use quernel_base::printable::quoted;
use quernel_core::gguf::Value;
use quernel_core::ops::Gate;

use self::Treatment::*;
use crate::family::Family;
use crate::file::ModelFile;

#[derive(Clone, Copy)]
enum Treatment {
    /// The loader reads it.
    Obeyed,
    /// It changes no logit of a model that loads.
    Harmless,
    /// It is refused unless it is one of these numbers, or a list of them. False is 0, and true 1.
    Only(&'static [f32]),
    /// It is refused unless it names the family's own activation.
    OwnActivation,
    /// The loader reads it in the families that pass this test, and treats it so in the others.
    ObeyedIf(fn(&Family) -> bool, &'static Treatment),
}

const OFF: Treatment = Only(&[0.0]);
const ON: Treatment = Only(&[1.0]);
/// Writers say "none" with either number.
const NO_FACTOR: Treatment = Only(&[0.0, 1.0]);

/// A treatment, what its keys are about, and their names. A final `*` stands for any ending.
type Row = (Treatment, &'static str, &'static [&'static str]);

/// The keys that follow the architecture's name. The first row that fits decides.
#[rustfmt::skip]
const OF_ARCHITECTURE: &[Row] = &[
    (Obeyed, "sizes", &[
        "block_count", "context_length", "embedding_length", "embedding_length_per_layer_input", "expert_count",
        "shortconv.l_cache",
    ]),
    (Obeyed, "attention", &[
        "attention.head_count", "attention.head_count_kv", "attention.key_length", "attention.key_length_swa",
        "attention.value_length", "attention.value_length_swa", "attention.layer_norm_rms_epsilon",
        "attention.layer_norm_epsilon", "attention.scale", "attention.shared_kv_layers",
    ]),
    (Obeyed, "windows, in the families that have them", &[
        "attention.sliding_window", "attention.sliding_window_pattern",
    ]),
    (Obeyed, "RoPE", &[
        "rope.dimension_count", "rope.dimension_count_swa", "rope.freq_base", "rope.freq_base_swa",
        "rope.global.freq_base", "rope.local.freq_base",
        "rope.scale_linear", "rope.scaling.type", "rope.scaling.factor", "rope.scaling.attn_factor",
    ]),
    (Obeyed, "YaRN", &[
        "rope.scaling.original_context_length", "rope.scaling.yarn_beta_fast", "rope.scaling.yarn_beta_slow",
        "rope.scaling.yarn_truncate", "rope.scaling.yarn_ext_factor", "rope.scaling.yarn_attn_factor",
        "rope.scaling.yarn_log_multiplier",
    ]),
    (Obeyed, "capped logits", &["final_logit_softcapping"]),
    (Obeyed, "the switch for RoPE, in the families that have one", &["rope.scaling.finetuned"]),
    (Obeyed, "delta-nets, in the families that have them", &[
        "ssm.conv_kernel", "ssm.state_size", "ssm.group_count", "ssm.time_step_rank", "ssm.inner_size",
        "full_attention_interval", "attention.recurrent_layers",
    ]),
    (Obeyed, "routing, where there are experts", &[
        "expert_used_count", "expert_gating_func", "expert_weights_scale", "expert_weights_norm",
        "expert_group_count",
    ]),

    (ObeyedIf(|family| family.ropeless_period.is_some(), &ON), "layers without RoPE", &["attention.rope_pattern"]),
    (ObeyedIf(|family| family.sharpens_late_queries, &OFF), "scores that depend on position", &[
        "attention.temperature_scale",
    ]),
    (ObeyedIf(|family| family.has_multipliers, &NO_FACTOR), "a further multiplier", &[
        "embedding_scale", "residual_scale", "logit_scale",
    ]),
    (ObeyedIf(|family| family.has_delta_nets, &OFF), "layers that do not predict the next token", &[
        "nextn_predict_layers",
    ]),
    (ObeyedIf(|family| family.is_encoder, &ON), "attention that is not causal", &["attention.causal"]),

    (OFF, "ALiBi", &["attention.max_alibi_bias"]),
    (OFF, "a cap on scores or logits", &["attn_logit_softcapping", "final_logit_sigmoid_capping"]),
    (OFF, "clamped activations", &["attention.clamp_kqv", "attention.qk_clip", "swiglu_clamp"]),
    (OFF, "scores that depend on position", &["attention.log_scale_alpha"]),
    (NO_FACTOR, "a further multiplier", &["attention.output_scale", "attention.value_scale"]),
    (NO_FACTOR, "NTK scaling of RoPE", &["rope.scaling.alpha"]),
    (OFF, "another order within a layer", &["use_parallel_residual", "swin_norm"]),
    (NO_FACTOR, "repeated layers", &["num_loops", "loop.count"]),
    (OFF, "layers that do not predict the next token", &["decision.block_count"]),
    (OwnActivation, "another activation", &["hidden_activation"]),

    (Harmless, "what the tensors say better", &[
        "vocab_size", "feed_forward_length", "expert_*", "leading_dense_block_count",
    ]),
    (Harmless, "notes", &["tensor_data_layout"]),
    (Harmless, "outputs other than logits", &[
        "pooling_type", "embedding_length_out", "classifier.*", "decision.*", "classifier_free_guidance",
    ]),
    (Harmless, "images and sound", &[
        "vision.*", "audio.*", "mm.*", "rope.dimension_sections", "rope.section_order", "deepstack_mapping",
    ]),
];

/// Keys that stand alone. Those of `general` and `tokenizer` change no logit.
const OF_FILE: &[Row] = &[(OFF, "weights in a rotated basis", &["prism.hadamard.*"])];

fn find(rows: &'static [Row], key: &str) -> Option<&'static Row> {
    let fits = |name: &&str| name.strip_suffix('*').map_or(key == *name, |start| key.starts_with(start));
    rows.iter().find(|(.., names)| names.iter().any(fits))
}

fn within<'a>(architecture: &str, key: &'a str) -> Option<&'a str> {
    key.strip_prefix(architecture)?.strip_prefix('.')
}

/// Whether the table says that the loader reads this key of an architecture.
pub(super) fn is_obeyed(key: &str) -> bool {
    matches!(find(OF_ARCHITECTURE, key), Some((Obeyed | ObeyedIf(..), ..)))
}

/// The architecture's keys that the table lacks.
pub(super) fn unknown<'a>(file: &'a ModelFile, architecture: &str) -> Vec<&'a str> {
    let is_unknown =
        |key: &&str| within(architecture, key).is_some_and(|it| find(OF_ARCHITECTURE, it).is_none());
    file.metadata().map(|(key, _)| key).filter(is_unknown).collect()
}

/// Names the first key that asks for arithmetic that is not implemented.
pub(super) fn refuse_unsupported(file: &ModelFile, family: &Family) -> Result<(), Error> {
    for (key, value) in file.metadata() {
        let row = within(family.name, key).map_or_else(|| find(OF_FILE, key), |it| find(OF_ARCHITECTURE, it));
        if let Some((_, subject, _)) = row.filter(|(treatment, ..)| !treatment.allows(value, family)) {
            return Err(Error::Unsupported {
                what: format!("the key {} ({subject})", quoted(key)),
                supported: format!("{} models without it", family.name),
            });
        }
    }
    Ok(())
}

impl Treatment {
    fn allows(self, value: Value<'_>, family: &Family) -> bool {
        match (self, value) {
            (Obeyed | Harmless, _) => true,
            (ObeyedIf(obeys, otherwise), _) => obeys(family) || otherwise.allows(value, family),
            (Only(_), Value::Array(items)) => items.iter().all(|item| self.allows(item, family)),
            (Only(numbers), _) => {
                value.as_f32().or(value.as_bool().map(f32::from)).is_some_and(|it| numbers.contains(&it))
            }
            (OwnActivation, _) => matches!(
                (family.gate, value.as_str()),
                (Gate::Silu, Some("silu" | "swish" | "swiglu"))
                    | (Gate::Gelu, Some("gelu" | "gelu_pytorch_tanh" | "geglu"))
            ),
        }
    }
}
