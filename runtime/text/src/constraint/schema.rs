//! Rewriting a JSON schema as one that llguidance enforces in full, or refusing it.
//!
//! Left alone, llguidance skips the keywords that a schema's draft lacks, lets some depend on their order, reads
//! pointers without their escapes, and copies definitions with no bound.

use std::collections::HashMap;

use quernel_base::printable::quoted;
use serde_json::{Map, Value, json};

use super::keywords::{self, Keyword};

/// The keyword for llguidance's options.
pub(super) const OPTIONS: &str = "x-guidance";

/// Between two tokens of JSON: a space, or a new line with its indent. So a model cannot loop on blanks.
const BLANKS: &str = r"\x20|\n[\x20\t]{0,40}";

/// Without `\u`, a key has one spelling, and cannot come again in another with a value that is not checked.
const ESCAPES: &str = r#"nrbtf\""#;

/// The most schemas inside each other, through references too.
const MOST_DEPTH: usize = 64;

/// The most schemas and constants, once references are written out and alternatives multiplied out.
const MOST_SIZE: usize = 100_000;

const TYPES: [&str; 6] = ["null", "boolean", "number", "string", "array", "object"];

/// A schema with only keywords that will be enforced, and with our options.
pub(super) fn enforceable(root: &Value) -> Result<Value, String> {
    if let Some(keywords) = root.as_object()
        && let Some(first) = keywords.keys().next()
        && keywords.keys().all(|name| Keyword::named(name) == Keyword::Unknown)
    {
        return Err(format!(
            "this is not a JSON schema: it has {} but no keyword, such as `type`",
            quoted(first)
        ));
    }
    let mut rewriter = Rewriter { root, definitions: Vec::new(), indices: HashMap::new() };
    let (schema, _) =
        rewriter.rewrite(root, &Place { pointer: "#".into(), depth: 0, has_own_base: false })?;
    let definitions = rewriter.definitions.into_iter().enumerate();
    let definitions: Map<_, _> =
        definitions.map(|(index, (schema, _))| (index.to_string(), schema)).collect();
    let options = json!({"whitespace_pattern": BLANKS, "json_allowed_escapes": ESCAPES});
    Ok(json!({"allOf": [schema], "$defs": definitions, OPTIONS: options}))
}

/// An estimate of what llguidance builds from a schema.
#[derive(Clone, Copy)]
struct Cost {
    size: usize,
    /// How many copies it makes of a schema that must hold too.
    alternatives: usize,
}

impl Cost {
    const LEAST: Self = Self { size: 1, alternatives: 1 };

    fn holding(self, part: Self) -> Self {
        Self {
            size: self.size.saturating_add(part.size),
            alternatives: self.alternatives.max(part.alternatives),
        }
    }

    fn or(self, other: Self) -> Self {
        Self { alternatives: self.alternatives.saturating_add(other.alternatives), ..self.holding(other) }
    }

    fn and(self, other: Self) -> Self {
        let copies = |of: Self, by: Self| of.size.saturating_mul(by.alternatives);
        Self {
            size: copies(self, other).saturating_add(copies(other, self)),
            alternatives: self.alternatives.saturating_mul(other.alternatives),
        }
    }

    fn of_constant(value: &Value) -> Self {
        let parts = |parts: &mut dyn Iterator<Item = &Value>| {
            parts.map(Self::of_constant).fold(Self::LEAST, Self::holding)
        };
        match value {
            Value::String(text) => Self { size: 1 + text.len() / 256, alternatives: 1 },
            Value::Array(items) => parts(&mut items.iter()),
            Value::Object(fields) => parts(&mut fields.values()),
            _ => Self::LEAST,
        }
    }
}

struct Place {
    pointer: String,
    depth: usize,
    /// Whether it is within an inner `$id`, which changes what a reference means.
    has_own_base: bool,
}

impl Place {
    fn inside(&self, step: impl std::fmt::Display) -> Self {
        Self { pointer: format!("{}/{step}", self.pointer), ..*self }
    }

    fn fault(&self, keyword: &str, fault: &str) -> String {
        format!("`{keyword}` at {} {fault}", quoted(&self.pointer))
    }
}

struct Rewriter<'a> {
    root: &'a Value,
    /// The targets of references, and the index of each by its pointer.
    definitions: Vec<(Value, Cost)>,
    indices: HashMap<String, usize>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, schema: &Value, place: &Place) -> Result<(Value, Cost), String> {
        let given = match schema {
            Value::Bool(_) => return Ok((schema.clone(), Cost::LEAST)),
            Value::Object(given) => given,
            _ => {
                return Err(format!(
                    "the schema at {} must be an object or a boolean",
                    quoted(&place.pointer)
                ));
            }
        };
        if place.depth >= MOST_DEPTH {
            return Err(format!("the schema is nested more than {MOST_DEPTH} deep"));
        }
        let is_base = |name| given.get(name).and_then(Value::as_str).is_some_and(|id| !id.starts_with('#'));
        let has_own_base = place.has_own_base || !std::ptr::eq(schema, self.root) && is_base("$id");
        let place = &Place { pointer: place.pointer.clone(), depth: place.depth + 1, has_own_base };

        // The plain keywords stay together, since llguidance reads each run of them as a schema of its own.
        let (mut plain, mut plain_cost) = (Map::new(), Cost::LEAST);
        let (mut all, mut cost) = (Vec::new(), Cost::LEAST);
        for (name, value) in given {
            let fault = |fault: String| place.fault(name, &fault);
            let Some(value) = keywords::checked(name, value, given).map_err(fault)? else { continue };
            let (value, part) = self.rewrite_value(name, &value, place)?;
            match Keyword::named(name) {
                Keyword::Reference | Keyword::All | Keyword::Alternatives | Keyword::Constants => {
                    all.push(json!({name: value}));
                    cost = cost.and(part);
                }
                Keyword::Format if value.is_object() => all.push(value),
                _ => {
                    plain.insert(name.clone(), value);
                    plain_cost = plain_cost.holding(part);
                }
            }
            if cost.size.max(plain_cost.size) > MOST_SIZE {
                break;
            }
        }
        if !plain.is_empty() || all.is_empty() {
            cost = if all.is_empty() { plain_cost } else { cost.and(plain_cost) };
            all.push(plain.into());
        }
        if cost.size > MOST_SIZE {
            return Err(format!(
                "the schema has more than {MOST_SIZE} parts, once it is written out in full"
            ));
        }
        Ok((if all.len() == 1 { all.remove(0) } else { json!({"allOf": all}) }, cost))
    }

    /// The value of a keyword, with the schemas in it rewritten.
    fn rewrite_value(&mut self, name: &str, value: &Value, place: &Place) -> Result<(Value, Cost), String> {
        let (keyword, inside) = (Keyword::named(name), place.inside(name));
        match (keyword, value) {
            (Keyword::Reference, Value::String(reference)) => self.define(reference, place),
            (Keyword::Reference, _) => Err(place.fault(name, "must be a string")),
            (Keyword::NamedSchemas, Value::Object(schemas)) => {
                let (mut rewritten, mut cost) = (Map::new(), Cost::LEAST);
                for (key, schema) in schemas {
                    let (schema, part) = self.rewrite(schema, &inside.inside(key))?;
                    cost = cost.holding(part).holding(Cost { size: key.len() / 256, alternatives: 1 });
                    rewritten.insert(key.clone(), schema);
                }
                Ok((rewritten.into(), cost))
            }
            (Keyword::NamedSchemas, _) => Err(place.fault(name, "must be an object")),
            (
                Keyword::All | Keyword::Alternatives | Keyword::Schemas | Keyword::Items,
                Value::Array(schemas),
            ) => {
                let (mut rewritten, mut cost) = (Vec::new(), None);
                let join = match keyword {
                    Keyword::All => Cost::and,
                    Keyword::Alternatives => Cost::or,
                    _ => Cost::holding,
                };
                for (index, schema) in schemas.iter().enumerate() {
                    let (mut schema, part) = self.rewrite(schema, &inside.inside(index))?;
                    // llguidance looks behind a reference, to tell it from the others, only if it has a sibling.
                    if name == "oneOf" && schemas.len() > 1 && schema.get("$ref").is_some() {
                        schema["type"] = json!(TYPES);
                    }
                    cost = Some(cost.map_or(part, |cost| join(cost, part)));
                    rewritten.push(schema);
                }
                Ok((rewritten.into(), cost.unwrap_or(Cost::LEAST)))
            }
            (Keyword::All | Keyword::Alternatives | Keyword::Schemas, _) => {
                Err(place.fault(name, "must be an array"))
            }
            (Keyword::Schema | Keyword::Items, _) => self.rewrite(value, &inside),
            _ => Ok((value.clone(), Cost::of_constant(value))),
        }
    }

    /// The reference to the rewritten target of one.
    fn define(&mut self, reference: &str, place: &Place) -> Result<(Value, Cost), String> {
        let fault = |fault: &str| place.fault("$ref", &format!("is {}, {fault}", quoted(reference)));
        let pointer = reference.strip_prefix('#').filter(|it| it.is_empty() || it.starts_with('/'));
        let pointer =
            pointer.ok_or_else(|| fault("but must point into this schema, as `#/$defs/name` does"))?;
        if place.has_own_base {
            return Err(fault("and cannot be followed from within an inner `$id`"));
        }
        let pointer = percent_decoded(pointer);
        let index = match self.indices.get(&pointer) {
            Some(&index) => index,
            None => {
                let target = self.root.pointer(&pointer).ok_or_else(|| fault("which does not exist"))?;
                let index = self.definitions.len();
                self.definitions.push((Value::Null, Cost::LEAST));
                self.indices.insert(pointer, index);
                self.definitions[index] =
                    self.rewrite(target, &Place { pointer: reference.into(), ..*place })?;
                index
            }
        };
        Ok((format!("#/$defs/{index}").into(), self.definitions[index].1))
    }
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)))
        {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
