//! The report for programs.

use quernel_core::gguf;
use serde_json::{Value, json};

use super::verify::Damage;
use super::{Group, Report};
use crate::values;

pub(super) fn render(report: &Report<'_>) -> String {
    let (file, model) = (&report.file, report.model());
    let experts = model.and_then(|model| model.experts());
    let types = report.groups().into_iter().map(|Group { ty, kernel, tensors, bytes }| {
        json!({ "type": ty, "kernel": kernel, "tensors": tensors, "bytes": bytes })
    });
    let tensors = file.tensors().iter().map(|tensor| {
        json!({
            "name": tensor.name(),
            "type": values::type_name(tensor),
            "kernel": report.kernel(tensor),
            "dims": values::dims(tensor),
            "bytes": tensor.data().len(),
        })
    });
    let unknown = file
        .unknown_tensors()
        .map(|(name, id)| json!({ "name": name, "type": format!("unknown type {id}"), "kernel": null }));
    let mut object = json!({
        "files": file.paths().iter().map(|path| path.to_string_lossy()).collect::<Value>(),
        "name": report.key("general.name"),
        "architecture": report.key("general.architecture"),
        "runs": model.is_some(),
        "problem": report.model.as_ref().err().map(ToString::to_string),
        "unknown_keys": model.map(|model| model.unknown_keys()),
        "parameters": report.parameters(),
        "layers": model.map(|model| model.layers()),
        "width": model.map(|model| model.width()),
        "experts": experts.map(|[_, all]| all),
        "chosen_experts": experts.map(|[chosen, _]| chosen),
        "vocab_size": model.map(|model| model.vocab_size()),
        "trained_context": model.map(|model| model.trained_context()),
        "context": model.map(|model| report.context_size(model)),
        "weight_bytes": report.tensor_bytes(),
        "cache_type": report.args.engine.cache_type.name(),
        "cache_bytes": report.cache_bytes,
        "isa": report.level.name(),
        "residency": report.residency(),
        "prepack": report.prepack,
        "threads": report.threads.threads(),
        "threads_reason": report.threads.reason(),
        "types": types.collect::<Value>(),
        "tensors": tensors.chain(unknown).collect::<Value>(),
    });
    if report.args.metadata {
        object["metadata"] = file.metadata().map(|(key, value)| (key, convert(value))).collect();
    }
    if let Some(verdict) = &report.verdict {
        let damage = verdict.damage.iter().map(|Damage { tensor, blocks, row, block }| {
            json!({ "name": tensor, "blocks": blocks, "row": row, "block": block })
        });
        object["damaged"] = damage.collect();
        object["zeros_from"] = json!(verdict.zeros_from);
        object["unchecked"] = json!(verdict.unchecked);
    }
    ascii(&object.to_string())
}

pub(super) fn convert(value: gguf::Value<'_>) -> Value {
    match value {
        gguf::Value::Bool(flag) => flag.into(),
        gguf::Value::String(bytes) => String::from_utf8_lossy(bytes).into(),
        gguf::Value::Array(array) => array.iter().map(convert).collect(),
        // By way of its shortest spelling, so that 1e-5 does not become 9.999999747378752e-6.
        gguf::Value::F32(number) => number.to_string().parse::<f64>().ok().into(),
        gguf::Value::F64(number) => number.into(),
        gguf::Value::U64(number) => number.into(),
        _ => value.as_i64().into(),
    }
}

/// JSON may leave some control characters unescaped, and a terminal would obey them.
fn ascii(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => escaped.push(byte.into()),
            _ => escaped += &format!("\\u{unit:04x}"),
        }
    }
    escaped
}
