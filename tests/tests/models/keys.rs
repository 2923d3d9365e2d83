//! Each key that changes the result is obeyed or refused, and the others change nothing.

use quernel::{LoadOptions, OwnedValue, Recipe};
use quernel_tests::{Parts, saved};

use crate::loading::{assert_refused, logits};
use crate::reference::relative_error;

fn with(architecture: &str, keys: &[(&str, OwnedValue)]) -> Parts {
    let mut parts = Parts::of(architecture, Recipe::F32);
    for (key, value) in keys {
        parts.metadata.set(format!("{architecture}.{key}"), value.clone());
    }
    parts
}

fn yarn(more: &[(&str, f32)]) -> Parts {
    let mut parts = with("qwen3", &[("rope.scaling.type", "yarn".into())]);
    for (key, value) in [("factor", 4.0)].iter().chain(more) {
        parts.metadata.set(format!("qwen3.rope.scaling.{key}"), *value);
    }
    parts
}

fn distance(left: &Parts, right: &Parts) -> f32 {
    let [left, right] = [left, right].map(|parts| logits(parts).concat());
    relative_error(bytemuck::cast_slice(&left), bytemuck::cast_slice(&right))
}

#[test]
fn only_families_with_windows_obey_a_window_key() {
    for (architecture, obeys) in [("llama", false), ("qwen2", false), ("qwen3", false), ("lfm2", true)] {
        let windowed = with(architecture, &[("attention.sliding_window", 4u32.into())]);
        assert_eq!(logits(&windowed) != logits(&with(architecture, &[])), obeys, "{architecture}");
    }
}

#[test]
fn factors_on_the_scores_equal_larger_queries() {
    let mut expected = with("llama", &[]);
    for (.., data) in expected.tensors.iter_mut().filter(|(name, ..)| name.ends_with("attn_q.weight")) {
        data.as_chunks_mut().0.iter_mut().for_each(|x| *x = (4.0 * f32::from_le_bytes(*x)).to_le_bytes());
    }
    assert!(distance(&with("llama", &[]), &expected) > 0.1);
    // The heads have 16 values, so the usual scale is a quarter.
    for (key, factor) in [("attention.scale", 1f32), ("rope.scaling.attn_factor", 2.0)] {
        assert!(distance(&with("llama", &[(key, factor.into())]), &expected) < 1e-4, "{key}");
    }
}

/// The keys that our own converter writes are checked against transformers.
#[test]
fn other_spellings_of_yarn() {
    let usual = 1.0 + 0.1 * 4f32.ln();
    let linear = with("qwen3", &[("rope.scaling.factor", 4f32.into())]);
    for (left, right) in [
        (yarn(&[("yarn_attn_factor", 2.0 * usual)]), yarn(&[("attn_factor", 2.0)])),
        (yarn(&[("yarn_log_multiplier", 1.0)]), yarn(&[("yarn_attn_factor", 1.0)])),
        (yarn(&[("yarn_ext_factor", 0.0), ("yarn_attn_factor", 1.0)]), linear),
    ] {
        assert!(distance(&left, &right) < 1e-3 && distance(&left, &yarn(&[])) > 0.01);
    }
    let defaults = [("yarn_attn_factor", 0.878_248_9), ("yarn_ext_factor", -1.0), ("yarn_beta_fast", 32.0)];
    assert_eq!(logits(&yarn(&defaults)), logits(&yarn(&[])));
}

#[test]
fn arithmetic_that_is_not_implemented_is_refused_by_its_key() {
    let cases: [(&str, OwnedValue, OwnedValue); 14] = [
        ("qwen3.attention.causal", true.into(), false.into()),
        ("qwen3.attention.rope_pattern", [true, true].into(), [true, false].into()),
        ("qwen3.attention.max_alibi_bias", 0f32.into(), 8f32.into()),
        ("qwen3.attn_logit_softcapping", 0f32.into(), 50f32.into()),
        ("qwen3.attention.clamp_kqv", 0f32.into(), 8f32.into()),
        ("qwen3.swiglu_clamp", [0f32, 0.0].into(), [0f32, 7.0].into()),
        ("qwen3.attention.temperature_scale", 0f32.into(), 0.1f32.into()),
        ("qwen3.logit_scale", 1f32.into(), f32::NAN.into()),
        ("qwen3.residual_scale", 0f32.into(), 0.22f32.into()),
        ("qwen3.rope.scaling.alpha", 0f32.into(), 1000f32.into()),
        ("qwen3.use_parallel_residual", false.into(), true.into()),
        ("qwen3.nextn_predict_layers", 0u32.into(), 1u32.into()),
        ("qwen3.hidden_activation", "silu".into(), "gelu".into()),
        ("prism.hadamard.tied_output", false.into(), true.into()),
    ];
    let plain = with("qwen3", &[]);
    for (key, neutral, other) in cases {
        let mut parts = plain.clone();
        parts.metadata.set(key, neutral);
        assert_eq!(logits(&parts), logits(&plain), "{key}");
        parts.metadata.set(key, other);
        assert_refused(&parts, &[key, "not supported"]);
    }
}

#[test]
fn harmless_and_unknown_keys_change_nothing() {
    let keys =
        ["pooling_type", "expert_used_count", "vision.attention.causal", "audio.block_count", "novelty"];
    let parts = with("gemma4", &keys.map(|key| (key, 3u32.into())));
    assert_eq!(logits(&parts), logits(&with("gemma4", &[])));
    assert_eq!(parts.load(&LoadOptions::default()).unwrap().unknown_keys(), ["gemma4.novelty"]);
}

/// The hash that a state has of its model.
fn fingerprint(parts: &Parts) -> u64 {
    let model = parts.load(&LoadOptions::default()).unwrap();
    let state = saved(&model.sequence(&quernel::ContextOptions::default()).unwrap(), "");
    u64::from_le_bytes(state[20..28].try_into().unwrap())
}

#[test]
fn a_state_tells_models_apart_by_the_keys_that_they_obey() {
    let ignored = with("llama", &[("attention.sliding_window", 4u32.into())]);
    let mut obeyed = ignored.clone();
    obeyed.metadata.set("quernel.attention.has_windows", true);
    assert_ne!(fingerprint(&ignored), fingerprint(&obeyed));
    assert_ne!(fingerprint(&yarn(&[])), fingerprint(&yarn(&[("yarn_beta_fast", 8.0)])));
}

/// The numbers are from states that commit 971c854 saved.
#[test]
fn a_state_of_contract_1_is_refused_only_where_it_was_wrong() {
    let cases: [(&str, OwnedValue, u64, bool); 4] = [
        ("rope.scaling.attn_factor", 1f32.into(), 0x6ee9_c4de_1cb5_2c55, true),
        ("rope.scaling.attn_factor", 2f32.into(), 0x78d9_d984_ced9_7497, false),
        ("attention.scale", 1f32.into(), 0xcf64_d13c_9842_0996, false),
        ("attention.sliding_window", 4u32.into(), 0xb06b_b7a1_8cef_4e68, false),
    ];
    for (key, value, earlier, holds) in cases {
        assert_eq!(fingerprint(&with("llama", &[(key, value)])) == earlier, holds, "{key}");
    }
}
