//! A checkpoint's JSON files, with errors that name the file and the key.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use quernel_base::error::FileError;
use quernel_text::read_text;
use serde_json::Value;

use super::ImportError;
use super::placeholder::refuse_placeholder;

/// The largest tokenizers are about 35 MB.
const MAX_BYTES: u64 = 256 << 20;

/// A JSON object and the file that it is from. A null counts as absent.
pub(super) struct Json {
    pub path: PathBuf,
    pub value: Value,
}

impl Json {
    pub fn read(folder: &Path, name: &'static str) -> Result<Self, ImportError> {
        let json = Self::read_optional(folder, name)?;
        match json.value {
            Value::Null => Err(ImportError::MissingFile { path: json.path }),
            _ => Ok(json),
        }
    }

    /// An absent file has no keys.
    pub fn read_optional(folder: &Path, name: &str) -> Result<Self, ImportError> {
        let mut json = Self { path: folder.join(name), value: Value::Null };
        if let Some(text) = read_optional_text(&json.path)? {
            refuse_placeholder(&json.path, text.as_bytes())?;
            json.value = serde_json::from_str(&text).map_err(|e| json.invalid(format!("not JSON: {e}")))?;
            if !json.value.is_object() {
                return Err(json.invalid("not a JSON object"));
            }
        }
        Ok(json)
    }

    /// The object under `key`.
    pub fn child(&self, key: &str) -> Self {
        Self { path: self.path.clone(), value: self.value[key].clone() }
    }

    pub fn has(&self, key: &str) -> bool {
        !self.value[key].is_null()
    }

    pub fn count(&self, key: &str) -> Result<Option<u32>, ImportError> {
        self.typed(key, "a whole number", as_u32)
    }

    /// A count that is not zero; `default` if absent.
    pub fn size(&self, key: &str, default: Option<u32>) -> Result<u32, ImportError> {
        let size = self.count(key)?.or(default).filter(|&size| size > 0);
        size.ok_or_else(|| self.invalid(format!("`{key}` is missing or zero")))
    }

    /// A finite number above zero; `default` if absent.
    pub fn positive(&self, key: &str, default: Option<f32>) -> Result<f32, ImportError> {
        let number = self.typed(key, "a number above zero", as_positive)?.or(default);
        number.ok_or_else(|| self.invalid(format!("`{key}` is missing")))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, ImportError> {
        self.typed(key, "true or false", Value::as_bool)
    }

    pub fn text(&self, key: &str) -> Result<Option<&str>, ImportError> {
        self.typed(key, "a string", Value::as_str)
    }

    /// A list of whole numbers, or a single one.
    pub fn counts(&self, key: &str) -> Result<Option<Vec<u32>>, ImportError> {
        self.typed(key, "whole numbers", |value| match value {
            Value::Array(items) => items.iter().map(as_u32).collect(),
            single => Some(vec![as_u32(single)?]),
        })
    }

    pub fn typed<'a, T>(
        &'a self,
        key: &str,
        kind: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, ImportError> {
        match &self.value[key] {
            Value::Null => Ok(None),
            value => {
                convert(value).map(Some).ok_or_else(|| self.invalid(format!("`{key}` should be {kind}")))
            }
        }
    }

    pub fn invalid(&self, reason: impl Display) -> ImportError {
        ImportError::invalid(&self.path, reason)
    }

    pub fn unsupported(&self, what: impl Display, supported: impl Display) -> ImportError {
        ImportError::unsupported(&self.path, what, supported)
    }
}

pub(super) fn as_u32(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

pub(super) fn as_positive(value: &Value) -> Option<f32> {
    Some(value.as_f64()? as f32).filter(|number| number.is_finite() && *number > 0.0)
}

pub(super) fn read_optional_text(path: &Path) -> Result<Option<String>, ImportError> {
    match path.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(FileError::read(path, error).into()),
        Ok(file) if !file.is_file() => Err(ImportError::invalid(path, "not a regular file")),
        Ok(file) if file.len() > MAX_BYTES => Err(ImportError::invalid(path, "over the limit of 256 MiB")),
        Ok(_) => Ok(Some(read_text(path)?)),
    }
}
