//! A checkpoint's `generation_config.json`, as the keys that llama.cpp has for it.

use serde_json::Value;

use super::ImportError;
use super::json::Json;
use crate::gguf::Metadata;

/// The sampling that the model's authors suggest, and the tokens that they rule out.
pub(super) fn describe(generation: &Json, metadata: &mut Metadata) -> Result<(), ImportError> {
    let number = |key: &str| generation.value[key].as_f64();
    // GGUF has no flag for greedy decoding. The other settings stay, for those who name a temperature.
    let temperature = if generation.value["do_sample"] == false { Some(0.0) } else { number("temperature") };
    for (name, value) in [
        ("temp", temperature),
        ("top_p", number("top_p")),
        ("min_p", number("min_p")),
        ("penalty_repeat", number("repetition_penalty")),
    ] {
        if let Some(value) = value {
            metadata.set(format!("general.sampling.{name}"), value as f32);
        }
    }
    if let Some(top_k) = as_i32(&generation.value["top_k"]) {
        metadata.set("general.sampling.top_k", top_k);
    }
    let ids = |value: &Value| value.as_array()?.iter().map(as_i32).collect::<Option<Vec<_>>>();
    let suppressed = generation.typed("suppress_tokens", "a list of token ids", ids)?;
    if let Some(ids) = suppressed.filter(|ids| !ids.is_empty()) {
        metadata.set("tokenizer.ggml.suppress_tokens", ids);
    }
    Ok(())
}

fn as_i32(value: &Value) -> Option<i32> {
    value.as_i64()?.try_into().ok()
}
