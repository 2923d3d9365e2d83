//! What is particular to BERT's `tokenizer.json`.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::gguf::Metadata;
use crate::import::ImportError;
use crate::import::json::Json;
use crate::import::pipeline::flatten;

/// What a piece starts with if it cannot start a word.
const CONTINUATION: &str = "##";

/// GGUF has no keys for these settings, and assumes BERT's.
pub(super) fn check(tokenizer: &Json) -> Result<(), ImportError> {
    for (part, key, wanted) in [
        ("model", "continuing_subword_prefix", json!(CONTINUATION)),
        ("model", "max_input_chars_per_word", json!(100)),
        ("normalizer", "type", json!("BertNormalizer")),
        ("normalizer", "clean_text", json!(true)),
        ("normalizer", "handle_chinese_chars", json!(true)),
        ("pre_tokenizer", "type", json!("BertPreTokenizer")),
    ] {
        let found = &tokenizer.value[part][key];
        if *found != wanted {
            return Err(tokenizer.unsupported(format!("WordPiece with {found} as `{part}.{key}`"), wanted));
        }
    }
    Ok(())
}

/// GGUF marks the pieces that start a word, and not the others.
pub(super) fn respell(piece: &str) -> String {
    piece.strip_prefix(CONTINUATION).map_or_else(|| format!("▁{piece}"), str::to_owned)
}

/// The normalizer's switches, and the tokens around a text, which stand in for BOS and EOS.
pub(super) fn describe(
    tokenizer: &Json,
    ids: &HashMap<&str, u32>,
    configs: &[&Json],
    metadata: &mut Metadata,
) -> Result<(), ImportError> {
    let normalizer = tokenizer.child("normalizer");
    let lowercases = normalizer.flag("lowercase")?.unwrap_or(true);
    metadata.set("tokenizer.ggml.normalizer.lowercase", lowercases);
    metadata.set(
        "tokenizer.ggml.normalizer.strip_accents",
        normalizer.flag("strip_accents")?.unwrap_or(lowercases),
    );

    let steps = flatten(&tokenizer.value["post_processor"], "processors");
    let added = |role: &str, end: fn(&[Value]) -> Option<&Value>| {
        steps.iter().find_map(|step| {
            step[role][0].as_str().or_else(|| end(step["single"].as_array()?)?["SpecialToken"]["id"].as_str())
        })
    };
    let separator = added("sep", <[_]>::last).unwrap_or("[SEP]");
    for (name, text) in [
        ("bos", added("cls", <[_]>::first).unwrap_or("[CLS]")),
        ("eos", separator),
        // So GGUF spells it.
        ("seperator", separator),
        ("unknown", tokenizer.value["model"]["unk_token"].as_str().unwrap_or("[UNK]")),
    ] {
        let id = ids.get(text).ok_or_else(|| tokenizer.invalid(format!("it has no token {text}")))?;
        metadata.set(format!("tokenizer.ggml.{name}_token_id"), *id);
    }
    metadata.set("tokenizer.ggml.add_bos_token", true);
    for config in configs {
        if let Some(types) = config.count("type_vocab_size")? {
            metadata.set("tokenizer.ggml.token_type_count", types);
        }
    }
    Ok(())
}
