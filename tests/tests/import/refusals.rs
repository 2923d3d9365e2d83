//! Checkpoints that are damaged or beyond what is implemented.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, Stored, assert_fails};

#[test]
fn a_setting_that_cannot_be_honoured_is_named() {
    let config = [
        (
            "/model_type",
            json!("mamba\u{1b}[2J"),
            "mamba\\u{1b}[2J` is not supported (supported: llama, qwen2",
        ),
        ("/num_experts", json!(128), "mixture-of-experts"),
        ("/quantization_config", json!({ "quant_method": "awq" }), "already quantized (awq)"),
        ("/rope_parameters/rope_type", json!("longrope"), "RoPE scaling `longrope`"),
        ("/rope_scaling", json!({ "type": "dynamic", "factor": 2 }), "RoPE scaling `dynamic`"),
        ("/rope_scaling", json!({ "type": "linear" }), "`factor` is missing"),
        ("/rope_scaling", json!({ "type": "yarn", "beta_fast": -1 }), "`beta_fast` should be"),
        ("/rope_parameters/full_attention", json!({}), "each type of layer"),
        ("/is_causal", json!(false), "bidirectional"),
        ("/use_bidirectional_attention", json!(true), "bidirectional"),
        ("/architectures", json!(["LlamaBidirectionalModel"]), "bidirectional"),
        (
            "/per_layer_config",
            json!({ "1": { "rms_norm_eps": 0.1 } }),
            "`rms_norm_eps` in `per_layer_config`",
        ),
        ("/partial_rotary_factor", json!(0.5), "partial_rotary_factor"),
        ("/hidden_act", json!("relu"), "activation `relu`"),
        ("/use_sliding_window", json!(true), "use_sliding_window"),
        ("/num_attention_heads", json!(0), "`num_attention_heads` is missing or zero"),
        ("/num_key_value_heads", json!(3), "not a multiple"),
        ("/hidden_size", json!("wide"), "`hidden_size` should be a whole number"),
        ("/hidden_size", json!(96), "has the shape [285, 64], but config.json means [285, 96]"),
        ("/num_hidden_layers", json!(u32::MAX), "over the limit"),
        ("/num_hidden_layers", json!(1025), "over the limit of 1024"),
        ("/num_hidden_layers", json!(3), "`layers.2.self_attn.q_proj.weight` is missing"),
        ("/num_hidden_layers", json!(1), "the tensor `model.layers.1."),
        ("/eos_token_id", json!(["a"]), "`eos_token_id` should be whole numbers"),
    ];
    let tokenizer = [
        ("/model/type", json!("Unigram"), "tokenizer model `Unigram`"),
        ("/normalizer", json!({ "type": "Lowercase" }), "Lowercase"),
        ("/pre_tokenizer/pretokenizers/0/pattern/Regex", json!("[a-z]+"), "[a-z]+"),
        ("/pre_tokenizer", Value::Null, "the steps []"),
        ("/model/vocab/extra", json!(4_000_000_000_u32), "beyond the model's 285 embeddings"),
        ("/model/vocab/extra", json!(7), "two tokens have the id 7"),
        ("/model/merges", json!([3]), "model.merges"),
    ];
    for (file, cases) in [("config.json", &config[..]), ("tokenizer.json", &tokenizer)] {
        for (pointer, value, phrase) in cases {
            let scratch = Scratch::of("llama");
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            scratch.edit(file, |json| json.pointer_mut(parent).unwrap()[key] = value.clone());
            assert_fails(scratch.convert(), &[phrase]);
        }
    }
}

#[test]
fn no_value_in_a_configuration_causes_a_panic() {
    for (name, part) in [("llama", ""), ("lfm2", ""), ("gemma4", "/text_config")] {
        let scratch = Scratch::of(name);
        let original = crate::support::read_json(scratch.folder.join("config.json"));
        for key in original.pointer(part).unwrap().as_object().unwrap().keys() {
            for value in [json!(0), json!(u32::MAX - 1), json!([]), json!({})] {
                let mut config = original.clone();
                config.pointer_mut(part).unwrap()[key] = value;
                scratch.write("config.json", config.to_string());
                if let Ok(file) = scratch.convert() {
                    quernel::ModelFile::from_bytes(file).unwrap();
                }
            }
        }
    }
}

#[test]
fn damaged_weights_are_called_what_they_are() {
    let scratch = Scratch::of("llama");
    let whole = fs::read(scratch.folder.join("model.safetensors")).unwrap();
    let needed = format!("needs at least {} bytes and has 9000", whole.len());
    for (contents, phrase) in [
        (&whole[..0], "empty"),
        (&whole[..5], "truncated"),
        (&whole[..100], "truncated"),
        (&whole[..9000], &needed),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "HTML"),
        (b"\xff\xff\xff\xff\xff\xff\xff\xff{}", "not a safetensors file"),
        (b"\x02\0\0\0\0\0\0\0{[", "header is damaged"),
    ] {
        scratch.write("model.safetensors", contents);
        assert_fails(scratch.convert(), &["model.safetensors", phrase]);
    }
}

#[test]
fn tensors_that_do_not_fit_are_named() {
    let refused = |change: fn(&mut Vec<Stored>), phrase| {
        let scratch = Scratch::of("llama");
        scratch.edit_tensors(change);
        assert_fails(scratch.convert(), &[phrase]);
    };
    refused(|all| all.retain(|tensor| tensor.name != "lm_head.weight"), "`lm_head.weight` is missing");
    refused(|all| all[0].dtype = json!("I16"), "the type I16");
    refused(|all| all[0].shape = json!([u64::MAX, 2]), "header is damaged");
    refused(|all| all[0].bytes[..2].fill(0xff), "NaN");
    refused(
        |all| all.push(Stored { name: "model.layers.0.mlp.up_proj.bias".into(), ..all[0].clone() }),
        ".bias",
    );
}

#[test]
fn a_checkpoint_in_a_rotated_basis_is_refused() {
    let scratch = Scratch::of("qwen3");
    scratch.write("hadamard_packing.json", "{}");
    assert_fails(scratch.convert(), &["hadamard_packing.json", "rotated basis"]);
}

#[test]
fn missing_files_are_named() {
    for name in ["config.json", "tokenizer.json", "model-00002-of-00002.safetensors"] {
        let scratch = Scratch::of("qwen2");
        fs::remove_file(scratch.folder.join(name)).unwrap();
        assert_fails(scratch.resolve(""), &[&format!("{name} is missing")]);
    }
}

#[test]
fn a_shard_index_cannot_reach_outside_its_folder() {
    let scratch = Scratch::of("qwen2");
    let outside = scratch.root.path().join("outside.safetensors");
    for name in ["../outside.safetensors", outside.to_str().unwrap()] {
        scratch.write("model.safetensors.index.json", json!({ "weight_map": { "x": name } }).to_string());
        assert_fails(scratch.resolve(""), &["not a plain path within its folder"]);
    }
}
