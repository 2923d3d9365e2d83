//! Arguments between tags. A string has no quotes there, so it must not look like another kind that is allowed.

use serde_json::{Value, json};

use super::keywords::{FOR_ARRAYS, FOR_NUMBERS, FOR_OBJECTS, FOR_STRINGS, Keywords};
use super::lark::{self, Lark, any_of, without};
use super::strings;
use super::values::{INTEGER, MOST_DEPTH, NUMBER, Shape, bounded_number, parameters, scalar};
use crate::constraint::literal;
use crate::reply::kinds::{allowed_kinds, kind_of};
use crate::reply::syntax::PARAMETER;

/// The most schemas that one parameter may choose among.
const MOST_ALTERNATIVES: usize = 256;

/// The parameters of a call of the tool whose schema is `root`.
pub(super) fn arguments(lark: &mut Lark, root: &Value) -> Result<String, String> {
    let mut items = Vec::new();
    for (key, schema, is_required) in parameters(root)? {
        let mut ways = Ways::default();
        ways.add(lark, root, schema, 0)?;
        let value = ways.with_end(lark, &allowed_kinds(root, schema));
        items.push((format!("{} {value}", literal(&format!("{}{key}>\n", PARAMETER[0]))), is_required));
    }
    Ok(lark.sequence(&items, &literal("")))
}

/// The ways to write one parameter's value.
#[derive(Default)]
struct Ways {
    /// Expressions for terminals: of strings, and of other values.
    strings: Vec<String>,
    words: Vec<String>,
    /// Embedded schemas, with the kind of each.
    json: Vec<(String, &'static str)>,
    schemas: usize,
    is_anything: bool,
}

impl Ways {
    fn add(&mut self, lark: &Lark, root: &Value, schema: &Value, depth: usize) -> Result<(), String> {
        self.schemas += 1;
        if depth > MOST_DEPTH || self.schemas > MOST_ALTERNATIVES {
            return Err("`$ref` and `anyOf` lead through too many schemas".into());
        }
        // Each reference is written out.
        let written = self.json.iter().map(|(json, _)| json).chain(&self.strings).chain(&self.words);
        lark.check_size(written.map(String::len).sum())?;
        let keywords = Keywords::of(schema)?;
        self.is_anything |= keywords.expect_only(&[]).is_ok();
        match Shape::of(root, schema, &keywords)? {
            Shape::Reference(target) => self.add(lark, root, target, depth + 1)?,
            Shape::Alternatives(schemas) => {
                schemas.iter().try_for_each(|it| self.add(lark, root, it, depth + 1))?
            }
            Shape::Constants(values) => values.into_iter().for_each(|value| match value {
                Value::String(text) => self.strings.push(literal(text)),
                Value::Array(_) | Value::Object(_) => {
                    self.json.push((lark::json(json!({"const": value})), kind_of(value)))
                }
                _ => self.words.push(scalar(value)),
            }),
            Shape::Kinds(kinds) => {
                kinds.into_iter().try_for_each(|kind| self.add_kind(root, schema, kind, &keywords))?
            }
        }
        Ok(())
    }

    fn add_kind(
        &mut self,
        root: &Value,
        schema: &Value,
        kind: &str,
        keywords: &Keywords,
    ) -> Result<(), String> {
        if let Some(kind) = ["array", "object"].into_iter().find(|&it| it == kind) {
            self.json.push((lark::json(part_of(root, schema, kind)), kind));
            return Ok(());
        }
        keywords.expect_only(&[&["type"], &FOR_NUMBERS, &FOR_STRINGS, &FOR_ARRAYS, &FOR_OBJECTS])?;
        match (kind, bounded_number(kind, keywords)) {
            ("string", _) => self.strings.push(strings::raw(keywords)?),
            ("null", _) => self.words.push(scalar(&Value::Null)),
            ("boolean", _) => self.words.extend([true, false].map(|truth| scalar(&truth.into()))),
            (_, Some(bounded)) => self.json.push((bounded, "number")),
            ("integer", None) => self.words.push(INTEGER.into()),
            (_, None) => self.words.push(NUMBER.into()),
        }
        Ok(())
    }

    /// A value and the closing tag. Those are one terminal where they can be, since the lexer never goes back.
    fn with_end(mut self, lark: &mut Lark, kinds: &[&str]) -> String {
        let (end, raw) = (literal(&format!("\n{}\n", PARAMETER[1])), without(PARAMETER[1]));
        if self.is_anything {
            return lark.terminal(&format!("({} & {raw}) {end}", lark::ANY));
        }
        if !self.strings.is_empty() {
            let mut strings = format!("{} & {raw}", any_of(&self.strings));
            for kind in kinds {
                let is_json = |other| self.json.iter().any(|&(_, kind)| kind == other);
                strings += match *kind {
                    "null" => r" & ~/\s*(null|None)\s*/",
                    "boolean" => r" & ~/\s*(true|True|false|False)\s*/",
                    "integer" | "number" if is_json("number") => r" & ~/\s*[-0-9](?s:.*)/",
                    "integer" | "number" => r" & ~/\s*-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?\s*/",
                    "array" => r" & ~/\s*[\[(](?s:.*)/",
                    "object" => r" & ~/\s*\{(?s:.*)/",
                    _ => "",
                };
            }
            self.words.push(format!("({strings})"));
        }
        let mut ways: Vec<_> = self.json.iter().map(|(json, _)| format!("{json} {end}")).collect();
        if !self.words.is_empty() {
            ways.push(lark.terminal(&format!("{} {end}", any_of(&self.words))));
        }
        lark.rule(&ways.join(" | "))
    }
}

/// `schema` for values of this `kind`, as a schema of its own in which references into `root` still hold.
fn part_of(root: &Value, schema: &Value, kind: &str) -> Value {
    let mut part = if schema.is_object() { schema.clone() } else { json!({}) };
    part["type"] = kind.into();
    if move_references(&mut part) {
        let mut root = root.clone();
        move_references(&mut root);
        part["$defs"] = json!({"root": root});
    }
    part
}

/// Makes them point into `$defs/root`, and says whether there are any.
fn move_references(schema: &mut Value) -> bool {
    match schema {
        Value::Array(items) => items.iter_mut().map(move_references).filter(|&has| has).count() > 0,
        Value::Object(fields) => {
            let moved = fields.iter_mut().map(|(key, value)| match value {
                Value::String(target) if key == "$ref" && target.starts_with('#') => {
                    target.insert_str(1, "/$defs/root");
                    true
                }
                _ => move_references(value),
            });
            moved.filter(|&has| has).count() > 0
        }
        _ => false,
    }
}
