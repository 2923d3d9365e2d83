//! Logits against those that transformers computed for the same checkpoints.

use std::fs;
use std::path::Path;

use quernel::{LoadOptions, Recipe};
use quernel_platforms::seeded;
pub use quernel_tests::relative_error;
use quernel_tests::{
    ARCHITECTURES, Parts, SEEDED_FAMILIES, bits, checkpoint, context, logit_bits, on_threads,
    seeded_checkpoint,
};
use serde_json::Value;

/// For any one position of a seeded model, whose weights are exact in every float type.
const FLOAT_LIMIT: f32 = 0.002;
const QUANTIZED_LIMIT: f32 = 0.08;
const RECIPES: [Recipe; 4] = [Recipe::F32, Recipe::F16, Recipe::BF16, Recipe::Q8_0];

fn error(architecture: &str, recipe: Recipe) -> f32 {
    let read = |name| fs::read(checkpoint(architecture).join(name)).unwrap();
    let ids: Vec<u32> = serde_json::from_slice(&read("ids.json")).unwrap();
    let expected: Vec<f32> = bytemuck::pod_collect_to_vec(&read("logits.f32"));
    let model = Parts::of(architecture, recipe).load(&LoadOptions::default()).unwrap();
    let mut actual = Vec::new();
    context(&model, 64, 64).evaluate_each(&ids, |_, logits| actual.extend_from_slice(logits)).unwrap();
    relative_error(&actual, &expected)
}

#[test]
fn every_architecture_agrees_with_transformers() {
    for architecture in ARCHITECTURES {
        for (recipe, limit) in
            [(Recipe::F32, 0.002), (Recipe::F16, 0.002), (Recipe::BF16, 0.02), (Recipe::Q8_0, 0.06)]
        {
            let error = error(architecture, recipe);
            assert!(error < limit, "{architecture} as {recipe} is off by {error}");
        }
    }
}

/// The small checkpoints with other settings: scalings of RoPE, windows, biases, and other model types.
#[test]
fn every_variant_agrees_with_transformers() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/variants");
    let json = |path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    for (name, settings) in json(fixtures.join("variants.json")).as_object().unwrap() {
        let (source, scratch) = (checkpoint(name.split('-').next().unwrap()), tempfile::tempdir().unwrap());
        let folder = scratch.path();
        for file in fs::read_dir(&source).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.join(file.file_name())).unwrap();
        }
        let biases = fixtures.join(format!("{name}.safetensors"));
        if biases.exists() {
            // A file of the usual name would be the only one read.
            fs::rename(folder.join("model.safetensors"), folder.join("weights.safetensors")).unwrap();
            fs::copy(biases, folder.join("biases.safetensors")).unwrap();
        }
        let mut config = json(source.join("config.json"));
        let part = if config["text_config"].is_object() { &mut config["text_config"] } else { &mut config };
        part.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        fs::write(folder.join("config.json"), config.to_string()).unwrap();

        let ids: Vec<u32> = serde_json::from_value(json(source.join("ids.json"))).unwrap();
        let expected: Vec<f32> =
            bytemuck::pod_collect_to_vec(&fs::read(fixtures.join(format!("{name}.f32"))).unwrap());
        let model = Parts::converted(folder, Recipe::F32).load(&on_threads(2)).unwrap();
        let actual = logit_bits(&mut context(&model, 64, 16), &ids)[ids.len() - 2..].concat();
        let error = relative_error(bytemuck::cast_slice(&actual), &expected);
        assert!(error < FLOAT_LIMIT, "{name} is off by {error}");
    }
}

/// A seeded model's tokens, the positions whose logits are stored, and transformers' logits there.
fn seeded_answers(name: &str) -> (Vec<u32>, Vec<usize>, Vec<f32>) {
    let read = |file| fs::read(seeded::fixture(name).join(file)).unwrap();
    (
        serde_json::from_slice(&read("ids.json")).unwrap(),
        serde_json::from_slice(&read("positions.json")).unwrap(),
        bytemuck::pod_collect_to_vec(&read("logits.f32")),
    )
}

/// Their configurations are spelled as published ones are. `phi3-short` takes LongRoPE's other table, and a window.
#[test]
fn every_seeded_family_agrees_with_transformers() {
    for name in SEEDED_FAMILIES.into_iter().chain(["phi3-short"]) {
        let (ids, positions, expected) = seeded_answers(name);
        // Rounding may tip a near tie between experts, so Q8_0 is judged by its median position.
        for (recipe, rank, limit) in [
            (Recipe::F16, positions.len() - 1, FLOAT_LIMIT),
            (Recipe::Q8_0, positions.len() / 2, QUANTIZED_LIMIT),
        ] {
            let model = Parts::of(name, recipe).load(&on_threads(1)).unwrap();
            let actual = logit_bits(&mut context(&model, ids.len(), ids.len()), &ids);
            let error = |(&position, expected): (&usize, _)| {
                relative_error(bytemuck::cast_slice(&actual[position]), expected)
            };
            let mut errors: Vec<_> =
                positions.iter().zip(expected.chunks(model.vocab_size())).map(error).collect();
            errors.sort_by(f32::total_cmp);
            assert!(errors[rank] < limit, "{name} as {recipe} is off by {errors:?}");
        }
    }
}

/// Holds each stored position of a seeded model to the limit, and has threads and single steps repeat the bits.
fn check_seeded(name: &str, recipes: &[Recipe]) {
    let (ids, positions, expected) = seeded_answers(name);
    let folder = seeded_checkpoint(name);

    for &recipe in recipes {
        let is_float = matches!(recipe, Recipe::F32 | Recipe::F16 | Recipe::BF16);
        let limit = if is_float { FLOAT_LIMIT } else { QUANTIZED_LIMIT };
        let parts = Parts::converted(folder.path(), recipe);
        let model = parts.load(&on_threads(1)).unwrap();
        let actual = logit_bits(&mut context(&model, ids.len(), ids.len()), &ids);
        assert_eq!(expected.len(), positions.len() * model.vocab_size());
        for (&position, expected) in positions.iter().zip(expected.chunks(model.vocab_size())) {
            let error = relative_error(bytemuck::cast_slice(&actual[position]), expected);
            assert!(error < limit, "{name} as {recipe} is off by {error} at position {position}");
        }

        for (threads, prepack) in [(1, true), (2, false), (3, true)] {
            let mut options = on_threads(threads);
            options.prepack = prepack;
            let mut context = context(&parts.load(&options).unwrap(), ids.len(), 50);
            for &position in &positions {
                let between = &ids[context.tokens().len()..position];
                let how = format!("{name} as {recipe} on {threads} threads, up to position {position}");
                if !between.is_empty() {
                    assert!(
                        bits(context.evaluate(between).unwrap()) == actual[position - 1],
                        "batches of {how}"
                    );
                }
                let step = context.evaluate(&ids[position..=position]).unwrap();
                assert!(bits(step) == actual[position], "a step of {how}");
            }
        }
    }
}

#[test]
fn attention_past_256_positions_and_columns() {
    check_seeded("llama-long", &RECIPES);
}

#[test]
fn convolutions_past_256_positions_and_channels() {
    check_seeded("lfm2-long", &RECIPES);
}

#[test]
fn a_feed_forward_network_past_4096_columns() {
    // Q6_K has its input rounded in groups of 256.
    check_seeded("qwen2-wide-ffn", &[&RECIPES[..], &[Recipe::Q6_K]].concat());
}

#[test]
fn a_normalized_input_past_4096_columns() {
    check_seeded("qwen3-wide-stream", &[Recipe::F16, Recipe::Q8_0]);
}

#[test]
fn gemma_with_keys_as_values_and_a_window_past_128() {
    check_seeded("gemma4-keys-as-values", &RECIPES);
}

#[test]
fn the_text_model_of_a_unified_gemma() {
    check_seeded("gemma4-unified", &[Recipe::F16]);
}
