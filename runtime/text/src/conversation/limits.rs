//! How deep and how large the JSON of a chat may be: its tools, its calls' arguments and its variables.

use serde_json::{Map, Value};

/// Of objects and arrays. With the lists and messages around it, a template can still take such a value.
pub(crate) const MAX_DEPTH: usize = 24;
const MAX_VALUES: usize = 100_000;
const MAX_TEXT_BYTES: usize = 4 << 20;

/// How much JSON was counted so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct JsonSize {
    pub(crate) values: usize,
    /// The bytes of its keys and strings.
    pub(crate) text: usize,
}

impl JsonSize {
    /// The error says what there is too much of.
    pub(crate) fn count(&mut self, object: &Map<String, Value>) -> Result<(), String> {
        self.add_object(object, 1)
    }

    fn add_object(&mut self, object: &Map<String, Value>, depth: usize) -> Result<(), String> {
        object.iter().try_for_each(|(key, value)| {
            self.text += key.len();
            self.add(value, depth)
        })
    }

    /// `depth` is that of the object or array that holds `value`.
    fn add(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        self.values += 1;
        self.text += value.as_str().map_or(0, str::len);
        match value {
            _ if self.values > MAX_VALUES => Err(format!("more than {MAX_VALUES} values")),
            _ if self.text > MAX_TEXT_BYTES => Err(format!("more than {MAX_TEXT_BYTES} bytes of text")),
            Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => {
                Err(format!("more than {MAX_DEPTH} levels of nesting"))
            }
            Value::Array(items) => items.iter().try_for_each(|item| self.add(item, depth + 1)),
            Value::Object(object) => self.add_object(object, depth + 1),
            _ => Ok(()),
        }
    }
}
