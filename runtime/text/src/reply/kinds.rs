//! The kinds of value that a schema allows, for a syntax in which `1` may be a number or a text.

use std::collections::HashSet;

use serde_json::Value;

/// JSON Schema's types.
pub(super) const KINDS: [&str; 7] = ["string", "integer", "number", "boolean", "null", "array", "object"];

/// The narrowest of [`KINDS`] that `value` is of.
pub(super) fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::String(_) => "string",
        Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The types that `schema` names, if it has that keyword.
pub(super) fn named_kinds(schema: &Value) -> Option<Vec<&str>> {
    let named = schema.get("type")?;
    let names = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice);
    Some(names.iter().filter_map(Value::as_str).collect())
}

pub(super) fn is_among(kind: &str, kinds: &[&str]) -> bool {
    kinds.contains(&kind) || kind == "integer" && kinds.contains(&"number")
}

/// The values that `schema` lists, if it does.
pub(super) fn listed_values(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))
}

/// What a `$ref` within `root` points to.
pub(super) fn resolve<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(reference.as_str()?.strip_prefix('#')?)
}

/// Those of [`KINDS`] that `schema`, a part of `root`, may allow.
pub(super) fn allowed_kinds<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'static str> {
    let (mut allowed, mut seen, mut open) = (HashSet::new(), HashSet::new(), vec![schema]);
    while let Some(schema) = open.pop() {
        let branches = ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| schema[keyword].as_array());
        if !seen.insert(std::ptr::from_ref(schema)) {
            continue;
        } else if let Some(named) = named_kinds(schema) {
            allowed.extend(named);
        } else if let Some(values) = listed_values(schema) {
            allowed.extend(values.iter().map(|value| -> &str { kind_of(value) }));
        } else if let Some(target) = resolve(root, &schema["$ref"]) {
            open.push(target);
        } else if let Some(branches) = branches {
            open.extend(branches);
        } else {
            return KINDS.into();
        }
    }
    KINDS.into_iter().filter(|kind| allowed.contains(*kind)).collect()
}
