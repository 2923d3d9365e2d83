//! Runs a filter or a method as if the template's text had no marks, and carries the marks into its result.

use minijinja::value::ValueKind;
use minijinja::{Error, Value};

use super::budget::{Budget, CONVERTED, COPIED, SEARCHED};
use super::costs::pay_for_call;
use super::marks::{self, is_marked, unmarked};

/// What a call costs, however small its arguments.
pub(super) const CALL_STEPS: usize = 8;

/// A filter or a method. The value that it applies to is the first argument.
pub(super) type Builtin<'a> = &'a dyn Fn(&[Value]) -> Result<Value, Error>;

pub(super) fn call(budget: &Budget, name: &str, args: &[Value], builtin: Builtin) -> Result<Value, Error> {
    budget.spend(CALL_STEPS)?;
    let Some(value) = args.first() else { return builtin(args) };
    let run = |args: &[Value]| {
        pay_for_call(budget, name, args)?;
        budget.admit(builtin(args)?)
    };
    let plain_where = |is_read: &dyn Fn(usize) -> bool| -> Result<Vec<Value>, Error> {
        let plain =
            |(index, arg): (usize, &Value)| if is_read(index) { budget.plain(arg) } else { Ok(arg.clone()) };
        args.iter().enumerate().map(plain).collect()
    };
    match name {
        // These only pick or move values, and read no text but that of some arguments.
        "first" | "last" | "length" => budget.reach_into(value, COPIED).and_then(|()| builtin(args)),
        "attr" | "get" => {
            budget.reach_into(value, SEARCHED).and_then(|()| builtin(&plain_where(&|index| index == 1)?))
        }
        "batch" | "chain" | "dict" | "items" | "keys" | "list" | "reverse" | "slice" | "values" | "zip" => {
            run(args)
        }
        "map" => run(&plain_where(&|index| index == 1)?),
        "reject" | "rejectattr" | "select" | "selectattr" => run(&plain_where(&|index| index > 0)?),
        "safe" | "string" if args.len() == 1 => budget.admit(builtin(&[budget.text(value)?])?),
        // These would print any other value as minijinja does, and not as Python does.
        "capitalize" | "lower" | "title" | "trim" | "upper"
            if matches!(value.kind(), ValueKind::Number | ValueKind::Seq | ValueKind::Map) =>
        {
            call(budget, name, &[&[budget.text(value)?], &args[1..]].concat(), builtin)
        }
        _ => {
            let plain = plain_where(&|_| true)?;
            let result = run(&plain)?;
            // Groups would lose their attributes if they were built again.
            if name == "groupby" || result.as_str().is_none() && result.as_object().is_none() {
                return Ok(result);
            }
            Ok(with_marks(budget, name, args, &plain, &result, &run)?.unwrap_or(result))
        }
    }
}

/// `result`, which came of the `plain` arguments, with the marks that `args` give it, if there are any.
fn with_marks(
    budget: &Budget,
    name: &str,
    args: &[Value],
    plain: &[Value],
    result: &Value,
    run: Builtin,
) -> Result<Option<Value>, Error> {
    if args.iter().all(is_own) {
        let size = budget.measure(result)?;
        budget.spend(size.steps(CONVERTED))?;
        budget.allocate(size.text.saturating_mul(4))?;
        return Ok(marks::change_text(result, &|text| Some(marks::mark(text))));
    }
    fn arg_text(args: &[Value], index: usize) -> &str {
        args.get(index).and_then(Value::as_str).unwrap_or_default()
    }
    let (text, plain_text) = (arg_text(args, 0), arg_text(plain, 0));
    let new = if name == "replace" { arg_text(args, 2) } else { "" };
    let is_format = matches!(name, "format" | "printf");
    if args[0].as_str().is_some() && !marks::may_be_marked(text) && new.is_empty() && !is_format {
        return Ok(None);
    }
    budget.spend(text.len() / (2 * CONVERTED))?;
    let mut reader = Reader { text, plain: plain_text };
    let marked = match name {
        "lstrip" | "rstrip" | "strip" | "trim" => {
            result.as_str().and_then(|kept| reader.find(kept)).map(Value::from)
        }
        "lines" | "split" | "splitlines" => {
            let separator = arg_text(plain, 1).len();
            let pieces = result.try_iter()?.map(|piece| {
                let found = marks::like(&piece, reader.find(piece.as_str()?)?.into());
                reader.take(separator);
                Some(found)
            });
            pieces.collect()
        }
        "replace" => {
            let old = arg_text(plain, 1);
            let most =
                args.get(3).and_then(Value::as_usize).map_or(usize::MAX, |most| most.saturating_add(1));
            let mut replaced = String::new();
            for (index, piece) in plain_text.splitn(most, old).enumerate() {
                if index > 0 {
                    budget.allocate(new.len())?;
                    reader.take(old.len());
                    replaced += new;
                }
                replaced += reader.take(piece.len());
            }
            Some(replaced.into())
        }
        // A character may become several, but never none.
        "capitalize" | "lower" | "title" | "upper" => {
            let changed = result.as_str().filter(|changed| changed.chars().count() == text.chars().count());
            let like = |(c, was)| if is_marked(was) { marks::marked(c) } else { c };
            changed.map(|changed| marks::like(result, changed.chars().zip(text.chars()).map(like).collect()))
        }
        // The rest are run again with marks, and that is kept if it comes to the same.
        _ => {
            let args = match name {
                _ if is_format => {
                    let format = with_plain_fields(text, if name == "printf" { '%' } else { '{' });
                    [&[marks::like(&args[0], format)], &args[1..]].concat()
                }
                "indent" => [&[text.replace(marks::marked('\n'), "\n").into()], &plain[1..]].concat(),
                _ => [&args[..1], &plain[1..]].concat(),
            };
            let Ok(again) = run(&args) else { return Ok(None) };
            return Ok((budget.plain(&again)? == *result).then_some(again));
        }
    };
    marked.map(|marked| budget.admit(marked)).transpose()
}

/// Whether all the text in `value` is the template's.
fn is_own(value: &Value) -> bool {
    match (value.as_str(), value.as_object()) {
        (Some(text), _) => text.chars().all(is_marked),
        (_, Some(object)) if value.kind() == ValueKind::Map => {
            let mut pairs = object.try_iter_pairs().into_iter().flatten();
            pairs.all(|(key, item)| (value.is_kwargs() || is_own(&key)) && is_own(&item))
        }
        (_, Some(object)) => object.try_iter().into_iter().flatten().all(|item| is_own(&item)),
        _ => true,
    }
}

/// Goes through a text that has marks, by the lengths of its plain form.
struct Reader<'a> {
    text: &'a str,
    plain: &'a str,
}

impl<'a> Reader<'a> {
    fn take(&mut self, plain_len: usize) -> &'a str {
        let (mut rest, mut taken) = (self.text.chars(), 0);
        while taken < plain_len
            && let Some(c) = rest.next()
        {
            taken += unmarked(c).len_utf8();
        }
        let (text, rest) = self.text.split_at(self.text.len() - rest.as_str().len());
        (self.text, self.plain) = (rest, &self.plain[taken..]);
        text
    }

    /// Takes up to the end of `piece`, and gives that piece with its marks.
    fn find(&mut self, piece: &str) -> Option<&'a str> {
        self.take(self.plain.find(piece)?);
        Some(self.take(piece.len()))
    }
}

/// A format whose fields, `{...}` or `%...s`, have no marks, so that they are recognised.
fn with_plain_fields(format: &str, opening: char) -> String {
    let mut open = None;
    let reveal = |c| {
        let (plain, was_open) = (unmarked(c), open.is_some());
        open = match (open, plain) {
            (None, _) if plain == opening => Some(plain),
            (Some('%'), '(') => Some(plain),
            (Some('('), ')') => Some('%'),
            (Some('{'), '{' | '}') | (Some('%'), '%' | 'a'..='z' | 'A'..='Z') => None,
            _ => open,
        };
        if was_open || open.is_some() || (opening, plain) == ('{', '}') { plain } else { c }
    };
    format.chars().map(reveal).collect()
}

/// Python's `separator.join(items)`.
pub(super) fn join(budget: &Budget, separator: &Value, items: &Value) -> Result<Value, Error> {
    pay_for_call(budget, "list", std::slice::from_ref(items))?;
    let separator = budget.text(separator)?;
    let mut joined = String::new();
    for (index, item) in items.try_iter()?.enumerate() {
        for text in [&separator, &budget.text(&item)?].into_iter().skip(usize::from(index == 0)) {
            let text = text.as_str().unwrap_or_default();
            budget.allocate(text.len())?;
            joined += text;
        }
    }
    budget.admit(joined.into())
}
