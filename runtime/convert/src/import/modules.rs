//! What a sentence-transformers folder does with the hidden states: how it pools them, and whether it normalizes.

use std::path::Path;

use quernel_base::printable::quoted;
use quernel_engine::internal::{Family, NORMALIZES};
use serde_json::Value;

use super::ImportError;
use super::json::{Json, read_optional_text};
use crate::gguf::Metadata;

pub(super) const MODULES: &str = "modules.json";
pub(super) const POOLING: &str = "1_Pooling/config.json";

/// Each value of `pooling_type`, with its older and its newer name in sentence-transformers.
const POOLINGS: [(u32, [&str; 2]); 3] =
    [(1, ["mean_tokens", "mean"]), (2, ["cls_token", "cls"]), (3, ["lasttoken", "lasttoken"])];
/// The `pooling_type` of a model that gives no embeddings unless it is told how.
const NO_POOLING: u32 = 0;

#[derive(Default)]
pub(super) struct Modules {
    pooling: Option<u32>,
    normalizes: Option<bool>,
}

impl Modules {
    pub fn read(folder: &Path, family: &Family) -> Result<Self, ImportError> {
        match Self::read_strictly(folder) {
            // A decoder can still generate.
            Err(_) if !family.is_encoder => Ok(Self { pooling: Some(NO_POOLING), normalizes: None }),
            result => result,
        }
    }

    fn read_strictly(folder: &Path) -> Result<Self, ImportError> {
        let path = folder.join(MODULES);
        let Some(text) = read_optional_text(&path)? else { return Ok(Self::default()) };
        let list: Vec<Value> = serde_json::from_str(&text)
            .map_err(|error| ImportError::invalid(&path, format!("not a JSON list: {error}")))?;
        let mut modules = Self { pooling: None, normalizes: Some(false) };
        for module in &list {
            let (kind, place) = (module["type"].as_str(), module["path"].as_str().unwrap_or_default());
            let kind = kind.ok_or_else(|| ImportError::invalid(&path, "a module has no `type`"))?;
            match kind.rsplit('.').next() {
                Some("Transformer") => {}
                Some("Pooling") if Path::new(POOLING).parent() == Some(place.as_ref()) => {
                    modules.pooling = Some(pooling(&Json::read(folder, POOLING)?)?);
                }
                Some("Normalize") => modules.normalizes = Some(true),
                _ => {
                    let what = format!("the module {} in {}", quoted(kind), quoted(place));
                    return Err(ImportError::unsupported(
                        &path,
                        what,
                        "Transformer, Pooling in 1_Pooling, and Normalize",
                    ));
                }
            }
        }
        Ok(modules)
    }

    pub fn describe(&self, family: &Family, metadata: &mut Metadata) {
        if let Some(pooling) = self.pooling {
            metadata.set(format!("{}.pooling_type", family.name), pooling);
        }
        if let Some(normalizes) = self.normalizes {
            metadata.set(NORMALIZES, normalizes);
        }
    }
}

fn pooling(config: &Json) -> Result<u32, ImportError> {
    let modes: Vec<&str> = match &config.value["pooling_mode"] {
        Value::String(mode) => vec![mode],
        Value::Array(modes) => modes.iter().filter_map(Value::as_str).collect(),
        _ => {
            let switched_on =
                config.value.as_object().into_iter().flatten().filter(|(_, value)| **value == true);
            switched_on.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect()
        }
    };
    if modes.is_empty() {
        return Err(config.invalid("it names no pooling mode"));
    }
    let name = modes.join(" with ");
    let found = POOLINGS.iter().find(|(_, names)| names.contains(&name.as_str())).map(|&(value, _)| value);
    found.ok_or_else(|| {
        config.unsupported(format!("the pooling {}", quoted(&name)), "one of mean, cls and lasttoken")
    })
}
