//! Checkpoints whose tensors are stacked, split or reordered, and the settings that only some families have.

use std::fs;

use quernel::{LoadOptions, Model, ModelFile, Recipe, TensorType, quantize};
use quernel_tests::{context, logit_bits, relative_error, tokens};
use serde_json::{Value, json};

use crate::support::{Scratch, Stored, assert_fails, read_json};

fn set(scratch: &Scratch, key: &str, value: Value) {
    scratch.edit("config.json", |config| {
        let text = if config["text_config"].is_object() { &mut config["text_config"] } else { config };
        text[key] = value;
    });
}

fn quantized(scratch: &Scratch, recipe: Recipe) -> Result<ModelFile, quernel::ImportError> {
    let out = scratch.root.path().join("quantized.gguf");
    quantize(
        &scratch.folder,
        &out,
        recipe,
        &scratch.options().calibration("The sky is blue, as the air is."),
    )?;
    Ok(ModelFile::from_bytes(fs::read(out).unwrap()).unwrap())
}

#[test]
fn a_setting_that_cannot_be_honoured_is_named() {
    for (name, key, value, phrase) in [
        ("qwen3moe", "norm_topk_prob", json!(false), "`norm_topk_prob` as false"),
        ("qwen3moe", "decoder_sparse_step", json!(2), "`decoder_sparse_step` as 2"),
        ("qwen3moe", "mlp_only_layers", json!([0]), "`mlp_only_layers` as [0]"),
        ("qwen3moe", "num_experts_per_tok", json!(6), "6 experts, but there are 5"),
        ("qwen3moe", "num_experts", json!(4), "has the shape [5, 32], but config.json means [4, 32]"),
        ("qwen35moe", "moe_intermediate_size", json!(16), "has the shape [5, 64, 32]"),
        ("lfm2moe", "routed_scaling_factor", json!(2.5), "`routed_scaling_factor` as 2.5"),
        ("lfm2moe", "num_dense_layers", json!(2), "`layers.1.feed_forward.w1.weight` is missing"),
        ("lfm3", "use_attention_gate", json!(false), "`use_attention_gate` as false"),
        ("gemma3", "attn_logit_softcapping", json!(50), "`attn_logit_softcapping` as 50"),
        ("qwen35", "linear_value_head_dim", json!(64), "`linear_value_head_dim`"),
        ("qwen35", "linear_num_key_heads", json!(4), "not a multiple of `linear_num_key_heads`"),
        ("phi3", "partial_rotary_factor", json!(0.5), "`long_factor` should be 4 numbers"),
        ("phi3", "partial_rotary_factor", json!(0.2), "would rotate 3 of a head's 16 values"),
        ("smollm3", "no_rope_layers", json!([1]), "a number for each layer"),
        ("granite", "num_local_experts", json!(8), "mixture-of-experts model `granite`"),
    ] {
        let scratch = Scratch::seeded(name);
        set(&scratch, key, value);
        assert_fails(scratch.convert(), &[phrase]);
    }
}

#[test]
fn no_value_in_a_configuration_causes_a_panic() {
    for (name, part) in
        [("qwen35moe", "/text_config"), ("gemma3", "/text_config"), ("lfm2moe", ""), ("phi3", "")]
    {
        let scratch = Scratch::seeded(name);
        let original = read_json(scratch.folder.join("config.json"));
        for key in original.pointer(part).unwrap().as_object().unwrap().keys() {
            for value in [json!(0), json!(u32::MAX - 1), json!([])] {
                scratch.write("config.json", original.to_string());
                set(&scratch, key, value);
                if let Ok(file) = scratch.convert() {
                    ModelFile::from_bytes(file).unwrap();
                }
            }
        }
    }
}

#[test]
fn stacked_experts_give_the_same_file_as_single_ones() {
    for (name, prefix) in [("qwen35moe", "mlp.experts."), ("gemma4-experts", "experts.")] {
        let scratch = Scratch::seeded(name);
        let stacked = scratch.convert().unwrap();
        scratch.edit_tensors(|tensors| {
            let stacks: Vec<_> = tensors.extract_if(.., |tensor| tensor.name.contains(prefix)).collect();
            assert_eq!(stacks.len(), 4);
            for stack in stacks {
                let (start, both) = stack.name.rsplit_once('.').unwrap();
                let roles: Vec<_> = both.strip_suffix("_proj").unwrap().split('_').collect();
                for (index, bytes) in stack.bytes.chunks(32 * 32 * 4).enumerate() {
                    let name =
                        format!("{start}.{}.{}_proj.weight", index / roles.len(), roles[index % roles.len()]);
                    tensors.push(Stored {
                        name,
                        shape: json!([32, 32]),
                        bytes: bytes.into(),
                        ..stack.clone()
                    });
                }
            }
        });
        assert!(scratch.convert().unwrap() == stacked, "{name}");

        scratch.edit_tensors(|tensors| tensors.retain(|tensor| !tensor.name.contains("experts.3.up_proj")));
        assert_fails(scratch.convert(), &["experts.3.up_proj.weight` is missing"]);
    }
}

#[test]
fn newer_spellings_of_a_configuration_give_the_same_file() {
    let scratch = Scratch::seeded("gemma3");
    let before = scratch.convert().unwrap();
    let rope = json!({
        "full_attention": { "rope_type": "linear", "factor": 8.0, "rope_theta": 1e6 },
        "sliding_attention": { "rope_type": "default", "rope_theta": 100.0 },
    });
    set(&scratch, "rope_parameters", rope);
    set(&scratch, "layer_types", json!(["sliding_attention", "full_attention"]));
    for old in ["rope_scaling", "rope_local_base_freq", "sliding_window_pattern"] {
        set(&scratch, old, Value::Null);
    }
    assert!(scratch.convert().unwrap() == before);
}

#[test]
fn a_wrapper_is_of_the_family_of_its_text_model() {
    let scratch = Scratch::seeded("mistral3");
    set(&scratch, "model_type", json!("mistral"));
    assert_eq!(scratch.converted().get("general.architecture").unwrap().as_str(), Some("llama"));
}

#[test]
fn experts_are_quantized_and_what_steers_is_not() {
    let scratch = Scratch::seeded("qwen35moe");
    let file = quantized(&scratch, Recipe::Q8_0).unwrap();
    let tensor = |name: &str| file.tensor(&format!("blk.0.{name}")).unwrap();
    let experts = tensor("ffn_up_exps.weight");
    assert_eq!((experts.ty(), experts.dims()), (TensorType::Q8_0, &[32, 32, 5][..]));
    for name in
        ["ffn_gate_inp.weight", "ffn_gate_inp_shexp.weight", "ssm_conv1d.weight", "ssm_a", "ssm_dt.bias"]
    {
        assert_eq!(tensor(name).ty(), TensorType::F32, "{name}");
    }

    // A GGUF file of the same values gives the same blocks.
    let (floats, out) = (scratch.root.path().join("out.gguf"), scratch.root.path().join("again.gguf"));
    scratch.convert().unwrap();
    quantize(&floats, &out, Recipe::Q8_0, &scratch.options()).unwrap();
    let again = ModelFile::open(&out).unwrap();
    assert!(file.tensors().iter().all(|it| again.tensor(it.name()).unwrap().data() == it.data()));

    assert_fails(quantized(&scratch, Recipe::CQ4), &["CQ4 for a mixture of experts", "Q4_K_M"]);
    assert_fails(quantize(&floats, &out, Recipe::CQ2, &scratch.options()), &["CQ2 for a mixture of experts"]);
}

#[test]
fn cq_leaves_out_what_does_not_suit_it() {
    for (name, calibrated, left_out) in [
        ("phi3", "attn_qkv", "ffn_up"),
        ("qwen35", "attn_qkv_gate", "ssm_beta_alpha"),
        ("lfm3", "attn_q", "attn_gate"),
    ] {
        let scratch = Scratch::seeded(name);
        let files =
            [Recipe::CQ4, Recipe::Q4_0, Recipe::F32].map(|recipe| quantized(&scratch, recipe).unwrap());
        let is_cq = |name| files[0].tensor(&format!("blk.0.{name}.weight")).unwrap().cq().is_some();
        assert!(is_cq(calibrated) && !is_cq(left_out), "{name}");
        // The folder and the output: a copy that was made for calibration is gone.
        assert_eq!(fs::read_dir(scratch.root.path()).unwrap().count(), 2);

        let [cq, usual, exact] = files.map(|file| {
            let model = Model::load(file, &LoadOptions::default()).unwrap();
            logit_bits(&mut context(&model, 32, 32), &tokens(1, 20)).concat()
        });
        let error = |bits: &[u32]| relative_error(bytemuck::cast_slice(bits), bytemuck::cast_slice(&exact));
        assert!(error(&cq) < 1.5 * error(&usual), "{name}: {} and {}", error(&cq), error(&usual));
    }
}
