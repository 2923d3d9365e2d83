//! Changes to a file's keys that leave it a valid container.

use arbitrary::Arbitrary;
use quernel::{Metadata, OwnedValue};

use crate::pick;

/// Replaces the value of a key, or removes the key.
#[derive(Arbitrary, Debug)]
pub struct KeyEdit {
    key: u8,
    value: Option<Value>,
}

#[derive(Arbitrary, Debug)]
enum Value {
    Small(u8),
    /// Where limits and overflows are.
    NearPowerOfTwo(u8, i8),
    Signed(i64),
    Float(f32),
    Flag(bool),
    Text(String),
    Counts(Vec<u8>),
    Flags(Vec<bool>),
    Texts(Vec<String>),
}

impl KeyEdit {
    /// Changes one of the keys that are there, or adds one of the `absent`.
    pub fn apply(&self, metadata: &mut Metadata, absent: &[String]) {
        let keys: Vec<&str> =
            metadata.iter().map(|(key, _)| key).chain(absent.iter().map(|key| &**key)).collect();
        let key = pick(&keys, self.key).to_string();
        match &self.value {
            Some(value) => _ = metadata.set(key, value),
            None => _ = metadata.remove(&key),
        }
    }
}

impl From<&Value> for OwnedValue {
    fn from(value: &Value) -> Self {
        match value {
            Value::Small(number) => (*number).into(),
            Value::NearPowerOfTwo(power, step) => {
                (1u64 << (power % 64)).wrapping_add_signed((step % 3).into()).into()
            }
            Value::Signed(number) => (*number).into(),
            Value::Float(number) => (*number).into(),
            Value::Flag(flag) => (*flag).into(),
            Value::Text(text) => text.as_str().into(),
            Value::Counts(counts) => counts.as_slice().into(),
            Value::Flags(flags) => flags.as_slice().into(),
            Value::Texts(texts) => texts.as_slice().into(),
        }
    }
}
