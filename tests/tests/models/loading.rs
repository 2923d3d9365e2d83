//! Files that are unusual load and are right; files that are wrong are refused by name.

use quernel::{Level, LoadOptions, OwnedValue, Recipe, TensorType};
use quernel_tests::{Parts, context, logit_bits, tokens};

pub fn logits(parts: &Parts) -> Vec<Vec<u32>> {
    logit_bits(&mut context(&parts.load(&LoadOptions::default()).unwrap(), 12, 12), &tokens(1, 12))
}

#[track_caller]
pub fn assert_refused(parts: &Parts, words: &[&str]) {
    let message = parts.load(&LoadOptions::default()).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn keys_of_other_widths_and_arrays_for_numbers() {
    let mut parts = Parts::of("qwen2", Recipe::F16);
    let (expected, model) = (logits(&parts), parts.load(&LoadOptions::default()).unwrap());
    let heads = model.file().get("qwen2.attention.head_count").unwrap().as_u64().unwrap();
    parts.metadata.set("qwen2.attention.head_count", vec![heads as i32; model.layers()]);
    parts.metadata.set("qwen2.block_count", model.layers() as u8);
    parts.metadata.set("qwen2.embedding_length", model.width() as u64);
    parts.metadata.set("general.alignment", 8u32);
    assert_eq!(logits(&parts), expected);
}

#[test]
fn linear_rope_scaling_equals_its_divisors() {
    let mut parts = Parts::of("llama", Recipe::F16);
    let index = parts.tensors.iter().position(|(name, ..)| name == "rope_freqs.weight").unwrap();
    parts.tensors[index].3.chunks_mut(4).for_each(|divisor| divisor.copy_from_slice(&4f32.to_le_bytes()));
    let expected = logits(&parts);
    parts.tensors.remove(index);
    assert_ne!(logits(&parts), expected);
    parts.metadata.set("llama.rope.scaling.type", "linear");
    parts.metadata.set("llama.rope.scaling.factor", 4f32);
    assert_eq!(logits(&parts), expected);
}

#[test]
fn gemma_without_a_value_matrix_uses_the_keys() {
    let mut parts = Parts::of("gemma4", Recipe::F16);
    let [key, value] = ["k", "v"].map(|letter| {
        parts.tensors.iter().position(|(name, ..)| *name == format!("blk.2.attn_{letter}.weight")).unwrap()
    });
    parts.tensors[value].3 = parts.tensors[key].3.clone();
    let expected = logits(&parts);
    parts.tensors.remove(value);
    assert_eq!(logits(&parts), expected);
}

#[test]
fn wrong_keys_are_named() {
    let cases: [(&str, OwnedValue, &[&str]); 10] = [
        ("general.architecture", "mamba".into(), &["mamba", "llama, qwen2, qwen3, lfm2, gemma4"]),
        ("llama.expert_count", 8u32.into(), &["mixture-of-experts"]),
        ("llama.rope.scaling.type", "longrope".into(), &["longrope", "linear, yarn"]),
        ("llama.attention.head_count", 0u32.into(), &["head_count", "is 0"]),
        ("llama.attention.head_count_kv", 77u32.into(), &["head_count_kv", "divisor"]),
        ("llama.block_count", u64::MAX.into(), &["block_count"]),
        ("llama.block_count", 1u32.into(), &["blk.1."]),
        ("llama.rope.freq_base", f32::NAN.into(), &["freq_base", "NaN"]),
        ("llama.rope.dimension_count", 3u32.into(), &["dimension_count", "even"]),
        ("llama.embedding_length", 4096u32.into(), &["token_embd.weight", "x 4096"]),
    ];
    let whole = Parts::of("llama", Recipe::F16);
    for (key, value, words) in cases {
        let mut parts = whole.clone();
        parts.metadata.set(key, value);
        assert_refused(&parts, words);
    }
    let mut parts = whole;
    parts.metadata.remove("llama.attention.layer_norm_rms_epsilon");
    assert_refused(&parts, &["lacks the key", "layer_norm_rms_epsilon"]);
}

#[test]
fn missing_extra_and_unsupported_tensors_are_named() {
    let whole = Parts::of("qwen3", Recipe::F16);
    for (index, (name, ..)) in
        whole.tensors.iter().enumerate().filter(|(_, (name, ..))| name != "output.weight")
    {
        let mut parts = whole.clone();
        parts.tensors.remove(index);
        assert_refused(&parts, &["lacks the tensor", name]);
    }
    let mut parts = whole;
    parts.tensors.push(("blk.0.attn_sinks.weight".into(), TensorType::F32, vec![1], vec![0; 4]));
    assert_refused(&parts, &["attn_sinks", "not supported"]);
    parts.tensors.push(("a".into(), TensorType::I32, vec![1], vec![0; 4]));
    parts.tensors.push(("b".into(), TensorType::Q8_1, vec![32], vec![0; 36]));
    assert_refused(&parts, &["Q8_1, I32", "Q4_K"]);
}

#[test]
fn a_level_that_the_cpu_lacks_is_an_error() {
    let mut options = LoadOptions::default();
    options.level =
        Level::ALL.iter().copied().find(|&level| quernel::available_levels().all(|known| known != level));
    let message = Parts::of("llama", Recipe::F16).load(&options).unwrap_err().to_string();
    assert!(message.contains("cannot run") && message.contains("scalar"), "{message}");
}
