//! What a filter or a method costs, paid before it runs: for its inputs, and for what some multiply.

use minijinja::value::ValueKind;
use minijinja::{Error, Value};

use super::budget::{Budget, CONVERTED, COPIED, SEARCHED, Size};
use super::failure;

/// Rust's formatting panics at 65,536 digits.
const MAX_PRECISION: u64 = 60_000;
/// `map('map', 'map', ...)` recurses once for each.
const MAX_MAP_ARGUMENTS: usize = 16;

pub(super) fn pay_for_call(budget: &Budget, name: &str, args: &[Value]) -> Result<(), Error> {
    let Some((value, rest)) = args.split_first() else { return Ok(()) };
    let (size, mut rest_size) = (budget.measure(value)?, Size::default());
    for arg in rest {
        let arg = budget.measure(arg)?;
        rest_size.values = rest_size.values.saturating_add(arg.values);
        rest_size.text = rest_size.text.saturating_add(arg.text);
    }
    let pass = |rate| budget.spend(size.steps(rate).saturating_add(rest_size.steps(rate)));
    let text = value.as_str().unwrap_or_default();
    let arg_text = |index: usize| rest.get(index).and_then(Value::as_str);
    // A string counts as a list of characters.
    let count = |value: &Value| value.as_str().map_or_else(|| value.len().unwrap_or(0), str::len);
    // The other arguments are read for each item.
    let each_item = || {
        budget.allocate_items(count(value))?;
        budget.spend(count(value).saturating_mul(1 + rest_size.steps(SEARCHED)))
    };
    let width = || match rest.first() {
        Some(named) if named.is_kwargs() => named.get_attr("width").ok()?.as_usize(),
        width => width?.as_usize(),
    };
    match name {
        "map" if rest.len() > MAX_MAP_ARGUMENTS => Err(failure("`map` has too many arguments")),
        // Each key is looked for in each mapping.
        "chain" if value.kind() == ValueKind::Map => {
            let steps = size.steps(SEARCHED).saturating_add(rest_size.steps(SEARCHED));
            budget.spend(steps.saturating_mul(size.values.saturating_add(rest_size.values)))
        }
        "chain" | "dict" | "zip" => {
            pass(SEARCHED)?;
            args.iter().try_for_each(|arg| budget.allocate_items(count(arg).saturating_mul(4)))
        }
        "items" | "keys" | "list" | "map" | "reject" | "rejectattr" | "select" | "selectattr" | "values" => {
            each_item()
        }
        "reverse" if value.kind() != ValueKind::String => each_item(),
        "batch" | "slice" => {
            each_item()?;
            budget.allocate_items(count(value).saturating_add(width().unwrap_or(0)).saturating_mul(2))
        }
        "dictsort" | "groupby" | "max" | "min" | "sort" | "unique" => {
            each_item()?;
            // The largest item may take part in every comparison.
            let mut largest = if value.kind() == ValueKind::Map { largest_value(budget, value)? } else { 0 };
            for item in value.try_iter().into_iter().flatten() {
                largest = largest.max(budget.measure(&item)?.steps(SEARCHED));
            }
            let comparisons = count(value).saturating_mul((count(value) + 1).ilog2() as usize);
            pass(CONVERTED)?;
            budget.spend(comparisons.saturating_mul(largest + 2 * rest_size.steps(CONVERTED)))
        }
        "endswith" | "startswith" => budget.spend(rest_size.steps(COPIED)),
        "find" | "rfind" => pass(SEARCHED),
        "lstrip" | "rstrip" | "strip" | "trim" if value.kind() == ValueKind::String => {
            // Each character may be looked for among those to remove.
            budget.spend((text.len() + 1).saturating_mul(4 + rest_size.text) / (2 * SEARCHED))?;
            pass(SEARCHED)
        }
        "trim" => budget.spend(size.steps(1).saturating_mul(1 + rest_size.text / CONVERTED)),
        "count" | "lines" | "replace" | "split" | "splitlines" if value.kind() == ValueKind::String => {
            pass(SEARCHED / 2)?;
            let found = match (name, arg_text(0)) {
                ("split", None) => {
                    pass(CONVERTED)?;
                    text.split_whitespace().count()
                }
                (_, pattern) => text.matches(pattern.unwrap_or("\n")).count(),
            };
            match name {
                "count" => budget.spend(found),
                "replace" => {
                    budget.spend(found)?;
                    budget.allocate(found.saturating_mul(arg_text(1).map_or(0, str::len)))
                }
                _ => budget.allocate_items(found).and_then(|()| budget.allocate(text.len())),
            }
        }
        "indent" => {
            pass(CONVERTED)?;
            budget.allocate(
                width().unwrap_or(4).saturating_mul(size.bytes().min(1 + text.matches('\n').count())),
            )
        }
        "format" | "printf" => {
            pass(CONVERTED)?;
            pay_for_format(budget, text, rest_size)
        }
        // Each line passes through every level of nesting.
        "pprint" => budget.spend(size.steps(CONVERTED).saturating_mul(32)),
        "tojson" => pass(CONVERTED / 2),
        _ => pass(CONVERTED),
    }
}

fn largest_value(budget: &Budget, mapping: &Value) -> Result<usize, Error> {
    let mut pairs = mapping.as_object().and_then(|object| object.try_iter_pairs()).into_iter().flatten();
    pairs.try_fold(0, |largest, (_, value)| Ok(budget.measure(&value)?.steps(SEARCHED).max(largest)))
}

fn pay_for_format(budget: &Budget, format: &str, args: Size) -> Result<(), Error> {
    let is_too_precise = |after_point: &str| {
        let digits = after_point.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        digits.parse().is_ok_and(|precision: u64| precision > MAX_PRECISION)
    };
    if format.split('.').skip(1).any(is_too_precise) {
        return Err(failure("the precision of a format is too large"));
    }
    if has_non_ascii_key(format) {
        return Err(failure("a key in a format must be ASCII"));
    }
    let widths = format.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let widest = widths.map(|digits| digits.parse().unwrap_or(usize::MAX)).max().unwrap_or(0);
    // Every field may print all the arguments.
    let bytes = format.matches(['%', '{']).count().saturating_mul(widest.saturating_add(args.bytes()));
    budget.allocate(bytes)?;
    budget.spend(bytes / (2 * CONVERTED))
}

/// minijinja steps through `%(key)s` and `{0[key]}` by bytes, and panics within a character.
fn has_non_ascii_key(format: &str) -> bool {
    let (mut in_field, mut in_key) = (false, false);
    let in_brackets = format.replace("{{", "").chars().any(|c| {
        match c {
            ']' => in_key = false,
            _ if in_key => {}
            '{' | '}' | ':' => in_field = c == '{',
            '[' => in_key = in_field,
            _ => {}
        }
        in_key && !c.is_ascii()
    });
    let starts_with_one = |rest: &str| rest.chars().take_while(|&c| c != ')').any(|c| !c.is_ascii());
    in_brackets || format.replace("%%", "").split("%(").skip(1).any(starts_with_one)
}
