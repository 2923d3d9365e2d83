//! Tensors that a file may have besides the usual ones, or in their place.

use quernel::{ImportOptions, LoadOptions, Recipe, Residency, TensorType};
use quernel_platforms::Tensor;
use quernel_tests::{ARCHITECTURES, Parts, context, logit_bits, on_threads, saved, tokens};

use crate::loading::{assert_refused, logits};

fn floats(name: &str, values: &[f32]) -> Tensor {
    let data = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    (name.into(), TensorType::F32, vec![values.len()], data)
}

/// Joins the weights or the biases of q, k and v, in each layer that has all three.
fn fuse(parts: &mut Parts, suffix: &str) {
    for layer in 0..5 {
        let names = ["q", "k", "v"].map(|letter| format!("blk.{layer}.attn_{letter}.{suffix}"));
        let found = names.iter().map(|name| parts.tensors.iter().find(|tensor| tensor.0 == *name).cloned());
        let Some(three) = found.collect::<Option<Vec<_>>>() else { continue };
        let (_, ty, mut dims, _) = three[0].clone();
        *dims.last_mut().unwrap() = three.iter().map(|tensor| tensor.2.last().unwrap()).sum();
        let data = three.into_iter().flat_map(|tensor| tensor.3).collect();
        parts.tensors.retain(|tensor| !names.contains(&tensor.0));
        parts.tensors.push((format!("blk.{layer}.attn_qkv.{suffix}"), ty, dims, data));
    }
}

fn quantized(parts: &Parts, recipe: Recipe) -> Parts {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, parts.bytes()).unwrap();
    Parts::converted(file.path(), recipe)
}

#[test]
fn fused_qkv_gives_the_same_bits() {
    let options = on_threads(3).prepack(true).residency(Residency::Heap);
    for (architecture, recipe) in ARCHITECTURES.iter().flat_map(|&it| [(it, Recipe::F16), (it, Recipe::Q4_0)])
    {
        let mut parts = Parts::of(architecture, recipe);
        let (expected, count) = (logits(&parts), parts.tensors.len());
        for suffix in ["weight", "bias"] {
            fuse(&mut parts, suffix);
            assert!(parts.tensors.len() < count && logits(&parts) == expected, "{architecture} as {recipe}");
        }
        let model = parts.load(&options).unwrap();
        assert!(logit_bits(&mut context(&model, 12, 5), &tokens(1, 12)) == expected);
    }
}

#[test]
fn fused_qkv_is_quantized_as_its_parts_are() {
    let apart = Parts::of("qwen2", Recipe::F16);
    let mut fused = apart.clone();
    fuse(&mut fused, "weight");
    for recipe in [Recipe::Q8_0, Recipe::CQ4] {
        assert!(logits(&quantized(&fused, recipe)) == logits(&quantized(&apart, recipe)), "{recipe}");
    }
    fused.tensors.extend(apart.tensors.into_iter().find(|tensor| tensor.0 == "blk.0.attn_q.weight"));
    assert_refused(&fused, &["blk.0.attn_q.weight", "not supported"]);
}

#[test]
fn the_head_has_a_scale_and_then_a_bias() {
    // The second has its embedding for a head.
    for architecture in ["llama", "qwen2"] {
        let mut parts = Parts::of(architecture, Recipe::F16);
        let mut expected = logits(&parts);
        let bias: Vec<f32> = (0..expected[0].len()).map(|token| token as f32 / 8.0).collect();
        for (logit, bias) in expected.iter_mut().flat_map(|row| row.iter_mut().zip(&bias)) {
            *logit = (f32::from_bits(*logit) * 3.0 + bias).to_bits();
        }
        parts.tensors.extend([floats("output.bias", &bias), floats("output.scale", &[3.0])]);
        parts.tensors.push(floats("output.input_scale", &[5.0]));
        assert!(logits(&parts) == expected, "{architecture}");
    }
}

#[test]
fn qwen2_without_biases_has_zeros() {
    let mut parts = Parts::of("qwen2", Recipe::F16);
    parts.tensors.iter_mut().filter(|tensor| tensor.0.ends_with(".bias")).for_each(|bias| bias.3.fill(0));
    let expected = logits(&parts);
    parts.tensors.retain(|tensor| !tensor.0.ends_with(".bias"));
    assert!(logits(&parts) == expected);
}

#[test]
fn lfm2_may_give_its_last_norm_the_usual_name() {
    let mut parts = Parts::of("lfm2", Recipe::F16);
    let expected = logits(&parts);
    let norm = parts.tensors.iter_mut().find(|tensor| tensor.0 == "token_embd_norm.weight").unwrap();
    norm.0 = "output_norm.weight".into();
    assert!(logits(&parts) == expected);
}

#[test]
fn the_heads_of_rerankers_and_embedders_are_passed_over() {
    let mut parts = Parts::of("qwen3", Recipe::F16);
    let expected = logits(&parts);
    parts.tensors.extend(["cls.output.weight", "dense_2.weight"].map(|name| floats(name, &[1.0; 32])));
    assert!(logits(&parts) == expected);
}

#[test]
fn vision_and_audio_tensors_are_not_read() {
    let plain = Parts::of("gemma4", Recipe::F16);
    let mut bundled = plain.clone();
    bundled.tensors.insert(0, floats("v.blk.0.attn_q.input_max", &[f32::INFINITY]));
    bundled.tensors.push(floats("mm.input_projection.weight", &[1.0]));
    bundled.tensors.push(("a.positions".into(), TensorType::I32, vec![1], vec![0; 4]));
    assert!(logits(&bundled) == logits(&plain));
    let state = |parts: &Parts| {
        let model = parts.load(&LoadOptions::default()).unwrap();
        saved(&model.sequence(&quernel::ContextOptions::default()).unwrap(), "")
    };
    assert_eq!(state(&bundled), state(&plain));
    assert!(quantized(&bundled, Recipe::Q8_0).tensors == quantized(&plain, Recipe::Q8_0).tensors);
}

/// A mapping shows what is written to its file.
#[cfg(target_os = "linux")]
#[test]
fn a_model_on_the_heap_reads_only_its_tables_from_the_file() {
    use std::os::unix::fs::FileExt;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.gguf");
    for (architecture, recipe) in [("llama", Recipe::Q8_0), ("gemma4", Recipe::F16), ("llama", Recipe::CQ4)] {
        quernel::quantize(quernel_tests::checkpoint(architecture), &path, recipe, &ImportOptions::default())
            .unwrap();
        let file = quernel::ModelFile::open(&path).unwrap();
        let model = quernel::Model::load(file.clone(), &on_threads(1).residency(Residency::Heap)).unwrap();
        let run = || logit_bits(&mut context(&model, 12, 12), &tokens(1, 12));
        let (expected, original) = (run(), std::fs::read(&path).unwrap());
        let writer = std::fs::File::options().write(true).open(&path).unwrap();
        for tensor in file.tensors().iter().filter(|it| model.kernel(it.name()).unwrap() != "lookup") {
            let data = tensor.data().to_vec();
            let start = original.windows(data.len()).position(|window| window == data).unwrap();
            writer.write_all_at(&vec![0xff; data.len()], start as u64).unwrap();
        }
        assert!(run() == expected, "{architecture} as {recipe}");
    }
}
