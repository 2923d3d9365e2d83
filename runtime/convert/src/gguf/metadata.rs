//! Metadata to be written.

use std::fmt;

use quernel_core::gguf::{Value, ValueType};
use quernel_engine::ModelFile;
use quernel_engine::internal::SHARD_KEYS;

/// A value that owns its bytes. Make one with `From`: a number, a `bool`, a string, a `Vec`, slice or
/// array of those, or a [`Value`] from a file.
#[derive(Clone, PartialEq, Eq)]
pub struct OwnedValue {
    ty: ValueType,
    encoded: Vec<u8>,
}

impl OwnedValue {
    /// The value, borrowed.
    pub fn as_value(&self) -> Value<'_> {
        Value::decode(self.ty, &self.encoded).expect("every constructor encodes one whole value")
    }

    fn array<'a>(ty: ValueType, items: impl ExactSizeIterator<Item = Value<'a>>) -> Self {
        let mut encoded = ty.id().to_le_bytes().to_vec();
        encoded.extend((items.len() as u64).to_le_bytes());
        items.for_each(|item| item.encode(|piece| encoded.extend_from_slice(piece)));
        Self { ty: ValueType::Array, encoded }
    }
}

impl From<Value<'_>> for OwnedValue {
    fn from(value: Value<'_>) -> Self {
        let mut encoded = Vec::new();
        value.encode(|piece| encoded.extend_from_slice(piece));
        Self { ty: value.ty(), encoded }
    }
}

macro_rules! conversions {
    ($($ty:ty => $variant:ident($convert:expr),)*) => {$(
        impl From<$ty> for OwnedValue {
            fn from(item: $ty) -> Self {
                Value::$variant($convert(&item)).into()
            }
        }

        impl From<&[$ty]> for OwnedValue {
            fn from(items: &[$ty]) -> Self {
                Self::array(ValueType::$variant, items.iter().map(|item| Value::$variant($convert(item))))
            }
        }

        impl From<Vec<$ty>> for OwnedValue {
            fn from(items: Vec<$ty>) -> Self {
                items.as_slice().into()
            }
        }

        impl<const N: usize> From<[$ty; N]> for OwnedValue {
            fn from(items: [$ty; N]) -> Self {
                items.as_slice().into()
            }
        }
    )*};
}

conversions! {
    u8 => U8(u8::clone),
    i8 => I8(i8::clone),
    u16 => U16(u16::clone),
    i16 => I16(i16::clone),
    u32 => U32(u32::clone),
    i32 => I32(i32::clone),
    u64 => U64(u64::clone),
    i64 => I64(i64::clone),
    f32 => F32(f32::clone),
    f64 => F64(f64::clone),
    bool => Bool(bool::clone),
    &str => String(str::as_bytes),
    String => String(str::as_bytes),
}

impl fmt::Debug for OwnedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_value().fmt(f)
    }
}

/// Keys and values for a [`GgufWriter`](super::GgufWriter), in the order in which they were first set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    entries: Vec<(String, OwnedValue)>,
}

impl Metadata {
    /// No keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key, or replaces its value in place.
    pub fn set(&mut self, key: impl AsRef<str>, value: impl Into<OwnedValue>) -> &mut Self {
        match self.position(key.as_ref()) {
            Some(index) => self.entries[index].1 = value.into(),
            None => self.entries.push((key.as_ref().into(), value.into())),
        }
        self
    }

    /// Removes a key, and returns its value if it was there.
    pub fn remove(&mut self, key: &str) -> Option<OwnedValue> {
        Some(self.entries.remove(self.position(key)?).1)
    }

    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<Value<'_>> {
        Some(self.entries[self.position(key)?].1.as_value())
    }

    /// The keys and their values, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Value<'_>)> {
        self.entries.iter().map(|(key, value)| (key.as_str(), value.as_value()))
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.entries.iter().position(|(name, _)| name == key)
    }
}

/// An exact copy, except that a split model loses the keys that would mark the new file as a shard.
impl From<&ModelFile> for Metadata {
    fn from(file: &ModelFile) -> Self {
        let is_split = file.paths().len() > 1;
        let kept = file.metadata().filter(|(key, _)| !(is_split && SHARD_KEYS.contains(key)));
        Self { entries: kept.map(|(key, value)| (key.into(), value.into())).collect() }
    }
}
