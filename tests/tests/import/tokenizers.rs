//! The tokenizers and generation settings of checkpoints. `scripts/pipeline_fixtures.py` makes the fixtures.

use quernel::{GgufWriter, Metadata, ModelFile, Tokenizer};
use quernel_core::{TensorType, gguf};
use serde_json::{Value, json};

use crate::support::{Scratch, assert_fails, fixture, read_json};

/// The rows of the embedding, in a checkpoint with another tokenizer.
const ROWS: usize = 512;

fn groups() -> Vec<Value> {
    serde_json::from_value(read_json(fixture("../text/pipelines.json"))).unwrap()
}

/// A checkpoint with the vocabulary of `group` and the steps of `case`.
fn checkpoint(architecture: &str, group: &Value, case: &Value) -> Scratch {
    let mut tokenizer = group["tokenizer"].clone();
    tokenizer["pre_tokenizer"] = case["pre_tokenizer"].clone();
    tokenizer["model"]["ignore_merges"] = case["ignore_merges"].clone();
    with_tokenizer(architecture, &tokenizer)
}

fn with_tokenizer(architecture: &str, tokenizer: &Value) -> Scratch {
    let scratch = Scratch::of(architecture);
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

fn whole_tokenizers() -> Vec<Value> {
    serde_json::from_value(read_json(fixture("../text/whole_tokenizers.json"))).unwrap()
}

/// One of the [`whole_tokenizers`], and a checkpoint that has it.
fn whole(name: &str) -> (Value, Scratch) {
    let case = whole_tokenizers().into_iter().find(|case| case["name"] == name).unwrap();
    let scratch = with_tokenizer("llama", &case["tokenizer"]);
    (case, scratch)
}

/// The keys of `file`, but for some under `tokenizer.ggml`.
fn without(file: &ModelFile, keys: &[&str]) -> ModelFile {
    let mut metadata = Metadata::from(file);
    keys.iter().for_each(|key| _ = metadata.remove(&format!("tokenizer.ggml.{key}")));
    let no_tensors: [(&str, TensorType, [usize; 1]); 0] = [];
    ModelFile::from_bytes(GgufWriter::new(Vec::new(), &metadata, no_tensors).unwrap().finish().unwrap())
        .unwrap()
}

#[test]
fn wordpiece_and_added_tokens_give_the_ids_of_the_tokenizers_library() {
    for case in whole_tokenizers() {
        assert_same_ids(&with_tokenizer("llama", &case["tokenizer"]).converted(), &case, &case);
    }
}

#[test]
fn wordpiece_has_berts_settings_where_a_file_names_none() {
    let (case, scratch) = whole("uncased");
    let full = scratch.converted();
    let ids = ["bos_token_id", "eos_token_id", "seperator_token_id", "unknown_token_id"];
    let switches = ["add_bos_token", "normalizer.lowercase", "normalizer.strip_accents"];
    for file in [without(&full, &ids), without(&full, &switches), full] {
        assert_same_ids(&file, &case, &case);
        let tokenizer = Tokenizer::from_file(&file).unwrap();
        assert_eq!((tokenizer.wanted_bos(), tokenizer.eos()), (Some(2), Some(3)));
        assert!(!tokenizer.encode("[SEP]").contains(&3));
        assert_eq!(tokenizer.decode(&tokenizer.encode_with_controls("[CLS]The Cafés![SEP]")), "the cafes !");
    }
    let (case, scratch) = whole("cased");
    assert_same_ids(&without(&scratch.converted(), &["normalizer.strip_accents"]), &case, &case);
}

#[test]
fn wordpiece_may_name_no_model_and_may_have_a_template() {
    let (case, scratch) = whole("cased");
    scratch.edit("tokenizer.json", |tokenizer| {
        tokenizer["model"]["type"].take();
        let special = |text| json!({ "SpecialToken": { "id": text } });
        let single = [special("[SEP]"), json!({ "Sequence": { "id": "A" } }), special("[PAD]")];
        tokenizer["post_processor"] = json!({ "type": "TemplateProcessing", "single": single });
    });
    let file = scratch.converted();
    assert_same_ids(&file, &case, &case);
    let tokenizer = Tokenizer::from_file(&file).unwrap();
    assert_eq!((tokenizer.wanted_bos(), tokenizer.eos()), (Some(3), Some(0)));
}

#[test]
fn wordpiece_with_other_settings_is_refused() {
    let (case, scratch) = whole("cased");
    for (pointer, value, expected) in [
        ("/model/max_input_chars_per_word", json!(200), "200 as `model.max_input_chars_per_word`"),
        ("/model/continuing_subword_prefix", json!("@@"), "`model.continuing_subword_prefix`"),
        ("/model/unk_token", json!("<unk>"), "no token <unk>"),
        ("/normalizer/handle_chinese_chars", json!(false), "`normalizer.handle_chinese_chars`"),
        ("/pre_tokenizer/type", json!("Whitespace"), "Whitespace"),
    ] {
        let mut tokenizer = case["tokenizer"].clone();
        *tokenizer.pointer_mut(pointer).unwrap() = value;
        scratch.write("tokenizer.json", tokenizer.to_string());
        assert_fails(scratch.convert(), &[expected]);
    }
}

#[test]
fn the_markers_of_phi3_trim_unless_a_file_says_otherwise() {
    let (case, scratch) = whole("phi3");
    assert_same_ids(&without(&scratch.converted(), &["rstrip_token_ids"]), &case, &case);
    scratch.edit("tokenizer.json", |tokenizer| {
        tokenizer["added_tokens"].as_array_mut().unwrap().iter_mut().for_each(|t| t["rstrip"] = json!(false));
    });
    let tokenizer = Tokenizer::from_file(&scratch.converted()).unwrap();
    assert_eq!(tokenizer.decode(&tokenizer.encode_with_controls("<|user|>\na")), "\na");
}

#[test]
fn gemma3_shows_its_runs_of_spaces_and_its_html() {
    let (text, tokenizer) = ("a    </s>", Tokenizer::from_file(&whole("gemma3").1.converted()).unwrap());
    let tokens = tokenizer.encode(text);
    assert_eq!(tokenizer.decode(&tokens), text);
    assert!(!tokenizer.is_end(*tokens.last().unwrap()));
}

#[test]
fn a_special_token_without_an_embedding_is_dropped_unless_it_is_needed() {
    let (_, scratch) = whole("gemma3");
    let before = scratch.convert().unwrap();
    scratch.edit("tokenizer.json", |tokenizer| {
        let token = json!({ "id": ROWS, "content": "<picture>", "special": true });
        tokenizer["added_tokens"].as_array_mut().unwrap().push(token);
    });
    assert!(scratch.convert().unwrap() == before);
    scratch.write("chat_template.jinja", "<picture>{{ messages }}");
    assert_fails(scratch.convert(), &["(<picture>) is beyond the model's 512 embeddings"]);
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
