//! Typed access to metadata, with errors that name the key.

use core::ops::Deref;

use quernel_core::gguf::{Array, Value};

use crate::error::FileError;
use crate::prelude::*;
use crate::printable::quoted;

/// The metadata of a model file.
pub trait Keys {
    /// The value of a key.
    fn value(&self, key: &str) -> Option<Value<'_>>;
}

impl<T: Deref<Target: Keys>> Keys for T {
    fn value(&self, key: &str) -> Option<Value<'_>> {
        (**self).value(key)
    }
}

/// A type that a key can be read as.
pub trait FromValue<'a>: Sized {
    /// What to call the type in an error.
    const EXPECTED: &'static str;

    /// The value, if it is of this type or converts to it without loss.
    fn from_value(value: Value<'a>) -> Option<Self>;
}

macro_rules! from_value {
    ($($ty:ty, $expected:literal, |$value:ident| $convert:expr;)*) => {$(
        impl<'a> FromValue<'a> for $ty {
            const EXPECTED: &'static str = $expected;

            fn from_value($value: Value<'a>) -> Option<Self> {
                $convert
            }
        }
    )*};
}

from_value! {
    usize, "a count that fits in memory", |value| value.as_u64()?.try_into().ok();
    u32, "an integer from 0 to 4294967295", |value| value.as_u64()?.try_into().ok();
    f32, "a number", |value| value.as_f32();
    bool, "true or false", |value| value.as_bool();
    &'a str, "a string in UTF-8", |value| value.as_str();
    Array<'a>, "an array", |value| value.as_array();
}

/// Reads [`Keys`] as the types that they should have.
pub trait TypedKeys: Keys {
    /// The value of a key that must be there.
    fn required<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<T, FileError> {
        self.optional(key)?.ok_or_else(|| FileError::MissingKey { key: key.into() })
    }

    /// The value of a key that may be absent, but not of another type.
    fn optional<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<Option<T>, FileError> {
        self.value(key).map(|value| convert(key, value)).transpose()
    }

    /// One value for each layer, from an array of that length or from one value for all. The caller must
    /// have bounded `layers`.
    fn per_layer<'a, T: FromValue<'a> + Clone>(
        &'a self,
        key: &str,
        layers: usize,
    ) -> Result<Option<Vec<T>>, FileError> {
        let spread = |value| match value {
            Value::Array(array) if array.len() == layers => {
                array.iter().map(|item| convert(key, item)).collect()
            }
            Value::Array(_) => {
                Err(wrong_value(key, &format!("one value, or one for each of {layers} layers"), value))
            }
            _ => Ok(vec![convert(key, value)?; layers]),
        };
        self.value(key).map(spread).transpose()
    }
}

impl<K: Keys + ?Sized> TypedKeys for K {}

fn convert<'a, T: FromValue<'a>>(key: &str, value: Value<'a>) -> Result<T, FileError> {
    T::from_value(value).ok_or_else(|| wrong_value(key, T::EXPECTED, value))
}

fn wrong_value(key: &str, expected: &str, value: Value<'_>) -> FileError {
    let found = match value {
        Value::String(_) => match value.as_str() {
            Some(text) => format!("the string {}", quoted(text)),
            None => "a string that is not UTF-8".into(),
        },
        Value::Array(array) => format!("an array of {} items", array.len()),
        Value::Bool(flag) => flag.to_string(),
        Value::F32(number) => format!("{number:?}"),
        Value::F64(number) => format!("{number:?}"),
        Value::U64(number) => number.to_string(),
        _ => value.as_i64().map_or_else(|| format!("{value:?}"), |number| number.to_string()),
    };
    FileError::WrongValue { key: key.into(), expected: expected.into(), found }
}
