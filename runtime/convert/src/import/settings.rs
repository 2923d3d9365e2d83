//! Which family a `config.json` is of, and whether its settings are ones that GGUF can state.

use quernel_core::ops::Gate;
use quernel_engine::internal::{FAMILIES, Family};
use serde_json::{Map, Value};

use super::ImportError;
use super::json::Json;

/// The part of `config.json` that describes the text model, with its family's defaults filled in.
pub(super) struct Settings {
    pub family: &'static Family,
    /// Without `_text`.
    pub model_type: String,
    pub json: Json,
    defaults: Map<String, Value>,
}

impl Settings {
    pub fn of(whole: &Json) -> Result<Self, ImportError> {
        let model_type = whole.text("model_type")?.ok_or_else(|| whole.invalid("`model_type` is missing"))?;
        let mut json = match whole.has("text_config") {
            true => whole.child("text_config"),
            false => Json { path: whole.path.clone(), value: whole.value.clone() },
        };
        refuse_quantized(whole)?;
        let outer = family_of(model_type).ok_or_else(|| {
            let others = FAMILIES.iter().flat_map(|family| family.checkpoint.other_types);
            let known = others.fold(Family::names(), |list, other| format!("{list}, {other}"));
            whole.unsupported(format!("the architecture `{model_type}`"), known)
        })?;
        // One wrapper may hold text models of several families.
        let inner = json.text("model_type")?.and_then(family_of);
        let (family, model_type) = inner.filter(|inner| inner.0.name != outer.0.name).unwrap_or(outer);

        let defaults = object(family.checkpoint.defaults);
        let keys =
            json.value.as_object_mut().ok_or_else(|| whole.invalid("`text_config` should be an object"))?;
        for &(usual, other) in family.checkpoint.other_keys {
            if let Some(value) = keys.get(other).filter(|value| !value.is_null()).cloned() {
                keys.entry(usual).or_insert(value);
            }
        }
        for (key, value) in &defaults {
            keys.entry(key).or_insert_with(|| value.clone());
        }
        // The head belongs to the wrapper.
        if let Some(is_tied) = whole.flag("tie_word_embeddings")? {
            keys.insert("tie_word_embeddings".into(), is_tied.into());
        }
        refuse_variants(family, &json)?;
        refuse_other_values(family, &json)?;
        Ok(Self { family, model_type, json, defaults })
    }

    /// Whether the family has this setting. transformers ignores one that belongs to other families.
    pub fn knows(&self, key: &str) -> bool {
        self.defaults.contains_key(key)
    }

    /// A setting that only some families have, if this one has it and it is not null.
    pub fn own_number(&self, key: &str) -> Result<Option<f32>, ImportError> {
        (self.knows(key) && self.json.has(key)).then(|| self.json.positive(key, None)).transpose()
    }
}

fn object(text: &str) -> Map<String, Value> {
    serde_json::from_str(text).expect("a family's settings are a JSON object")
}

/// The family of a `model_type`, and its name there.
fn family_of(model_type: &str) -> Option<(&'static Family, String)> {
    let name = model_type.strip_suffix("_text").unwrap_or(model_type);
    let is_named = |family: &&Family| family.name == name || family.checkpoint.other_types.contains(&name);
    FAMILIES.iter().find(is_named).map(|family| (family, name.into()))
}

fn refuse_quantized(config: &Json) -> Result<(), ImportError> {
    let mut found = ["quantization_config", "quantization"].iter().map(|key| &config.value[key]);
    let Some(quantization) = found.find(|quantization| !quantization.is_null()) else { return Ok(()) };
    let method = quantization["quant_method"].as_str().unwrap_or("MLX or other");
    let what = format!("a checkpoint that is already quantized ({method})");
    Err(config.unsupported(what, "the original checkpoint, or a GGUF file of it"))
}

fn refuse_other_values(family: &Family, json: &Json) -> Result<(), ImportError> {
    for (key, only) in object(family.checkpoint.fixed) {
        let value = &json.value[&key];
        let is_same = *value == only || value.as_f64().is_some_and(|number| only.as_f64() == Some(number));
        if !value.is_null() && !is_same {
            return Err(json.unsupported(format!("`{key}` as {value}"), only));
        }
    }
    Ok(())
}

/// Options that change the arithmetic in a way that the GGUF architecture cannot state.
fn refuse_variants(family: &Family, json: &Json) -> Result<(), ImportError> {
    let expected = match family.gate {
        _ if !family.has_gated_network => "gelu",
        Gate::Gelu => "gelu_pytorch_tanh",
        _ => "silu",
    };
    for key in ["hidden_act", "hidden_activation"] {
        if let Some(activation) = json.text(key)?.filter(|&name| name != expected) {
            return Err(json.unsupported(format!("the activation `{activation}`"), expected));
        }
    }
    let both_ways = &json.value["use_bidirectional_attention"];
    let classes = json.value["architectures"].as_array().into_iter().flatten();
    let is_bidirectional = *both_ways == "all"
        || *both_ways == true
        || json.value["is_causal"] == false
        || classes.filter_map(|class| class.as_str()).any(|class| class.contains("Bidirectional"));
    if is_bidirectional && !family.is_encoder {
        return Err(json.unsupported("bidirectional attention", "causal models"));
    }
    // The tensors' shapes show whether these were obeyed.
    let may_differ = |key: &&String| {
        family.windows_have_own_heads && ["head_dim", "num_key_value_heads"].contains(&key.as_str())
            || *key == "intermediate_size"
    };
    let layers = json.value["per_layer_config"].as_object().into_iter().flat_map(|layers| layers.values());
    if let Some(key) =
        layers.filter_map(|it| it.as_object()).flat_map(|it| it.keys()).find(|key| !may_differ(key))
    {
        return Err(json.unsupported(format!("`{key}` in `per_layer_config`"), "one value for all layers"));
    }
    Ok(())
}
