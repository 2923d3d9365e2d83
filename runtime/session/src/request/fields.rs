//! Taking a JSON object apart, so that what is left over is known.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use super::error::{RequestError, Result};
use super::limits;
use super::parse::parse;

/// A value, and where in the request it is.
pub struct Field {
    /// As in `messages[0].role`.
    pub path: String,
    /// What the request has there.
    pub value: Value,
}

impl Field {
    /// `complaint` completes a sentence that starts with the path.
    pub fn invalid(&self, complaint: impl Display) -> RequestError {
        RequestError::invalid(&self.path, complaint)
    }

    /// The error for a value that is not of this kind.
    pub fn expected(&self, kind: impl Display) -> RequestError {
        let found = match &self.value {
            Value::String(_) => "a string".into(),
            Value::Array(_) => "a list".into(),
            Value::Object(_) => "an object".into(),
            scalar => scalar.to_string(),
        };
        self.invalid(format!("must be {kind}, but is {found}"))
    }

    /// Itself as a string.
    pub fn string(self) -> Result<String> {
        match self.value {
            Value::String(text) => Ok(text),
            _ => Err(self.expected("a string")),
        }
    }

    /// What goes with the name that it is.
    pub fn one_of<T: Clone>(&self, names: &[(&str, T)]) -> Result<T> {
        names.iter().find(|(name, _)| self.value == *name).map(|(_, meaning)| meaning.clone()).ok_or_else(
            || {
                let names: Vec<_> = names.iter().map(|(name, _)| format!("{name:?}")).collect();
                self.invalid(format!("must be {}; {} is not supported", names.join(" or "), self.value))
            },
        )
    }

    /// Itself as true or false.
    pub fn boolean(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false"))
    }

    /// Itself as a number in `range`.
    pub fn number(&self, range: RangeInclusive<f32>) -> Result<f32> {
        self.value.as_f64().map(|number| number as f32).filter(|number| range.contains(number)).ok_or_else(
            || {
                self.expected(match range.into_inner() {
                    (f32::MIN_POSITIVE, _) => "a number above 0".into(),
                    (least, f32::MAX) => format!("a number of {least} or more"),
                    (least, most) => format!("a number from {least} to {most}"),
                })
            },
        )
    }

    /// Itself as a whole number in `range`.
    pub fn count(&self, range: RangeInclusive<usize>) -> Result<usize> {
        // Some clients write every number with a point.
        let whole = self.value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
        whole.map(|number| number as usize).filter(|count| range.contains(count)).ok_or_else(|| {
            self.expected(match range.into_inner() {
                (least, usize::MAX) => format!("a whole number of {least} or more"),
                (least, most) => format!("a whole number from {least} to {most}"),
            })
        })
    }

    /// Its items, of which there may be `most`.
    pub fn list(self, most: usize) -> Result<impl Iterator<Item = Self>> {
        match self.value {
            Value::Array(ref items) if items.len() > most => {
                Err(self.invalid(format!("has {} items, but the limit is {most}", items.len())))
            }
            Value::Array(items) => {
                let item = move |(index, value)| Self { path: format!("{}[{index}]", self.path), value };
                Ok(items.into_iter().enumerate().map(item))
            }
            _ => Err(self.expected("a list")),
        }
    }

    /// Itself as an object that may hold anything.
    pub fn members(self) -> Result<Map<String, Value>> {
        match self.value {
            Value::Object(members) => Ok(members),
            _ => Err(self.expected("an object")),
        }
    }

    /// Itself as an object to take apart.
    pub fn object(self) -> Result<Fields> {
        Ok(Fields::new(format!("{}.", self.path), self.members()?))
    }

    /// The text of a schema, which may be given as a value or as its text.
    pub fn schema(self) -> Result<String> {
        let field = self.schema_sized()?;
        let value = match field.value.as_str() {
            Some(text) => &parse(text.as_bytes()).map_err(|complaint| field.invalid(complaint))?,
            None => &field.value,
        };
        Ok(value.to_string())
    }

    /// Itself, if it is small enough to be compiled.
    pub fn schema_sized(self) -> Result<Self> {
        match self.value.as_str().map_or_else(|| self.value.to_string().len(), str::len) {
            ..=limits::SCHEMA_BYTES => Ok(self),
            len => Err(self.invalid(format!("has {len} bytes, but the limit is {}", limits::SCHEMA_BYTES))),
        }
    }
}

/// The members of an object that have yet to be taken. One that is null counts as absent.
pub struct Fields {
    prefix: String,
    members: Map<String, Value>,
}

impl Fields {
    /// `prefix` starts the path of each member.
    pub fn new(prefix: String, mut members: Map<String, Value>) -> Self {
        members.retain(|_, value| !value.is_null());
        Self { prefix, members }
    }

    /// A member that may be absent.
    pub fn take(&mut self, name: &str) -> Option<Field> {
        self.members.swap_remove(name).map(|value| Field { path: self.path(name), value })
    }

    /// A member that may not be absent.
    pub fn require(&mut self, name: &str) -> Result<Field> {
        self.take(name).ok_or_else(|| {
            let path = self.path(name);
            RequestError::of(&path, "missing_required_parameter", format!("`{path}` is required"))
        })
    }

    /// A string that may be absent.
    pub fn string(&mut self, name: &str) -> Result<Option<String>> {
        self.take(name).map(Field::string).transpose()
    }

    /// True or false, or `default` if it is absent.
    pub fn flag(&mut self, name: &str, default: bool) -> Result<bool> {
        self.take(name).map_or(Ok(default), |field| field.boolean())
    }

    /// A whole number in `range` that may be absent.
    pub fn count(&mut self, name: &str, range: RangeInclusive<usize>) -> Result<Option<usize>> {
        self.take(name).map(|field| field.count(range)).transpose()
    }

    /// For members that cannot change a reply.
    pub fn ignore(&mut self, names: &[&str]) {
        for name in names {
            self.members.swap_remove(*name);
        }
    }

    /// For a member of which only the value that asks for nothing can be honoured.
    pub fn neutral(&mut self, name: &str, neutral: &Value) -> Result<()> {
        let is_neutral =
            |value: &Value| value == neutral || value.is_number() && value.as_f64() == neutral.as_f64();
        self.take(name).filter(|field| !is_neutral(&field.value)).map_or(Ok(()), |Field { path, .. }| {
            let message = format!("`{path}` is not supported, other than as {neutral}");
            Err(RequestError::of(&path, "unsupported_parameter", message))
        })
    }

    /// Refuses what was not taken.
    pub fn finish(self) -> Result<()> {
        self.members.keys().next().map_or(Ok(()), |name| {
            let path = self.path(name);
            Err(RequestError::of(
                &path,
                "unknown_parameter",
                format!("`{path}` is not supported here; leave it out"),
            ))
        })
    }

    fn path(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}
