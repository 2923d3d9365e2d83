//! Reads the calls that stand between two markers.

use std::ops::Range;

use serde_json::{Deserializer, Map, Value};

use super::kinds::{allowed_kinds, is_among, kind_of};
use super::literal::Reader;
use super::rules::Calling;
use super::syntax::{ARGS, Body, CALL_ID, FUNCTION, PARAMETER};
use super::unread::Unread;
use crate::conversation::{JsonSize, ToolCall};

/// A name and arguments.
type Call = (String, Map<String, Value>);

/// `None` unless the `body` is one or more calls, all of known tools. So many calls came `before` in the reply.
pub(super) fn parse(
    calling: &Calling,
    unread: &Unread,
    body: Range<usize>,
    before: usize,
) -> Option<Vec<ToolCall>> {
    let (text, markers) = (&unread.text[body.clone()], unread.distances_to_end(&calling.inner, body));
    let reader = &mut Reader::new(text, &markers);
    let calls = match calling.syntax.body {
        // Without markers, an answer that only has a name is no call.
        Body::Json(_) => vec![json_call(serde_json::from_str(text).ok()?, calling.syntax.may_be_bare)?],
        Body::JsonList => {
            let calls: Vec<Value> = serde_json::from_str(text).ok()?;
            calls.into_iter().map(|call| json_call(call, false)).collect::<Option<_>>()?
        }
        Body::NameThenJson { .. } => {
            let id_start = reader.find_marker(CALL_ID);
            let head = reader.until_marker(ARGS)?;
            let name = id_start.and_then(|at| head.get(..at)).unwrap_or(head);
            vec![(name.trim().into(), serde_json::from_str(reader.rest).ok()?)]
        }
        Body::Xml => vec![read_all(reader, |reader| xml_call(reader, calling))?],
        Body::Gemma => vec![read_all(reader, |reader| {
            reader.expect("call:")?;
            Some((reader.until("{")?.trim().into(), reader.fields(":", "}", 1)?))
        })?],
        Body::Python => read_all(reader, |reader| {
            reader.expect("[")?;
            reader.list("]", |reader| Some((reader.until("(")?.trim().into(), reader.fields("=", ")", 1)?)))
        })?,
    };
    let with_id = |((name, arguments), index): (Call, usize)| {
        let is_usable = calling.tools.contains_key(&name) && JsonSize::default().count(&arguments).is_ok();
        is_usable.then(|| ToolCall::new(id(calling.prompt_hash, index, &name, &arguments), name, arguments))
    };
    calls.into_iter().zip(before..).map(with_id).collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty())
}

fn read_all<T>(reader: &mut Reader, read: impl FnOnce(&mut Reader) -> Option<T>) -> Option<T> {
    read(reader).filter(|_| reader.is_at_end())
}

fn json_call(call: Value, needs_arguments: bool) -> Option<Call> {
    let Value::Object(mut call) = call else { return None };
    let name = call.remove("name")?.as_str()?.into();
    let arguments = match call.remove("arguments").or_else(|| call.remove("parameters")) {
        Some(Value::Object(arguments)) => arguments,
        // As OpenAI's API has them, and some models learned.
        Some(Value::String(arguments)) => serde_json::from_str(&arguments).ok()?,
        // Under any other key they would be lost.
        None if !needs_arguments && call.keys().all(|key| key == "id") => Map::new(),
        _ => return None,
    };
    Some((name, arguments))
}

fn xml_call(reader: &mut Reader, calling: &Calling) -> Option<Call> {
    reader.expect(FUNCTION[0])?;
    let name = reader.until(">")?.trim();
    let (schema, mut arguments) = (calling.tools.get(name)?.parameters(), Map::new());
    while reader.expect(FUNCTION[1]).is_none() {
        reader.expect(PARAMETER[0])?;
        let (key, text) = (reader.until(">")?.trim(), parameter_text(reader)?);
        let text = text.strip_prefix('\n').unwrap_or(text);
        let property = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
        let value = typed(text.strip_suffix('\n').unwrap_or(text), &allowed_kinds(schema, property))?;
        arguments.insert(key.into(), value);
    }
    Some((name.into(), arguments))
}

/// All up to the closing tag. JSON that starts it may have that tag in its strings.
fn parameter_text<'a>(reader: &mut Reader<'a>) -> Option<&'a str> {
    let text = reader.rest;
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let is_json = text.starts_with("\n[") || text.starts_with("\n{");
    let json_len = if is_json && matches!(values.next(), Some(Ok(_))) { values.byte_offset() } else { 0 };
    reader.rest = &text[json_len..];
    Some(&text[..json_len + reader.until(PARAMETER[1])?.len()])
}

/// `text` as a string, unless it spells a value of one of the other `kinds`, or they have no place for a string.
/// `None` if they have none, and the value passes a limit.
fn typed(text: &str, kinds: &[&str]) -> Option<Value> {
    let reader = &mut Reader::new(text, &[]);
    let value = serde_json::from_str(text).ok().or_else(|| read_all(reader, |reader| reader.value(1)));
    if reader.is_past_limit && !kinds.contains(&"string") {
        return None;
    }
    let fits = |value: &Value| !kinds.contains(&"string") || is_among(kind_of(value), kinds);
    Some(value.filter(|value| !value.is_string() && fits(value)).unwrap_or_else(|| text.into()))
}

/// Nine letters and digits, which Mistral's templates insist on.
fn id(prompt_hash: u64, index: usize, name: &str, arguments: &Map<String, Value>) -> String {
    const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let call = serde_json::json!([index, name, arguments]).to_string();
    let hash = twox_hash::XxHash64::oneshot(prompt_hash, call.as_bytes());
    (0..9).map(|place| char::from(DIGITS[(hash / 62_u64.pow(place) % 62) as usize])).collect()
}
