//! The grammar of calls in a model's own syntax.

use serde_json::{Map, Value, json};

use super::lark::{self, Lark, any_of, marker};
use super::values::Values;
use super::xml;
use crate::constraint::literal;
use crate::conversation::Tool;
use crate::reply::rules::Calling;
use crate::reply::syntax::{ARGS, Body, CALL_ID, FUNCTION, GEMMA_QUOTE};

/// What stands between the markers of one call, or is one item of a list of calls. Unless `is_exact`, the values
/// may be any.
pub(super) fn of_tool(
    lark: &mut Lark,
    calling: &Calling,
    tool: &Tool,
    is_exact: bool,
) -> Result<String, String> {
    let (name, loose) = (tool.name(), loosened(tool.parameters()));
    let schema = if is_exact { tool.parameters() } else { &loose };
    let inner = |spelling| calling.inner(spelling).map(marker).unwrap_or_default();
    let object = |key: &str| {
        format!("{} {}", literal(&format!(r#"{{"name": "{name}", "{key}": "#)), json_arguments(schema))
    };
    let id = "/[a-zA-Z0-9]{9}/";
    let call = match calling.syntax.body {
        Body::Json(key) => format!(r#"{} "}}""#, object(key)),
        Body::JsonList => format!(r#"{} (", \"id\": \"" {id} "\"")? "}}""#, object("arguments")),
        Body::NameThenJson { has_id } => {
            let id = if has_id { format!("({} {id})?", inner(CALL_ID)) } else { String::new() };
            format!("{} {id} {} {}", literal(name), inner(ARGS), json_arguments(schema))
        }
        Body::Xml => {
            let head = literal(&format!("{}{name}>\n", FUNCTION[0]));
            format!("{head} {} {}", xml::arguments(lark, schema)?, literal(FUNCTION[1]))
        }
        Body::Gemma => {
            let arguments = Values::new(lark, schema, calling.inner(GEMMA_QUOTE)).arguments()?;
            format!(r#"{} {arguments} "}}""#, literal(&format!("call:{name}{{")))
        }
        Body::Python => {
            format!(
                r#"{} {} ")""#,
                literal(&format!("{name}(")),
                Values::new(lark, schema, None).arguments()?
            )
        }
    };
    Ok(lark.rule(&call))
}

/// All that follows an opening marker, up to and with the closing one, for calls of any of these `tools`.
pub(super) fn after_opening(lark: &mut Lark, calling: &Calling, tools: &[String]) -> String {
    let (syntax, mut body) = (calling.syntax, lark.rule(&any_of(tools)));
    if is_list(calling) {
        body = format!(r#""[" {} "]""#, one_or_more(calling, &body));
    }
    let (padding, close) = (literal(syntax.padding), calling.close.as_ref().map(marker).unwrap_or_default());
    lark.rule(&format!("{padding} {body} {padding} {close}"))
}

/// A reply of nothing but calls, from what follows an opening.
pub(super) fn only_calls(calling: &Calling, after_opening: &str) -> String {
    let opening = match &calling.open {
        open if !calling.may_be_bare => marker(open),
        open if open.token.is_some() => format!("{}?", marker(open)),
        _ => String::new(),
    };
    let block = format!("{opening} {after_opening}");
    if is_list(calling) { block } else { one_or_more(calling, &block) }
}

fn is_list(calling: &Calling) -> bool {
    matches!(calling.syntax.body, Body::JsonList | Body::Python)
}

fn one_or_more(calling: &Calling, call: &str) -> String {
    let separators: Vec<_> = calling.syntax.separators.iter().copied().map(literal).collect();
    match calling.is_single || separators.is_empty() {
        true => call.into(),
        false => format!("{call} ({} {call})*", any_of(&separators)),
    }
}

/// The same keys, with any values.
fn loosened(schema: &Value) -> Value {
    let keys = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    json!({"properties": keys.map(|key| (key.clone(), true.into())).collect::<Map<_, _>>()})
}

fn json_arguments(schema: &Value) -> String {
    let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
    // A function has no use for arguments that it does not list, but only a plain list can be closed.
    let is_listed = |key: &Value| key.as_str().is_some_and(|key| schema["properties"].get(key).is_some());
    let may_have_more = [
        "additionalProperties",
        "patternProperties",
        "minProperties",
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
        "enum",
        "const",
    ];
    if may_have_more.iter().all(|keyword| schema.get(keyword).is_none())
        && schema["required"].as_array().into_iter().flatten().all(is_listed)
    {
        schema["additionalProperties"] = false.into();
    }
    schema["type"] = "object".into();
    lark::json(schema)
}
