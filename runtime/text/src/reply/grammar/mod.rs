//! One grammar for a whole reply: reasoning, then calls, constrained text or free text.

mod calls;
mod keywords;
mod lark;
mod strings;
mod values;
mod xml;

use quernel_base::error::TokenError;

use self::lark::{ANY, Lark, marker};
use super::rules::{Calling, Rules, Thought};
use crate::constraint::{Constraint, literal};
use crate::conversation::{Chat, Tool, ToolChoice};
use crate::tokenizer::Tokenizer;

/// The grammar for the reply to `chat`, if it needs another than the `caller`'s own constraint.
pub(super) fn for_reply(
    tokenizer: &Tokenizer,
    chat: &Chat,
    rules: &Rules,
    caller: Option<&Constraint>,
) -> Result<Option<Constraint>, TokenError> {
    let mut lark = Lark::new(tokenizer.end_tokens());
    let thought = rules.open_thought.as_ref().or(rules.thoughts.first());
    let answer = match (&rules.calling, caller) {
        (Some(calling), _) if chat.must_call() => {
            calls::only_calls(calling, &any_call(&mut lark, chat, calling)?)
        }
        (Some(calling), Some(caller)) => {
            format!(
                "({} | {})",
                calls::only_calls(calling, &any_call(&mut lark, chat, calling)?),
                caller.lark_rule()
            )
        }
        (Some(calling), None) if chat.tools.iter().any(Tool::is_strict) => {
            let call = any_call(&mut lark, chat, calling)?;
            text_with_calls(&mut lark, calling, &call)
        }
        (None, Some(caller)) if thought.is_some() => caller.lark_rule().into(),
        _ => return Ok(None),
    };
    // Free text of any tokens has room for reasoning.
    let is_free = |calling: &Calling| {
        !chat.must_call() && caller.is_none() && calling.open.token.is_some() && !calling.may_be_bare
    };
    let reasoning = match thought.filter(|_| !rules.calling.as_ref().is_some_and(is_free)) {
        Some(thought) => reasoning(&mut lark, thought, rules.open_thought.is_some()),
        None => String::new(),
    };
    let compiled = Constraint::grammar(tokenizer, &lark.finish(&format!("{reasoning} {answer}")));
    compiled.map(Some).map_err(|error| match error {
        TokenError::InvalidConstraint { reason } if rules.calling.is_some() => {
            TokenError::InvalidTool { reason: format!("a schema cannot be enforced: {reason}") }
        }
        error => error,
    })
}

fn reasoning(lark: &mut Lark, thought: &Thought, is_open: bool) -> String {
    let rest = format!("{} {}", lark.through(&thought.close), literal(thought.kind.gap));
    match thought.open.token {
        _ if is_open => rest,
        Some(token) => format!("(<[{token}]> {} {rest})?", literal(thought.kind.label)),
        None => format!("({} {rest})?", literal(&thought.open.spelling)),
    }
}

/// What follows the opening of a call of any tool that may be called.
fn any_call(lark: &mut Lark, chat: &Chat, calling: &Calling) -> Result<String, TokenError> {
    let is_allowed =
        |tool: &&Tool| !matches!(&chat.tool_choice, ToolChoice::Named(name) if name != tool.name());
    let of_tool = |tool: &Tool| {
        calls::of_tool(lark, calling, tool, chat.must_call() || tool.is_strict()).map_err(|fault| {
            TokenError::InvalidTool { reason: format!("in the schema of `{}`, {fault}", tool.name()) }
        })
    };
    let tools = chat.tools.iter().filter(is_allowed).map(of_tool).collect::<Result<Vec<_>, _>>()?;
    Ok(calls::after_opening(lark, calling, &tools))
}

/// Any text, in which each opening marker is followed by a `call`.
fn text_with_calls(lark: &mut Lark, calling: &Calling, call: &str) -> String {
    let open = &calling.open;
    if calling.may_be_bare {
        let text = format!(r"{ANY} & ~/\s*\{{(?s:.*)/ & {}", lark::without(&open.spelling));
        return format!("({} | {})", calls::only_calls(calling, call), lark.terminal(&text));
    }
    match open.token {
        Some(token) => format!("({} | {} {call})*", lark.other_than(token), marker(open)),
        None => format!("({} {call})* {}", lark.through(open), lark.terminal(ANY)),
    }
}
