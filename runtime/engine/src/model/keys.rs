//! Reads an architecture's keys, and checks their ranges.

use core::fmt::Display;

use quernel_base::error::FileError;
use quernel_base::keys::{FromValue, TypedKeys};
use quernel_base::prelude::*;

use super::key_table;
use crate::file::ModelFile;

/// The keys that start with the architecture's name.
pub(super) struct Keys<'a> {
    pub file: &'a ModelFile,
    pub prefix: &'static str,
}

impl<'a> Keys<'a> {
    pub fn full(&self, key: &str) -> String {
        debug_assert!(key_table::is_obeyed(key), "the table of keys should list {key} as obeyed");
        format!("{}.{key}", self.prefix)
    }

    pub fn get<T: FromValue<'a>>(&self, key: &str, default: Option<T>) -> Result<T, FileError> {
        let key = self.full(key);
        self.file.optional(&key)?.or(default).ok_or(FileError::MissingKey { key })
    }

    pub fn wrong(&self, key: &str, expected: impl Display, found: impl Display) -> FileError {
        FileError::WrongValue {
            key: self.full(key),
            expected: expected.to_string(),
            found: found.to_string(),
        }
    }

    pub fn within(&self, key: &str, value: usize, least: usize, most: usize) -> Result<usize, FileError> {
        if (least..=most).contains(&value) {
            Ok(value)
        } else {
            Err(self.wrong(key, format!("from {least} to {most}"), value))
        }
    }

    /// A number from 1 to `most`.
    pub fn count(&self, key: &str, default: Option<usize>, most: usize) -> Result<usize, FileError> {
        self.within(key, self.get(key, default)?, 1, most)
    }

    /// A number up to `most`, which is 0 when absent.
    pub fn count_or_zero(&self, key: &str, most: usize) -> Result<usize, FileError> {
        self.within(key, self.get(key, Some(0))?, 0, most)
    }

    /// A finite number that is not negative.
    pub fn size(&self, key: &str, default: Option<f32>) -> Result<f32, FileError> {
        let value = self.get(key, default)?;
        if value.is_finite() && value >= 0.0 {
            Ok(value)
        } else {
            Err(self.wrong(key, "finite and not negative", value))
        }
    }

    /// A finite number above zero, for which both 0 and an absent key mean `default`.
    pub fn size_or(&self, key: &str, default: f32) -> Result<f32, FileError> {
        self.size(key, Some(0.0)).map(|value| if value > 0.0 { value } else { default })
    }

    pub fn positive(&self, key: &str, default: Option<f32>) -> Result<f32, FileError> {
        let value = self.size(key, default)?;
        if value > 0.0 { Ok(value) } else { Err(self.wrong(key, "above 0", value)) }
    }

    pub fn per_layer<T: FromValue<'a> + Clone>(
        &self,
        key: &str,
        layers: usize,
    ) -> Result<Option<Vec<T>>, FileError> {
        self.file.per_layer(&self.full(key), layers)
    }
}
