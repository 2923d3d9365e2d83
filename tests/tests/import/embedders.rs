//! Encoders, and the folders of sentence-transformers.

use std::fs;

use quernel::{EmbedOptions, LoadOptions, Model, ModelFile, Pooling, TensorType, resolve_model};
use serde_json::{Value, json};

use crate::hub::{files_in, options};
use crate::mock::{REPO, serve};
use crate::support::{Scratch, Stored, assert_fails};

const POOLING: &str = "1_Pooling/config.json";
const NORMALIZES: &str = "quernel.embedding.normalizes";

/// `more` are the modules after the pooling.
fn modules(more: &[&str]) -> String {
    let kinds = ["Transformer", "Pooling"].iter().chain(more).enumerate();
    let module = |(index, kind)| {
        let path = if index == 0 { String::new() } else { format!("{index}_{kind}") };
        json!({ "path": path, "type": format!("sentence_transformers.models.{kind}") })
    };
    Value::from_iter(kinds.map(module)).to_string()
}

fn add_modules(scratch: &Scratch, pooling: &Value, more: &[&str]) {
    fs::create_dir_all(scratch.folder.join("1_Pooling")).unwrap();
    scratch.write(POOLING, pooling.to_string());
    scratch.write("modules.json", modules(more));
}

fn number(file: &ModelFile, key: &str) -> Option<f32> {
    file.get(key).map(|value| value.as_f32().unwrap())
}

fn flag(file: &ModelFile, key: &str) -> Option<bool> {
    file.get(key).map(|value| value.as_bool().unwrap())
}

fn load(scratch: &Scratch) -> Model {
    Model::load(scratch.converted(), &LoadOptions::default()).unwrap()
}

#[test]
fn only_a_cross_encoder_keeps_its_pooler() {
    for (name, is_kept) in [("bert", false), ("bert-cross", true)] {
        let file = Scratch::seeded(name).converted();
        for tensor in ["cls.weight", "cls.bias", "cls.output.weight", "cls.output.bias"] {
            assert_eq!(file.tensor(tensor).is_some(), is_kept, "{tensor} of {name}");
        }
    }
}

#[test]
fn q8_0_spares_an_encoders_values_and_its_head() {
    let scratch = Scratch::seeded("bert-cross");
    let file = ModelFile::open(scratch.resolve("").unwrap()).unwrap();
    let types =
        ["blk.1.attn_k", "blk.1.attn_v", "cls"].map(|it| file.tensor(&format!("{it}.weight")).unwrap().ty());
    assert_eq!(types, [TensorType::Q8_0, TensorType::F16, TensorType::F32]);
}

#[test]
fn older_names_and_pretraining_heads_change_nothing() {
    let scratch = Scratch::seeded("bert");
    let expected = scratch.convert().unwrap();
    scratch.edit_tensors(|tensors| {
        for Stored { name, .. } in tensors.iter_mut() {
            *name =
                format!("bert.{name}").replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        }
        for name in ["bert.embeddings.position_ids", "cls.predictions.bias", "cls.seq_relationship.bias"] {
            tensors.push(Stored {
                name: name.into(),
                dtype: json!("I64"),
                shape: json!([1]),
                bytes: vec![0; 8],
            });
        }
    });
    assert!(scratch.convert().unwrap() == expected);
}

#[test]
fn both_layouts_of_nomic_give_one_file() {
    let scratch = Scratch::seeded("nomic-bert");
    let expected = scratch.convert().unwrap();
    let config = json!({
        "model_type": "nomic_bert", "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2,
        "max_position_embeddings": 160, "layer_norm_eps": 1e-3, "hidden_act": "silu",
        "rope_parameters": { "rope_type": "default", "rope_theta": 500.0 },
    });
    scratch.write("config.json", config.to_string());
    scratch.edit_tensors(|tensors| {
        let fused: Vec<_> = tensors.extract_if(.., |tensor| tensor.name.contains("Wqkv")).collect();
        assert_eq!(fused.len(), 2);
        for whole in fused {
            for (part, bytes) in ["q", "k", "v"].iter().zip(whole.bytes.chunks(whole.bytes.len() / 3)) {
                let name = whole.name.replace("attn.Wqkv", &format!("self_attn.{part}_proj"));
                tensors.push(Stored { name, shape: json!([32, 32]), bytes: bytes.into(), ..whole.clone() });
            }
        }
        let names = [
            ("encoder.", ""),
            ("emb_ln", "embeddings.LayerNorm"),
            ("attn.out_proj", "self_attn.o_proj"),
            ("fc11", "up_proj"),
            ("fc12", "gate_proj"),
            ("fc2", "down_proj"),
            ("norm1", "post_attention_layernorm"),
            ("norm2", "post_mlp_layernorm"),
        ];
        for Stored { name, .. } in tensors {
            *name = names.iter().fold(name.clone(), |name, (from, to)| name.replace(from, to));
        }
    });
    assert!(scratch.convert().unwrap() == expected);
}

#[test]
fn variants_of_encoders_are_refused_by_name() {
    for (name, key, value, phrase) in [
        ("bert", "position_embedding_type", json!("relative_key"), "relative_key"),
        ("bert", "hidden_act", json!("gelu_new"), "the activation `gelu_new`"),
        ("bert", "is_decoder", json!(true), "`is_decoder`"),
        ("nomic-bert", "activation_function", json!("geglu"), "geglu"),
        ("nomic-bert", "moe_every_n_layers", json!(2), "`moe_every_n_layers`"),
        ("nomic-bert", "rotary_emb_scale_base", json!(512), "`rotary_emb_scale_base`"),
    ] {
        let scratch = Scratch::seeded(name);
        scratch.edit("config.json", |config| config[key] = value);
        assert_fails(scratch.convert().map(drop), &[phrase]);
    }
}

#[test]
fn modules_give_the_pooling_and_the_normalizing() {
    let scratch = Scratch::seeded("bert");
    let stated = || {
        let file = ModelFile::open(scratch.resolve("").unwrap()).unwrap();
        (number(&file, "bert.pooling_type"), flag(&file, NORMALIZES))
    };
    assert_eq!(stated(), (None, None));
    for (pooling, more, expected) in [
        (
            json!({ "pooling_mode_cls_token": false, "pooling_mode_mean_tokens": true }),
            &["Normalize"][..],
            1.0,
        ),
        (json!({ "pooling_mode_cls_token": true, "include_prompt": true }), &["Normalize"], 2.0),
        (json!({ "pooling_mode": "lasttoken" }), &[], 3.0),
    ] {
        add_modules(&scratch, &pooling, more);
        assert_eq!(stated(), (Some(expected), Some(!more.is_empty())));
    }
}

#[test]
fn other_modules_stop_an_encoder_but_only_a_decoders_embeddings() {
    for (pooling, more, phrase) in [
        (json!({ "pooling_mode_max_tokens": true }), &[][..], "max_tokens"),
        (json!({ "pooling_mode": ["cls", "mean"] }), &[], "cls with mean"),
        (json!({ "pooling_mode": "mean" }), &["Dense"], "2_Dense"),
        (json!({}), &[], "no pooling mode"),
    ] {
        let (encoder, decoder) = (Scratch::seeded("bert"), Scratch::of("qwen3"));
        add_modules(&encoder, &pooling, more);
        assert_fails(encoder.convert().map(drop), &[phrase]);
        add_modules(&decoder, &pooling, more);
        let embed = |options| load(&decoder).embedder(&options).unwrap().embed(&["a"]);
        assert_fails(embed(EmbedOptions::default()), &["qwen3.pooling_type"]);
        embed(EmbedOptions::default().pooling(Pooling::Last)).unwrap();
    }
}

#[test]
fn a_download_has_the_pooling_from_its_subfolder() {
    let mut files = files_in(&Scratch::seeded("bert").folder);
    files.push(("modules.json".into(), modules(&[]).into()));
    files.push((POOLING.into(), json!({ "pooling_mode": "cls" }).to_string().into()));
    let (hub, scratch) = (serve(files), Scratch::empty());
    let file = ModelFile::open(resolve_model(REPO, &options(&scratch, &hub)).unwrap()).unwrap();
    assert_eq!((number(&file, "bert.pooling_type"), flag(&file, NORMALIZES)), (Some(2.0), Some(false)));
}

#[test]
fn a_decoder_embedder_has_no_head_and_ends_each_text_with_its_own_token() {
    let scratch = Scratch::of("qwen3");
    let whole = load(&scratch);
    let tokenizer = whole.tokenizer().unwrap();
    // As in Qwen3-Embedding, it is not the token that the settings call EOS.
    let end = "<|im_start|>";
    scratch.edit("tokenizer.json", |tokenizer| {
        let single = json!([{ "Sequence": { "id": "A" } }, { "SpecialToken": { "id": end } }]);
        tokenizer["post_processor"] = json!({ "type": "TemplateProcessing", "single": single });
    });
    scratch.edit("config.json", |config| config["tie_word_embeddings"] = false.into());
    scratch.edit_tensors(|all| all.iter_mut().for_each(|it| it.name = it.name.replace("model.", "")));
    let model = load(&scratch);
    assert_eq!(flag(model.file(), "tokenizer.ggml.add_eos_token"), Some(true));

    let added = crate::support::read_json(scratch.folder.join("tokenizer.json"))["added_tokens"].take();
    let id = added.as_array().unwrap().iter().find(|token| token["content"] == end).unwrap()["id"].as_u64();
    let tokens = [tokenizer.encode("a cat"), vec![id.unwrap() as u32]].concat();
    assert_ne!(tokenizer.eos(), tokens.last().copied());
    let [mut ours, mut theirs] = [&model, &whole].map(|it| it.embedder(&EmbedOptions::default()).unwrap());
    assert_eq!(ours.embed(&["a cat"]).unwrap(), theirs.embed_tokens(&[tokens]).unwrap());
}
