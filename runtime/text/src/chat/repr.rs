//! Values as Python prints them.

use minijinja::Value;
use minijinja::value::ValueKind;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::marks;

/// Python's `str(value)`. The caller has measured `value`, which bounds its nesting.
pub(super) fn to_text(value: &Value) -> String {
    let mut out = String::new();
    match value.kind() {
        ValueKind::Number | ValueKind::Seq | ValueKind::Map => write(value, &mut out),
        _ => out = value.to_string(),
    }
    out
}

fn write(value: &Value, out: &mut String) {
    match value.kind() {
        ValueKind::String => write_string(value.as_str().unwrap_or_default(), out),
        ValueKind::Number if !value.is_integer() => match f64::try_from(value.clone()) {
            Ok(number) if number.is_finite() => *out += &float(number),
            _ => *out += &value.to_string(),
        },
        kind @ (ValueKind::Seq | ValueKind::Map) => {
            let is_map = kind == ValueKind::Map;
            out.push(if is_map { '{' } else { '[' });
            for (index, item) in value.try_iter().into_iter().flatten().enumerate() {
                *out += if index > 0 { ", " } else { "" };
                write(&item, out);
                if is_map {
                    *out += ": ";
                    write(&value.get_item(&item).unwrap_or_default(), out);
                }
            }
            out.push(if is_map { '}' } else { ']' });
        }
        _ => *out += &value.to_string(),
    }
}

/// Rust turns to an exponent at the same sizes, but gives it no plus and no second digit.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}

fn write_string(text: &str, out: &mut String) {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    out.push(quote);
    for c in marks::unescape(text).chars() {
        let is_printable = c == ' '
            || !matches!(
                c.general_category_group(),
                GeneralCategoryGroup::Other | GeneralCategoryGroup::Separator
            );
        match u32::from(c) {
            _ if c == quote || "\\\n\r\t".contains(c) => out.extend(c.escape_default()),
            _ if is_printable => out.push(c),
            code @ ..0x100 => *out += &format!("\\x{code:02x}"),
            code @ ..0x1_0000 => *out += &format!("\\u{code:04x}"),
            code => *out += &format!("\\U{code:08x}"),
        }
    }
    out.push(quote);
}
