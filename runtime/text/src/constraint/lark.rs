//! Writing Lark, and checking in a user's what llguidance does not.

use quernel_base::printable::quoted;
use serde_json::{Deserializer, Value};

use super::schema;

/// The most rules, terminals, groups and negations. Each may take a level of llguidance's recursion.
const MOST_PARTS: usize = 10_000;

/// The options of `x-guidance` that a grammar's own schema may set, since they change only the layout.
const LAYOUT: [&str; 4] = ["item_separator", "key_separator", "whitespace_flexible", "whitespace_pattern"];

/// A string that matches just `text`.
pub(crate) fn literal(text: &str) -> String {
    Value::from(text).to_string().replace('\x7f', "\\u007f")
}

pub(crate) fn regex(pattern: &str) -> Result<String, String> {
    if pattern.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
        return Err("the regular expression ends with a lone backslash".into());
    }
    // Two slashes would start a comment.
    Ok(if pattern.is_empty() {
        literal("")
    } else {
        format!("/{}/", llguidance::regex_to_lark(pattern, "dw"))
    })
}

/// A whole grammar as an expression in another.
pub(super) fn nested(lark: &str) -> String {
    format!("%lark {{\n{lark}\n}}")
}

/// The grammar, with each `%json` schema made [`enforceable`](schema::enforceable).
pub(super) fn checked(lark: &str) -> Result<String, String> {
    let (mut checked, mut rest, mut parts) = (String::with_capacity(lark.len()), lark, 0);
    // Whether this is within `rule[...]`, where the attributes are.
    let mut starts_attribute = false;
    while let Some(first) = rest.chars().next() {
        if let Some(json) = rest.strip_prefix("%json") {
            let (schema, len) = embedded_schema(json)?;
            // Errors further on keep their line numbers.
            let lines = "\n".repeat(json[..len].matches('\n').count());
            checked += &format!("%json {lines}{schema}");
            rest = &json[len..];
            continue;
        }
        let len = match first {
            _ if first == '#' || rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '"' | '/' => delimited_len(rest, first),
            '<' if !rest.starts_with("<[") => {
                let name = quoted(rest.split_inclusive(['>', '\n']).next().unwrap_or(rest));
                return Err(format!("name the token {name} by its id, as in `<[7]>`"));
            }
            '<' => rest.find('>').unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        if starts_attribute
            && rest.strip_prefix("temperature").is_some_and(|it| it.trim_start().starts_with('='))
        {
            return Err("a rule cannot set `temperature`".into());
        }
        starts_attribute = matches!(first, '[' | ',') || starts_attribute && first == ' ';
        parts += usize::from(matches!(first, ':' | '(' | '[' | '~'));
        if parts > MOST_PARTS {
            return Err(format!("the grammar has more than {MOST_PARTS} rules, terminals and groups"));
        }
        checked += &rest[..len];
        rest = &rest[len..];
    }
    Ok(checked)
}

/// The schema that `json` starts with, and its length there.
fn embedded_schema(json: &str) -> Result<(Value, usize), String> {
    let mut values = Deserializer::from_str(json).into_iter::<Value>();
    let written = values.next().ok_or("`%json` lacks its schema")?;
    let mut written = written.map_err(|error| format!("the schema after `%json` is not JSON: {error}"))?;
    let options = written.as_object_mut().and_then(|keywords| keywords.shift_remove(schema::OPTIONS));
    let mut schema = schema::enforceable(&written)?;
    for (name, value) in options.as_ref().and_then(Value::as_object).into_iter().flatten() {
        if !LAYOUT.contains(&name.as_str()) {
            return Err(format!("`{}` may set only the layout, and not {}", schema::OPTIONS, quoted(name)));
        }
        schema[schema::OPTIONS][name] = value.clone();
    }
    // The pattern would override this.
    if options.is_some_and(|it| it["whitespace_flexible"] == false && it.get("whitespace_pattern").is_none())
    {
        schema[schema::OPTIONS]["whitespace_pattern"] = Value::Null;
    }
    Ok((schema, values.byte_offset()))
}

/// The length of the string or regular expression that `text` starts with.
fn delimited_len(text: &str, delimiter: char) -> usize {
    let mut is_escaped = false;
    let end = text[1..].find(|c| {
        let is_end = c == delimiter && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_end
    });
    end.map_or(text.len(), |end| end + 2)
}
