//! The tokenizers and generation settings of checkpoints. `scripts/pipeline_fixtures.py` makes the fixture.

use quernel::{ModelFile, Tokenizer};
use quernel_core::gguf;
use serde_json::{Value, json};

use crate::support::{Scratch, assert_fails, fixture, read_json};

fn groups() -> Vec<Value> {
    serde_json::from_value(read_json(fixture("../text/pipelines.json"))).unwrap()
}

/// A checkpoint with the vocabulary of `group` and the steps of `case`.
fn checkpoint(architecture: &str, group: &Value, case: &Value) -> Scratch {
    const ROWS: usize = 512;
    let (scratch, mut tokenizer) = (Scratch::of(architecture), group["tokenizer"].clone());
    tokenizer["pre_tokenizer"] = case["pre_tokenizer"].clone();
    tokenizer["model"]["ignore_merges"] = case["ignore_merges"].clone();
    scratch.write("tokenizer.json", tokenizer.to_string());
    scratch.write("tokenizer_config.json", "{}");
    scratch.edit_tensors(|tensors| {
        for table in
            tensors.iter_mut().filter(|t| t.name.contains("embed_tokens") || t.name.contains("lm_head"))
        {
            table.bytes.resize(table.bytes.len() / table.shape[0].as_u64().unwrap() as usize * ROWS, 0);
            table.shape[0] = json!(ROWS);
        }
    });
    scratch
}

fn split(file: &ModelFile) -> &str {
    file.get("tokenizer.ggml.pre").unwrap().as_str().unwrap()
}

fn assert_same_ids(file: &ModelFile, group: &Value, case: &Value) {
    let tokenizer = Tokenizer::from_file(file).unwrap();
    for (index, text) in group["texts"].as_array().unwrap().iter().enumerate() {
        let ids = tokenizer.encode_with_controls(text.as_str().unwrap());
        assert_eq!(json!(ids), case["ids"][index], "{text} with {}", case["pre_tokenizer"]);
    }
}

#[test]
fn published_steps_give_the_ids_of_the_tokenizers_library() {
    for group in groups() {
        for case in group["cases"].as_array().unwrap() {
            let file = checkpoint("llama", &group, case).converted();
            assert_eq!(split(&file), case["name"]);
            assert_same_ids(&file, &group, case);
        }
    }
}

#[test]
fn lfm2_keeps_its_name_however_it_spells_its_split_and_merges() {
    let group = &groups()[0];
    for case in &group["cases"].as_array().unwrap()[..3] {
        let file = checkpoint("lfm2", group, case).converted();
        assert_eq!(split(&file), "lfm2");
        assert_same_ids(&file, group, case);
    }
}

#[test]
fn deepseek_llm_may_part_digits_that_no_merge_joins() {
    let group = &groups()[0];
    let mut case = group["cases"].as_array().unwrap().last().unwrap().clone();
    case["pre_tokenizer"]["pretokenizers"][5]["individual_digits"] = json!(true);
    let scratch = checkpoint("llama", group, &case);
    assert_fails(scratch.convert(), &["is not supported", "run a GGUF file", "--pre-tokenizer"]);
    let without_numbers = read_json(fixture("tokenizers/smollm/tokenizer.json"))["model"].take();
    scratch.edit("tokenizer.json", |tokenizer| tokenizer["model"] = without_numbers);
    assert_eq!(split(&scratch.converted()), "deepseek-llm");
}

#[test]
fn full_width_markers_become_control_tokens() {
    let group = &groups()[0];
    let file = checkpoint("llama", group, &group["cases"][0]).converted();
    let types = file.get("tokenizer.ggml.token_type").unwrap().as_array().unwrap();
    let added = group["tokenizer"]["added_tokens"].as_array().unwrap().iter().map(|token| {
        let ty = types.iter().nth(token["id"].as_u64().unwrap() as usize).unwrap();
        (token["content"].as_str().unwrap(), ty.as_u64().unwrap())
    });
    assert_eq!(added.collect::<Vec<_>>(), [("<s>", 3), ("<think>", 4), ("<｜User｜>", 3)]);
}

#[test]
fn a_special_id_beyond_the_vocabulary_is_dropped() {
    let scratch = Scratch::of("llama");
    let before = scratch.convert().unwrap();
    scratch.edit("config.json", |config| {
        (config["bos_token_id"], config["eos_token_id"]) = (json!(9999), json!([285]));
    });
    assert!(scratch.convert().unwrap() == before);
}

#[test]
fn generation_settings_are_kept() {
    let scratch = Scratch::of("llama");
    let mut settings = json!({
        "temperature": 0.5, "top_k": 20, "top_p": 0.75, "min_p": 0, "repetition_penalty": 1.25,
        "suppress_tokens": [9, 4],
    });
    for (do_sample, temperature) in [(json!(null), 0.5), (json!(true), 0.5), (json!(false), 0.0)] {
        settings["do_sample"] = do_sample;
        scratch.write("generation_config.json", settings.to_string());
        let file = scratch.converted();
        let get = |name| file.get(&format!("general.sampling.{name}")).unwrap();
        let expected = [temperature, 0.75, 0.0, 1.25].map(gguf::Value::F32);
        assert_eq!(["temp", "top_p", "min_p", "penalty_repeat"].map(get), expected);
        assert_eq!(get("top_k"), gguf::Value::I32(20));
        let suppressed = file.get("tokenizer.ggml.suppress_tokens").unwrap().as_array().unwrap();
        assert_eq!(suppressed.iter().collect::<Vec<_>>(), [9, 4].map(gguf::Value::I32));
    }
    scratch.write("generation_config.json", r#"{ "suppress_tokens": ["a"] }"#);
    assert_fails(scratch.convert(), &["`suppress_tokens` should be a list of token ids"]);
}
