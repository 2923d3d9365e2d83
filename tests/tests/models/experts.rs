//! Which experts a token gets, and that it reads no others.

use quernel::{Error, LoadOptions, Model, OwnedValue, Recipe, TensorType};
use quernel_tests::{Parts, context, logit_bits, tokens};

use crate::loading::{assert_refused, logits};

/// The fixtures choose three of five.
const EXPERTS: usize = 5;

/// A model in which every expert has the same score, and all weights of some are NaN.
fn tied(name: &str, poisoned: &[usize]) -> Parts {
    let mut parts = Parts::of(name, Recipe::F32);
    for (name, _, _, data) in &mut parts.tensors {
        if name.ends_with("ffn_gate_inp.weight") || name.ends_with("exp_probs_b.bias") {
            data.fill(0);
        } else if name.ends_with("_exps.weight") {
            let size = data.len() / EXPERTS;
            poisoned.iter().for_each(|expert| data[expert * size..][..size].fill(0xff));
        }
    }
    parts
}

fn is_faulty(parts: &Parts) -> bool {
    let model = parts.load(&LoadOptions::default()).unwrap();
    matches!(context(&model, 4, 4).evaluate(&[1, 2, 3]), Err(Error::NotFinite))
}

#[test]
fn a_tie_goes_to_the_lowest_experts_and_the_others_are_not_used() {
    for name in ["qwen3moe", "qwen35moe", "lfm2moe", "gemma4-experts"] {
        assert_eq!(logits(&tied(name, &[3, 4])), logits(&tied(name, &[])), "{name}");
        assert!((0..3).all(|expert| is_faulty(&tied(name, &[expert]))), "{name}");
    }
}

#[test]
fn a_bias_counts_for_choosing_and_not_for_weighting() {
    let biased = |bias: [f32; EXPERTS], poisoned| {
        let mut parts = tied("lfm2moe", poisoned);
        let biases = parts.tensors.iter_mut().filter(|(name, ..)| name.ends_with("exp_probs_b.bias"));
        biases.for_each(|(.., data)| *data = bytemuck::cast_slice(&bias).into());
        logits(&parts)
    };
    assert_eq!(biased([9.0, 2.0, 1.0, 0.0, 0.0], &[]), biased([0.0; EXPERTS], &[]));
    assert_ne!(biased([0.0, 0.0, 1.0, 1.0, 1.0], &[0, 1]), biased([0.0; EXPERTS], &[]));
}

#[test]
fn a_fault_in_the_score_of_any_expert_is_an_error() {
    for (name, value) in
        ["qwen3moe", "lfm2moe"].into_iter().flat_map(|it| [(it, f32::NAN), (it, f32::INFINITY)])
    {
        let mut parts = Parts::of(name, Recipe::F32);
        let (.., router) = parts.tensor("blk.1.ffn_gate_inp.weight");
        *router.last_chunk_mut().unwrap() = value.to_le_bytes();
        assert!(is_faulty(&parts), "{name} with {value}");
    }
}

#[test]
fn gate_and_up_may_be_one_tensor() {
    let mut parts = Parts::of("qwen3moe", Recipe::Q8_0);
    let expected = logits(&parts);
    let [(_, ty, dims, gates), (.., ups)] =
        ["gate", "up"].map(|part| parts.remove(&format!("blk.0.ffn_{part}_exps.weight")));
    let size = gates.len() / EXPERTS;
    let data = gates.chunks(size).zip(ups.chunks(size)).flat_map(|(gate, up)| [gate, up].concat()).collect();
    parts.tensors.push((
        "blk.0.ffn_gate_up_exps.weight".into(),
        ty,
        vec![dims[0], 2 * dims[1], EXPERTS],
        data,
    ));
    assert_eq!(logits(&parts), expected);
}

#[test]
fn each_expert_may_have_a_scale() {
    let (mut scaled, scales) = (Parts::of("qwen3moe", Recipe::F32), [0.5f32, 2.0, 1.0, 4.0, 0.25]);
    let (plain, mut expected) = (logits(&scaled), scaled.clone());
    for part in ["gate", "up", "down"] {
        let data = bytemuck::cast_slice(&scales).into();
        scaled.tensors.push((format!("blk.0.ffn_{part}_exps.scale"), TensorType::F32, vec![EXPERTS], data));
        let values = expected.tensor(&format!("blk.0.ffn_{part}_exps.weight")).3.as_chunks_mut().0;
        for (expert, scale) in values.chunks_mut(values.len() / EXPERTS).zip(scales) {
            expert.iter_mut().for_each(|x| *x = (scale * f32::from_le_bytes(*x)).to_le_bytes());
        }
    }
    assert!(logits(&scaled) == logits(&expected) && logits(&scaled) != plain);
}

#[test]
fn only_chosen_experts_count_as_read() {
    let mut parts = Parts::of("qwen3moe", Recipe::Q8_0);
    let experts = parts.tensors.iter().filter(|(name, ..)| name.ends_with("_exps.weight"));
    let one_of_each = experts.map(|(.., data)| (data.len() / EXPERTS) as u64).sum::<u64>();
    let mut bytes_with = |chosen: u32| {
        parts.metadata.set("qwen3moe.expert_used_count", chosen);
        parts.load(&LoadOptions::default()).unwrap().weight_bytes()
    };
    assert_eq!(bytes_with(5) - bytes_with(1), 4 * one_of_each);
}

#[test]
fn a_small_model_is_prepacked_unasked_but_for_its_experts() {
    let (mut parts, file) = (Parts::of("qwen3moe", Recipe::Q8_0), tempfile::NamedTempFile::new().unwrap());
    // The head has to pass a megabyte.
    let (.., dims, data) = parts.tensor("token_embd.weight");
    (dims[1], *data) = (dims[1] * 128, data.repeat(128));
    std::fs::write(&file, parts.bytes()).unwrap();
    let model = Model::open(&file).unwrap();
    for (name, layout) in [("attn_q", "prepacked"), ("ffn_up_exps", "file-order")] {
        assert!(model.kernel(&format!("blk.0.{name}.weight")).unwrap().ends_with(layout), "{name}");
    }
    assert!(logit_bits(&mut context(&model, 12, 12), &tokens(1, 12)) == logits(&parts));
}

#[test]
fn routing_that_is_not_implemented_is_refused_by_its_key() {
    let cases: [(&str, OwnedValue); 6] = [
        ("expert_used_count", 0u32.into()),
        ("expert_used_count", 6u32.into()),
        ("expert_count", u32::MAX.into()),
        ("expert_gating_func", 4u32.into()),
        ("expert_group_count", 2u32.into()),
        ("expert_weights_norm", false.into()),
    ];
    let whole = Parts::of("qwen3moe", Recipe::F16);
    for (key, value) in cases {
        let mut parts = whole.clone();
        parts.metadata.set(format!("qwen3moe.{key}"), value);
        assert_refused(&parts, &[key]);
    }
}
