//! A grammar in the making.

use serde_json::{Value, json};

use crate::constraint::{Constraint, literal};
use crate::reply::unread::Marker;

/// Any text, line breaks included.
pub(super) const ANY: &str = "/(?s:.*)/";

pub(super) struct Lark {
    definitions: String,
    names: usize,
    /// The end tokens, each after a comma.
    ends: String,
}

impl Lark {
    pub(super) fn new(end_tokens: &[u32]) -> Self {
        let ends = end_tokens.iter().map(|end| format!(",{end}")).collect();
        Self { definitions: String::new(), names: 0, ends }
    }

    /// Any token but this one. End tokens are left out, or each would have to be tried at every step.
    pub(super) fn other_than(&self, token: u32) -> String {
        format!("<[^{token}{}]>", self.ends)
    }

    /// A name for a rule that is defined later.
    pub(super) fn name(&mut self) -> String {
        self.names += 1;
        format!("r{}", self.names)
    }

    pub(super) fn define(&mut self, name: &str, expression: &str) {
        self.definitions += &format!("{name}: {expression}\n");
    }

    pub(super) fn rule(&mut self, expression: &str) -> String {
        let name = self.name();
        self.define(&name, expression);
        name
    }

    /// Like a rule, but matched as one piece, which may use `&` and `~`.
    pub(super) fn terminal(&mut self, expression: &str) -> String {
        let name = self.name().to_uppercase();
        self.define(&name, expression);
        name
    }

    /// Any text up to the first `marker`, and that.
    pub(super) fn through(&mut self, marker: &Marker) -> String {
        if let Some(token) = marker.token {
            return format!("{}* <[{token}]>", self.other_than(token));
        }
        let name = self.name();
        self.define(&format!("{name}[lazy]"), &format!("{ANY} {}", literal(&marker.spelling)));
        name
    }

    /// The `items` in their order with `separator` between them, of which those that are not required may lack.
    pub(super) fn sequence(&mut self, items: &[(String, bool)], separator: &str) -> String {
        let Some(first) = items.iter().position(|&(_, is_required)| is_required) else {
            return if items.is_empty() {
                literal("")
            } else {
                format!("{}?", self.some_of(items, separator))
            };
        };
        let part = |(index, (item, is_required)): (usize, &(String, bool))| match index.cmp(&first) {
            std::cmp::Ordering::Less => format!("({item} {separator})?"),
            std::cmp::Ordering::Equal => item.clone(),
            std::cmp::Ordering::Greater => {
                format!("({separator} {item}){}", if *is_required { "" } else { "?" })
            }
        };
        items.iter().enumerate().map(part).collect::<Vec<_>>().join(" ")
    }

    /// At least one of the `items`. Halving them keeps the grammar both small and shallow.
    fn some_of(&mut self, items: &[(String, bool)], separator: &str) -> String {
        if let [(item, _)] = items {
            return self.rule(item);
        }
        let (left, right) = items.split_at(items.len() / 2);
        let (left, right) = (self.some_of(left, separator), self.some_of(right, separator));
        self.rule(&format!("{left} ({separator} {right})? | {right}"))
    }

    /// Refuses early what could not be compiled, were `more` bytes to be added.
    pub(super) fn check_size(&self, more: usize) -> Result<(), String> {
        match self.definitions.len() + more > Constraint::MAX_BYTES {
            true => Err(format!("the grammar grows beyond {} bytes", Constraint::MAX_BYTES)),
            false => Ok(()),
        }
    }

    pub(super) fn finish(self, start: &str) -> String {
        format!("start: {start}\n{}", self.definitions)
    }
}

pub(super) fn any_of(alternatives: &[String]) -> String {
    format!("({})", alternatives.join(" | "))
}

/// A marker whose token, if it has one, spells all of it.
pub(super) fn marker(marker: &Marker) -> String {
    marker.token.map_or_else(|| literal(&marker.spelling), |token| format!("<[{token}]>"))
}

/// For a terminal: the texts that do not hold `text`.
pub(super) fn without(text: &str) -> String {
    format!("~({ANY} {} {ANY})", literal(text))
}

/// From `least` to `most` of `item`.
pub(super) fn repeated(item: &str, least: u64, most: Option<u64>) -> String {
    match most {
        Some(0) => literal(""),
        Some(most) => format!("({item}){{{least},{most}}}"),
        None if least == 0 => format!("({item})*"),
        None => format!("({item}){{{least},}}"),
    }
}

/// JSON that fits `schema`, which is an object, spaced as templates write it.
pub(super) fn json(mut schema: Value) -> String {
    schema["x-guidance"] =
        json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": "});
    format!("%json {schema}")
}
