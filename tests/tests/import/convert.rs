//! What checkpoints convert to. Their logits are checked with the forward pass.

use std::fs;

use quernel::{ModelFile, Tokenizer};
use serde_json::{Value, json};

use crate::support::{Scratch, Stored, fixture, read_json};

fn text<'a>(file: &'a ModelFile, key: &str) -> Option<&'a str> {
    file.get(key)?.as_str()
}

fn numbers(file: &ModelFile, key: &str) -> Vec<u64> {
    file.get(key).unwrap().as_array().unwrap().iter().map(|item| item.as_u64().unwrap()).collect()
}

fn assert_tokenizes_as_transformers(file: &ModelFile, name: &str) {
    let sample = read_json(fixture(name).join("sample.json"));
    let ids = Tokenizer::from_file(file).unwrap().encode(sample["text"].as_str().unwrap());
    assert_eq!(json!(ids), sample["ids"], "{name}");
}

#[test]
fn each_architecture_keeps_its_tokenizer_template_and_end_tokens() {
    for (name, split, bos) in [
        ("llama", Some("llama-bpe"), true),
        ("qwen2", Some("qwen2"), false),
        ("qwen3", Some("qwen2"), false),
        ("lfm2", Some("lfm2"), true),
        ("gemma4", None, true),
    ] {
        let file = Scratch::of(name).converted();
        assert_eq!(text(&file, "general.architecture"), Some(name));
        assert_eq!(text(&file, "tokenizer.ggml.pre"), split);
        assert_eq!(file.get("tokenizer.ggml.add_bos_token").unwrap().as_bool(), Some(bos));
        assert!(text(&file, "tokenizer.chat_template").unwrap().contains("add_generation_prompt"));
        let ends = &read_json(fixture(name).join("generation_config.json"))["eos_token_id"];
        assert_eq!(&json!(numbers(&file, "tokenizer.ggml.eos_token_ids")), ends);
        let types = numbers(&file, "tokenizer.ggml.token_type");
        assert_eq!(types.len(), file.tensor("token_embd.weight").unwrap().rows());
        assert_eq!(types[ends[1].as_u64().unwrap() as usize], 3);
        assert_eq!(file.tensor("output.weight").is_some(), name == "llama");
        assert_tokenizes_as_transformers(&file, name);
    }
}

#[test]
fn other_kinds_of_tokenizer_are_recognised() {
    for (name, model, split) in
        [("gpt-2", "gpt2", "gpt-2"), ("smollm", "gpt2", "smollm"), ("spm", "llama", "default")]
    {
        let (scratch, name) = (Scratch::of("lfm2"), format!("tokenizers/{name}"));
        scratch.write("tokenizer.json", fs::read(fixture(&name).join("tokenizer.json")).unwrap());
        scratch.edit_tensors(|tensors| {
            let embedding = tensors.iter_mut().find(|tensor| tensor.name.contains("embed_tokens")).unwrap();
            embedding.shape[0] = json!(320);
            embedding.bytes.resize(320 * 64 * 2, 0);
        });
        let file = scratch.converted();
        assert_eq!(text(&file, "tokenizer.ggml.model"), Some(model));
        assert_eq!(text(&file, "tokenizer.ggml.pre"), Some(split));
        assert_tokenizes_as_transformers(&file, &name);
    }
}

#[test]
fn llama_interleaves_the_halves_of_each_query_and_key_head() {
    let scratch = Scratch::of("llama");
    let (file, stored) = (scratch.converted(), scratch.tensors());
    for (part, row, from) in [("q", 1, 8), ("q", 2, 1), ("q", 51, 57), ("k", 17, 24), ("v", 1, 1)] {
        let theirs = stored.iter().find(|t| t.name == format!("model.layers.1.self_attn.{part}_proj.weight"));
        let ours = file.tensor(&format!("blk.1.attn_{part}.weight")).unwrap();
        assert_eq!(ours.data().chunks(128).nth(row), theirs.unwrap().bytes.chunks(128).nth(from));
    }
}

#[test]
fn mistral_has_a_window_unless_it_says_otherwise() {
    let scratch = Scratch::of("llama");
    let window = || scratch.converted().get("llama.attention.sliding_window").and_then(|size| size.as_u64());
    scratch.edit("config.json", |config| config["model_type"] = json!("mistral"));
    assert_eq!(window(), Some(4096));
    scratch.edit("config.json", |config| config["sliding_window"] = Value::Null);
    assert_eq!(window(), None);
}

/// The fixtures were saved by transformers 5; most published checkpoints are older.
#[test]
fn other_spellings_of_a_checkpoint_give_the_same_file() {
    fn take(config: &mut Value, key: &str) -> Value {
        config.as_object_mut().unwrap().remove(key).unwrap()
    }
    fn same(architecture: &str, change: impl FnOnce(&Scratch)) {
        let scratch = Scratch::of(architecture);
        let before = scratch.convert().unwrap();
        change(&scratch);
        assert!(scratch.convert().unwrap() == before, "{architecture}");
    }
    same("llama", |scratch| {
        scratch.edit("config.json", |config| {
            config["rope_scaling"] = take(config, "rope_parameters");
            config["rope_theta"] = take(&mut config["rope_scaling"], "rope_theta");
            take(config, "head_dim");
        });
        scratch.edit("tokenizer.json", |tokenizer| {
            for merge in tokenizer["model"]["merges"].as_array_mut().unwrap() {
                *merge = json!(format!("{} {}", merge[0].as_str().unwrap(), merge[1].as_str().unwrap()));
            }
        });
        scratch.edit("tokenizer_config.json", |config| {
            config["bos_token"] = json!({ "content": config["bos_token"] })
        });
    });
    same("qwen3", |scratch| {
        scratch.edit_tensors(|tensors| {
            let embedding = tensors.iter().find(|tensor| tensor.name.contains("embed_tokens")).unwrap();
            tensors.push(Stored { name: "lm_head.weight".into(), ..embedding.clone() });
        });
        scratch.edit("tokenizer_config.json", |config| {
            let default = json!({ "name": "default", "template": config["chat_template"] });
            config["chat_template"] = json!([{ "name": "tool_use", "template": "" }, default]);
        });
        let config = fs::read_to_string(scratch.folder.join("config.json")).unwrap().replace('\n', "\r\n");
        let utf16 = format!("\u{feff}{config}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        scratch.write("config.json", utf16);
    });
    same("lfm2", |scratch| {
        scratch.edit("config.json", |config| {
            take(config, "layer_types");
            config["full_attn_idxs"] = json!([1]);
        });
    });
    same("gemma4", |scratch| {
        scratch.edit("config.json", |config| {
            take(&mut config["text_config"], "per_layer_config");
            config["text_config"]["global_head_dim"] = json!(32);
        });
        scratch.edit_tensors(|tensors| {
            for name in [
                "vision_tower.x.weight",
                "vision_embedder.x",
                "audio_tower.y",
                "language_model.layers.4.self_attn.k_proj.weight",
            ] {
                tensors.push(Stored { name: format!("model.{name}"), ..tensors[0].clone() });
            }
        });
    });
    same("gemma4", |scratch| {
        scratch.edit("config.json", |config| *config = take(config, "text_config"));
        scratch
            .edit_tensors(|all| all.iter_mut().for_each(|t| t.name = t.name.replace("language_model.", "")));
    });
}
