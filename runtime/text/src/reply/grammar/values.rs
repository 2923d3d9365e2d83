//! The values that a schema allows, in Python's notation or Gemma's.

use std::collections::HashMap;

use serde_json::Value;

use super::keywords::{FOR_ARRAYS, FOR_NUMBERS, FOR_OBJECTS, FOR_STRINGS, Keywords};
use super::lark::{self, Lark, any_of, repeated, without};
use super::strings;
use crate::constraint::literal;
use crate::reply::kinds::{KINDS, is_among, kind_of, listed_values, named_kinds, resolve};
use crate::reply::literal::is_bare_key;
use crate::reply::unread::Marker;

/// The most schemas inside each other, through references too.
pub(super) const MOST_DEPTH: usize = 64;

/// Short enough for an `i64` and an `f64`.
pub(super) const INTEGER: &str = "/-?(0|[1-9][0-9]{0,17})/";
pub(super) const NUMBER: &str = r"/-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,2})?/";

/// The ways to write a value that is no string, array or object. Templates mix Python's words with JSON's.
pub(super) fn scalar(value: &Value) -> String {
    match value {
        Value::Null => r#"("null" | "None")"#.into(),
        Value::Bool(true) => r#"("true" | "True")"#.into(),
        Value::Bool(false) => r#"("false" | "False")"#.into(),
        _ => literal(&value.to_string()),
    }
}

/// Numbers of this `kind` within the bounds of the `keywords`, if they have any.
pub(super) fn bounded_number(kind: &str, keywords: &Keywords) -> Option<String> {
    let mut schema = Some(keywords.among(&FOR_NUMBERS)).filter(|bounds| !bounds.is_empty())?;
    schema.insert("type".into(), kind.into());
    Some(lark::json(schema.into()))
}

/// The kinds that `schema` names, or else all.
pub(super) fn kinds(schema: &Value) -> Result<Vec<&str>, String> {
    let kinds = named_kinds(schema).unwrap_or(KINDS.into());
    match !kinds.is_empty() && kinds.iter().all(|kind| KINDS.contains(kind)) {
        true => Ok(kinds),
        false => Err("`type` must name types of JSON Schema".into()),
    }
}

/// What a schema comes to.
pub(super) enum Shape<'a> {
    Reference(&'a Value),
    Alternatives(&'a [Value]),
    Constants(Vec<&'a Value>),
    Kinds(Vec<&'a str>),
}

impl<'a> Shape<'a> {
    pub(super) fn of(root: &'a Value, schema: &'a Value, keywords: &Keywords) -> Result<Self, String> {
        let list = |name| schema[name].as_array().map(Vec::as_slice).filter(|list| !list.is_empty());
        let (shape, used): (_, &[&str]) = if let Some(reference) = schema.get("$ref") {
            (Self::Reference(resolve(root, reference).ok_or("`$ref` must point into the schema")?), &["$ref"])
        } else if let Some([only]) = list("allOf") {
            (Self::Reference(only), &["allOf"])
        } else if let Some(alternatives) = list("anyOf") {
            (Self::Alternatives(alternatives), &["anyOf"])
        } else if let Some(values) = listed_values(schema) {
            let kinds = kinds(schema)?;
            let values: Vec<_> = values.iter().filter(|value| is_among(kind_of(value), &kinds)).collect();
            if values.is_empty() {
                return Err("`enum` or `const` has no value of the right `type`".into());
            }
            (
                Self::Constants(values),
                if schema.get("const").is_some() { &["type", "const"] } else { &["type", "enum"] },
            )
        } else {
            return kinds(schema).map(Self::Kinds);
        };
        keywords.expect_only(&[used]).map(|()| shape)
    }
}

/// The keys of an object, each with its schema and whether it is required.
pub(super) fn properties(schema: &Value) -> Result<Vec<(&str, &Value, bool)>, String> {
    let required = schema["required"].as_array().into_iter().flatten().map(Value::as_str);
    let mut required: Vec<_> = required.collect::<Option<_>>().ok_or("`required` must hold strings")?;
    required.sort_unstable();
    required.dedup();
    let listed = schema["properties"].as_object().into_iter().flatten();
    let listed = listed.map(|(key, schema)| (&**key, schema, required.binary_search(&&**key).is_ok()));
    let others = required.iter().filter(|&&key| schema["properties"].get(key).is_none());
    let all = listed.chain(others.map(|&key| (key, &schema["additionalProperties"], true)));
    Ok(all.filter(|&(_, schema, is_required)| is_required || *schema != false).collect())
}

/// The [`properties`] of a tool's parameters, whose keys have no quotes.
pub(super) fn parameters(root: &Value) -> Result<Vec<(&str, &Value, bool)>, String> {
    Keywords::of(root)?.expect_only(&[&["type"], &FOR_OBJECTS])?;
    let properties = properties(root)?;
    properties.iter().try_for_each(|(key, ..)| bare_key(key).map(drop))?;
    Ok(properties)
}

fn bare_key(key: &str) -> Result<&str, String> {
    let fault = || format!("`properties` has the key `{key:.64}`, which this model's syntax cannot write");
    is_bare_key(key).then_some(key).ok_or_else(fault)
}

/// Writes the rules for one tool.
pub(super) struct Values<'a> {
    lark: &'a mut Lark,
    root: &'a Value,
    /// Gemma's, or `None` for Python's notation.
    quote: Option<&'a Marker>,
    /// The rule of each schema that was met, by its address, so that references may go round.
    rules: HashMap<*const Value, String>,
}

impl<'a> Values<'a> {
    pub(super) fn new(lark: &'a mut Lark, root: &'a Value, quote: Option<&'a Marker>) -> Self {
        Self { lark, root, quote, rules: HashMap::new() }
    }

    /// What stands between the brackets of a call.
    pub(super) fn arguments(&mut self) -> Result<String, String> {
        let sign = if self.quote.is_some() { ":" } else { "=" };
        self.fields(parameters(self.root)?, 0, |_, key| Ok(literal(&format!("{key}{sign}"))))
    }

    fn separator(&self) -> &'static str {
        if self.quote.is_some() { r#"",""# } else { r#"", ""# }
    }

    fn fields(
        &mut self,
        mut properties: Vec<(&str, &Value, bool)>,
        depth: usize,
        key: impl Fn(&Self, &str) -> Result<String, String>,
    ) -> Result<String, String> {
        if self.quote.is_some() {
            // Gemma's template sorts them, in definitions and in calls.
            properties.sort_by_cached_key(|(key, ..)| key.to_lowercase());
        }
        let mut items = Vec::new();
        for (name, schema, is_required) in properties {
            items.push((format!("{} {}", key(self, name)?, self.value(schema, depth + 1)?), is_required));
        }
        Ok(self.lark.sequence(&items, self.separator()))
    }

    /// A key within a value, with its colon.
    fn key(&self, key: &str) -> Result<String, String> {
        Ok(match self.quote {
            Some(_) => literal(&format!("{}:", bare_key(key)?)),
            None => format!(r#"{} ": ""#, strings::quoted_constant(key)),
        })
    }

    fn value(&mut self, schema: &Value, depth: usize) -> Result<String, String> {
        static ANYTHING: Value = Value::Bool(true);
        let schema = if schema.is_null() { &ANYTHING } else { schema };
        if let Some(name) = self.rules.get(&std::ptr::from_ref(schema)) {
            return Ok(name.clone());
        }
        if depth > MOST_DEPTH {
            return Err(format!("`$ref` leads through more than {MOST_DEPTH} schemas"));
        }
        let (name, keywords) = (self.lark.name(), Keywords::of(schema)?);
        self.rules.insert(schema, name.clone());
        let alternatives: Result<Vec<_>, _> = match Shape::of(self.root, schema, &keywords)? {
            Shape::Reference(target) => self.value(target, depth + 1).map(|rule| vec![rule]),
            Shape::Alternatives(schemas) => schemas.iter().map(|it| self.value(it, depth + 1)).collect(),
            Shape::Constants(values) => values.into_iter().map(|value| self.constant(value)).collect(),
            Shape::Kinds(kinds) => {
                keywords.expect_only(&[&["type"], &FOR_NUMBERS, &FOR_STRINGS, &FOR_ARRAYS, &FOR_OBJECTS])?;
                kinds.into_iter().map(|kind| self.of_kind(kind, schema, &keywords, depth)).collect()
            }
        };
        self.lark.define(&name, &alternatives?.join(" | "));
        Ok(name)
    }

    fn of_kind(
        &mut self,
        kind: &str,
        schema: &Value,
        keywords: &Keywords,
        depth: usize,
    ) -> Result<String, String> {
        Ok(match kind {
            "null" => scalar(&Value::Null),
            "boolean" => any_of(&[true, false].map(|truth| scalar(&truth.into()))),
            "integer" => bounded_number(kind, keywords).unwrap_or(INTEGER.into()),
            "number" => bounded_number(kind, keywords).unwrap_or(NUMBER.into()),
            "string" => match self.quote {
                Some(quote) => self.between(quote, &strings::raw(keywords)?),
                None => self.lark.terminal(&strings::quoted(keywords)?),
            },
            "array" if schema["items"].is_array() => {
                return Err("`items` cannot be enforced as a list".into());
            }
            "array" => {
                let (item, range) =
                    (self.value(&schema["items"], depth + 1)?, keywords.range(["minItems", "maxItems"])?);
                format!(r#""[" {} "]""#, self.list(&item, range))
            }
            _ => format!(r#""{{" {} "}}""#, self.object(schema, depth)?),
        })
    }

    /// It has only the listed keys, unless there are none.
    fn object(&mut self, schema: &Value, depth: usize) -> Result<String, String> {
        let (properties, others) = (properties(schema)?, &schema["additionalProperties"]);
        if !properties.is_empty()
            || schema["properties"].as_object().is_some_and(|it| !it.is_empty())
            || *others == false
        {
            return self.fields(properties, depth, Self::key);
        }
        let key = match self.quote {
            Some(_) => r"/[a-zA-Z0-9_]([a-zA-Z0-9_ .-]*[a-zA-Z0-9_])?:/".into(),
            None => {
                format!(r#"{} ": ""#, self.lark.terminal(&strings::quoted(&Keywords::of(&Value::Null)?)?))
            }
        };
        let field = format!("{key} {}", self.value(others, depth + 1)?);
        Ok(self.list(&field, (0, None)))
    }

    fn list(&self, item: &str, (least, most): (u64, Option<u64>)) -> String {
        let Some(more) = most.map_or(Some(None), |most| most.checked_sub(1).map(Some)) else {
            return literal("");
        };
        let rest = repeated(&format!("{} {item}", self.separator()), least.saturating_sub(1), more);
        format!("({item} {rest}){}", if least == 0 { "?" } else { "" })
    }

    fn constant(&mut self, value: &Value) -> Result<String, String> {
        let separator = format!(" {} ", self.separator());
        Ok(match (value, self.quote) {
            (Value::String(text), Some(quote)) => self.between(quote, &literal(text)),
            (Value::String(text), None) => strings::quoted_constant(text),
            (Value::Array(items), _) => {
                let items: Result<Vec<_>, _> = items.iter().map(|item| self.constant(item)).collect();
                format!(r#""[" {} "]""#, items?.join(&separator))
            }
            (Value::Object(fields), _) => {
                let field =
                    |(key, item): (&String, _)| Ok(format!("{} {}", self.key(key)?, self.constant(item)?));
                let fields: Result<Vec<_>, String> = fields.iter().map(field).collect();
                format!(r#""{{" {} "}}""#, fields?.join(&separator))
            }
            _ => scalar(value),
        })
    }

    /// `text` in Gemma's quotes.
    fn between(&mut self, quote: &Marker, text: &str) -> String {
        let (text, mark) = (format!("({text} & {})", without(&quote.spelling)), lark::marker(quote));
        match quote.token {
            Some(_) => format!("{mark} {} {mark}", self.lark.terminal(&text)),
            None => self.lark.terminal(&format!("{mark} {text} {mark}")),
        }
    }
}
