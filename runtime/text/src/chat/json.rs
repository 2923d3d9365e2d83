//! `tojson` as transformers defines it: Python's `json.dumps`, with no escapes for HTML.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, Value};

use super::budget::Budget;
use super::{failure, repr};

const MAX_INDENT: usize = 64;

struct Style {
    indent: Option<usize>,
    comma: String,
    colon: String,
    sort_keys: bool,
    ensure_ascii: bool,
}

/// The caller has measured `value`, which bounds its nesting.
pub(super) fn tojson(budget: &Budget, value: &Value, named: Kwargs) -> Result<String, Error> {
    let indent = named.get::<Option<usize>>("indent")?;
    if indent > Some(MAX_INDENT) {
        return Err(failure(format!("tojson indents by at most {MAX_INDENT}")));
    }
    let (comma, colon) = match named.get::<Option<Vec<String>>>("separators")?.as_deref() {
        Some([comma, colon]) => (comma.clone(), colon.clone()),
        Some(_) => return Err(failure("tojson takes two separators")),
        None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let flag = |name| named.get::<Option<bool>>(name).map(Option::unwrap_or_default);
    let style =
        Style { indent, comma, colon, sort_keys: flag("sort_keys")?, ensure_ascii: flag("ensure_ascii")? };
    named.assert_all_used()?;
    let mut out = String::new();
    style.write(budget, value, 0, &mut out)?;
    Ok(out)
}

impl Style {
    fn write(&self, budget: &Budget, value: &Value, depth: usize, out: &mut String) -> Result<(), Error> {
        match value.kind() {
            ValueKind::None => *out += "null",
            ValueKind::Bool => *out += if value.is_true() { "true" } else { "false" },
            ValueKind::Number => *out += &repr::to_text(value),
            ValueKind::String => self.write_string(value, out),
            ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
                self.write_items(budget, value, depth, out)?
            }
            kind => return Err(failure(format!("a value that is {kind} has no JSON form"))),
        }
        Ok(())
    }

    fn write_items(
        &self,
        budget: &Budget,
        value: &Value,
        depth: usize,
        out: &mut String,
    ) -> Result<(), Error> {
        let is_map = value.kind() == ValueKind::Map;
        let mut items: Vec<Value> = value.try_iter()?.collect();
        if is_map && self.sort_keys {
            items.sort();
        }
        let new_line =
            |depth| self.indent.map(|width| format!("\n{}", " ".repeat(width * depth))).unwrap_or_default();
        let before_item = new_line(depth + 1);
        budget
            .allocate(items.len().saturating_mul(before_item.len() + self.comma.len() + self.colon.len()))?;
        out.push(if is_map { '{' } else { '[' });
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                *out += &self.comma;
            }
            *out += &before_item;
            if is_map {
                self.write_string(item, out);
                *out += &self.colon;
                self.write(budget, &value.get_item(item)?, depth + 1, out)?;
            } else {
                self.write(budget, item, depth + 1, out)?;
            }
        }
        if !items.is_empty() {
            *out += &new_line(depth);
        }
        out.push(if is_map { '}' } else { ']' });
        Ok(())
    }

    fn write_string(&self, value: &Value, out: &mut String) {
        out.push('"');
        for c in value.to_string().chars() {
            match c {
                '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
                '\x08' => *out += "\\b",
                '\x0c' => *out += "\\f",
                _ if c < ' ' || self.ensure_ascii && c > '~' => {
                    out.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
                }
                _ => out.push(c),
            }
        }
        out.push('"');
    }
}
