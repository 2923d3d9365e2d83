//! What is done about each keyword of JSON Schema.

use std::borrow::Cow;

use quernel_base::printable::quoted;
use serde_json::{Map, Value, json};

/// llguidance holds numbers as f64, in which larger integers are not exact.
const LARGEST: i64 = (1 << 53) - 1;

/// The most entries of the keywords whose compile time grows with the square of that.
const MOST_ENTRIES: [(&str, usize); 4] =
    [("properties", 1000), ("required", 1000), ("oneOf", 1000), ("patternProperties", 32)];

/// The most `properties` beside `minProperties` or `maxProperties`, where it grows with the cube.
const MOST_COUNTED_PROPERTIES: usize = 64;

/// llguidance's own formats have 29 February in every year, a year 0, and a leap second in every minute.
const DATE: &str = concat!(
    "(?:(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])-",
    "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)",
    "|(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)-02-29)",
);
const TIME: &str =
    r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,9})?(?:Z|[+-](?:[01][0-9]|2[0-3]):[0-5][0-9])";

/// Those that llguidance enforces as they are.
const FORMATS: [&str; 7] = ["duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];

const UNWRITABLE: &str = r"cannot be enforced for a control character other than \b, \t, \n, \f and \r";

/// What a keyword's value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keyword {
    Reference,
    All,
    Alternatives,
    Constants,
    Schema,
    Schemas,
    NamedSchemas,
    /// A schema, or in older drafts a list of them.
    Items,
    Format,
    /// A type, a bound, a pattern or a list of names.
    Plain,
    Unenforceable,
    Annotation,
    /// No keyword, and so by the standard an annotation too.
    Unknown,
}

impl Keyword {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "$ref" => Self::Reference,
            "allOf" => Self::All,
            "anyOf" | "oneOf" => Self::Alternatives,
            "const" | "enum" => Self::Constants,
            "additionalProperties" | "additionalItems" => Self::Schema,
            "prefixItems" => Self::Schemas,
            "properties" | "patternProperties" => Self::NamedSchemas,
            "items" => Self::Items,
            "format" => Self::Format,
            "type" | "required" | "pattern" | "multipleOf" | "minimum" | "maximum" | "exclusiveMinimum"
            | "exclusiveMaximum" | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" => Self::Plain,
            "not"
            | "if"
            | "then"
            | "else"
            | "contains"
            | "minContains"
            | "maxContains"
            | "uniqueItems"
            | "propertyNames"
            | "dependencies"
            | "dependentRequired"
            | "dependentSchemas"
            | "unevaluatedItems"
            | "unevaluatedProperties"
            | "$dynamicRef"
            | "$recursiveRef"
            | "extends"
            | "disallow"
            | "divisibleBy"
            | "x-guidance" => Self::Unenforceable,
            "$schema" | "$id" | "$comment" | "$defs" | "definitions" | "title" | "description"
            | "default" | "examples" => Self::Annotation,
            _ => Self::Unknown,
        }
    }
}

/// The value that llguidance gets for a keyword of `schema`, `None` if it restricts nothing, or what is wrong with
/// it. A `format` may become a schema.
pub(crate) fn checked<'a>(
    name: &str,
    value: &'a Value,
    schema: &Map<String, Value>,
) -> Result<Option<Cow<'a, Value>>, String> {
    if let Some((_, most)) = MOST_ENTRIES.iter().find(|&&(it, most)| it == name && entries(value) > most) {
        return Err(format!("has more than {most} entries"));
    }
    let entries_of = |name| schema.get(name).map_or(0, entries);
    let has_tuple = schema.get("items").is_some_and(Value::is_array);
    let (number, largest) = (value.as_f64().unwrap_or(1.0), LARGEST as f64);
    let fault = match name {
        "uniqueItems" if *value == false => return Ok(None),
        "propertyNames" if *value == json!({"type": "string"}) => return Ok(None),
        "additionalItems" if !has_tuple => return Ok(None),
        "enum" if is_among(schema.get("const"), value) => return Ok(None),
        "format" => return format(value, schema.get("type")),
        "maximum" | "exclusiveMaximum" if number > largest => return Ok(Some(Cow::Owned(LARGEST.into()))),
        "minimum" | "exclusiveMinimum" if number < -largest => {
            return Ok(Some(Cow::Owned((-LARGEST).into())));
        }
        "const" | "enum" | "multipleOf" | "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum"
            if has_any(value, is_inexact) =>
        {
            "cannot be enforced for a number of 2^53 or more"
        }
        "const" | "enum" if has_any(value, |it| it.as_str().is_some_and(|it| it.contains(is_unwritable))) => {
            UNWRITABLE
        }
        "pattern" if value.as_str().is_some_and(names_unwritable) => UNWRITABLE,
        "patternProperties"
            if value.as_object().is_some_and(|it| it.keys().any(|it| names_unwritable(it))) =>
        {
            UNWRITABLE
        }
        "multipleOf" if number <= 0.0 => "must be above 0",
        "prefixItems" if has_tuple => "cannot stand beside `items` that is an array",
        "minProperties" if number > (entries_of("required") + 1) as f64 => {
            "cannot be enforced beyond the required properties and one more, since a key could come twice"
        }
        "minProperties" | "maxProperties" if entries_of("properties") > MOST_COUNTED_PROPERTIES => {
            return Err(format!("cannot be enforced beside more than {MOST_COUNTED_PROPERTIES} properties"));
        }
        _ => match Keyword::named(name) {
            Keyword::Annotation | Keyword::Unknown => return Ok(None),
            Keyword::Unenforceable => "cannot be enforced; leave it out, and check the reply for it",
            _ => return Ok(Some(Cow::Borrowed(value))),
        },
    };
    Err(fault.into())
}

fn format<'a>(value: &'a Value, types: Option<&Value>) -> Result<Option<Cow<'a, Value>>, String> {
    let name = value.as_str().ok_or("must be a string")?;
    let may_be_text = types.is_none_or(|types| *types == "string" || is_among(Some(&"string".into()), types));
    let schema = match name {
        "date" => json!({"pattern": format!("^{DATE}$")}),
        "time" => json!({"pattern": format!("^{TIME}$")}),
        "date-time" => json!({"pattern": format!("^{DATE}T{TIME}$")}),
        _ if FORMATS.contains(&name) => return Ok(Some(Cow::Borrowed(value))),
        "float" | "double" if !may_be_text => return Ok(None),
        _ => match integer_range(name).filter(|_| !may_be_text) {
            Some([least, most]) => json!({"minimum": least, "maximum": most}),
            None => return Err(format!("is {}, which cannot be enforced; use `pattern`", quoted(name))),
        },
    };
    Ok(Some(Cow::Owned(schema)))
}

/// That of a format of OpenAPI's, such as `int32` or `uint8`.
fn integer_range(format: &str) -> Option<[i64; 2]> {
    let unsigned = format.strip_prefix('u');
    let bits = match unsigned.unwrap_or(format).strip_prefix("int")? {
        "8" => 8,
        "16" => 16,
        "32" => 32,
        "64" | "" => return Some([if unsigned.is_some() { 0 } else { -LARGEST }, LARGEST]),
        _ => return None,
    };
    let least = if unsigned.is_some() { 0 } else { -(1 << (bits - 1)) };
    Some([least, least + (1 << bits) - 1])
}

fn entries(value: &Value) -> usize {
    value.as_array().map(Vec::len).or(value.as_object().map(Map::len)).unwrap_or(0)
}

fn is_among(item: Option<&Value>, list: &Value) -> bool {
    list.as_array().zip(item).is_some_and(|(list, item)| list.contains(item))
}

/// Whether `is_bad` holds for a number or a string anywhere in `value`.
fn has_any(value: &Value, is_bad: fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_any(item, is_bad)),
        Value::Object(fields) => fields.values().any(|field| has_any(field, is_bad)),
        _ => is_bad(value),
    }
}

fn is_inexact(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number.abs() > LARGEST as f64)
}

/// Only `\u` could write it, and without that llguidance drops it from a literal.
fn is_unwritable(c: char) -> bool {
    c.is_ascii_control() && !matches!(c, '\x08' | '\t' | '\n' | '\x0c' | '\r')
}

/// Whether a pattern has such a character, or its escape, outside a range or a negated class.
fn names_unwritable(pattern: &str) -> bool {
    let (mut rest, mut previous, mut is_negated) = (pattern, ' ', false);
    while let Some((character, len)) = first_character(rest) {
        is_negated = rest.starts_with("[^") || is_negated && !rest.starts_with(']');
        rest = &rest[len..];
        if is_unwritable(character) && !is_negated && previous != '-' && !rest.starts_with('-') {
            return true;
        }
        previous = character;
    }
    false
}

/// The character that a pattern starts with, perhaps as an escape, and its length there.
fn first_character(pattern: &str) -> Option<(char, usize)> {
    let mut characters = pattern.chars();
    let first = characters.next()?;
    let Some(escaped) = characters.next().filter(|_| first == '\\') else {
        return Some((first, first.len_utf8()));
    };
    let digits = match escaped {
        'a' => return Some(('\x07', 2)),
        'v' => return Some(('\x0b', 2)),
        'x' | 'u' if pattern[2..].starts_with('{') => {
            pattern.bytes().take(12).position(|byte| byte == b'}').map(|end| (3..end, end + 1))
        }
        'x' => Some((2..4, 4)),
        'u' => Some((2..6, 6)),
        _ => None,
    };
    let decoded = digits.and_then(|(digits, len)| {
        Some((char::from_u32(u32::from_str_radix(pattern.get(digits)?, 16).ok()?)?, len))
    });
    decoded.or(Some((escaped, 1 + escaped.len_utf8())))
}
