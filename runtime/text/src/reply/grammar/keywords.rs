//! The keywords of one schema, for a notation that is not JSON.

use serde_json::{Map, Value};

use crate::constraint::checked_keyword;

pub(super) const FOR_NUMBERS: [&str; 5] =
    ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
pub(super) const FOR_STRINGS: [&str; 3] = ["minLength", "maxLength", "pattern"];
pub(super) const FOR_ARRAYS: [&str; 3] = ["items", "minItems", "maxItems"];
pub(super) const FOR_OBJECTS: [&str; 3] = ["properties", "required", "additionalProperties"];

/// Those that restrict a value, with a `format` turned into the keywords that it stands for.
pub(super) struct Keywords(Map<String, Value>);

impl Keywords {
    pub(super) fn of(schema: &Value) -> Result<Self, String> {
        let schema = match schema {
            Value::Object(schema) => schema,
            Value::Bool(true) | Value::Null => &Map::new(),
            Value::Bool(false) => return Err("the schema `false` allows no value".into()),
            _ => return Err("a schema must be an object".into()),
        };
        let mut keywords = Map::new();
        for (name, value) in schema {
            let value = checked_keyword(name, value, schema).map_err(|fault| format!("`{name}` {fault}"))?;
            match value.map(|value| value.into_owned()) {
                Some(Value::Object(meaning)) if name == "format" => {
                    if let Some(other) = meaning.keys().find(|&other| schema.contains_key(other)) {
                        return Err(format!("`format` cannot be enforced beside `{other}`"));
                    }
                    keywords.extend(meaning);
                }
                value => keywords.extend(value.map(|value| (name.clone(), value))),
            }
        }
        Ok(Self(keywords))
    }

    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// The value of a keyword that takes a count.
    pub(super) fn count(&self, name: &str) -> Result<Option<u64>, String> {
        let count = |value: &Value| value.as_u64().filter(|&count| count < i32::MAX as u64);
        let fault = || format!("`{name}` must be a count below 2^31 - 1");
        self.get(name).map(|value| count(value).ok_or_else(fault)).transpose()
    }

    /// Those of a `least` and a `most`.
    pub(super) fn range(&self, [least, most]: [&str; 2]) -> Result<(u64, Option<u64>), String> {
        match (self.count(least)?.unwrap_or(0), self.count(most)?) {
            (low, Some(high)) if low > high => Err(format!("`{least}` is above `{most}`")),
            range => Ok(range),
        }
    }

    pub(super) fn among(&self, names: &[&str]) -> Map<String, Value> {
        names.iter().filter_map(|&name| Some((name.into(), self.get(name)?.clone()))).collect()
    }

    /// Refuses all but these.
    pub(super) fn expect_only(&self, groups: &[&[&str]]) -> Result<(), String> {
        match self.0.keys().find(|name| !groups.iter().any(|group| group.contains(&name.as_str()))) {
            Some(name) => Err(format!("`{name}` cannot be enforced there in this model's syntax")),
            None => Ok(()),
        }
    }
}
