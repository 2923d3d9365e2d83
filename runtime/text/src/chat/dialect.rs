//! Makes minijinja behave as Jinja2 does under transformers.

use minijinja::value::{Kwargs, Rest, ValueKind, from_args};
use minijinja::{AutoEscape, Environment, Error, State, Value, filters, functions};
use minijinja_contrib::pycompat;

use super::{budget, clock, failure, json, source};

/// minijinja's sums of three of these do not overflow, on 32 bits either.
const MAX_RANGE_BOUND: usize = 1 << 29;

pub(super) fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_debug(false);
    environment.set_recursion_limit(100);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(call_method);
    environment.set_formatter(|out, state, value| {
        budget::spend_on(state, value)?;
        minijinja::escape_formatter(out, state, value)
    });

    environment.add_function("raise_exception", |message: String| Err::<Value, _>(failure(message)));
    if clock::AVAILABLE {
        environment.add_function("strftime_now", clock::strftime_now);
    }
    environment.add_function(
        "range",
        |state: &State, start: isize, stop: Option<isize>, step: Option<isize>| {
            if [Some(start), stop, step]
                .into_iter()
                .flatten()
                .any(|bound| bound.unsigned_abs() > MAX_RANGE_BOUND)
            {
                return Err(failure("the bounds of a range are too large"));
            }
            functions::range(start, stop, step).and_then(|range| budget::metered(state, range))
        },
    );
    let constructors = [
        ("dict", Value::from_function(functions::dict)),
        ("namespace", Value::from_function(functions::namespace)),
    ];
    for (name, builtin) in constructors {
        environment.add_function(name, move |state: &State, args: Rest<Value>| {
            builtin.call(state, &args).and_then(|made| budget::metered(state, made))
        });
    }
    environment.remove_global("debug");
    // The built-in one panics on zero.
    environment.add_test("divisibleby", |state: &State, left: Value, right: Value| {
        let remainder =
            state.env().compile_expression("left % right")?.eval(minijinja::context! { left, right })?;
        Ok::<_, Error>(!remainder.is_true())
    });
    environment.add_test("iterable", is_collection);
    environment.add_test("sequence", is_collection);

    meter_filters(&mut environment);
    environment.add_filter(source::METERED, budget::metered);
    environment.add_filter(source::TIMES, budget::times);
    environment.add_filter(source::SPEND, |state: &State, bytes| budget::spend(state, bytes).map(|()| false));
    environment.add_filter("tojson", json::tojson);
    environment.add_filter("trim", trim);
    environment.add_filter("replace", |state: &State, text: String, args: Rest<Value>| {
        call_method(state, &text.into(), "replace", &args)
    });
    environment.add_filter(
        "join",
        |state: &State, items: Value, separator: Option<String>, named: Kwargs| {
            let items = match named.get::<Option<&str>>("attribute")? {
                Some(name) => items.try_iter()?.map(|item| item.get_attr(name)).collect::<Result<_, _>>()?,
                None => items,
            };
            call_method(state, &separator.unwrap_or_default().into(), "join", &[items])
        },
    );
    for name in ["length", "count"] {
        environment.add_filter(
            name,
            |value: &Value| if value.is_undefined() { Ok(0) } else { filters::length(value) },
        );
    }
    environment
}

/// Python's methods.
fn call_method(state: &State, value: &Value, method: &str, args: &[Value]) -> Result<Value, Error> {
    match (method, value.as_str(), args) {
        (source::METERED, ..) => return budget::metered(state, value.clone()),
        (source::SLICE, ..) => return slice(state, value, args),
        // pycompat would count for ever.
        ("count", Some(text), [part]) if part.as_str() == Some("") => {
            return Ok((text.chars().count() + 1).into());
        }
        _ => {}
    }
    if value.as_str().is_some() {
        budget::spend_on_call(state, method, value, args)?;
    }
    pycompat::unknown_method_callback(state, value, method, args)
}

/// Python's `value[start:stop:step]`. minijinja's own panics on an empty value with a negative step.
fn slice(state: &State, value: &Value, args: &[Value]) -> Result<Value, Error> {
    let (start, stop, step): (Option<i64>, Option<i64>, Option<i64>) = from_args(args)?;
    let step = step.unwrap_or(1);
    if step == 0 {
        return Err(failure("the step of a slice is zero"));
    }
    let indices = |len: usize| {
        let (len, least) = (len as i64, if step > 0 { 0 } else { -1 });
        let within = |bound: i64| (if bound < 0 { bound + len } else { bound }).clamp(least, least + len);
        let (first, end) = if step > 0 { (0, len) } else { (len - 1, -1) };
        let (first, end) = (start.map_or(first, within), stop.map_or(end, within));
        let all = std::iter::successors(Some(first), move |index| index.checked_add(step));
        all.take_while(move |&index| if step > 0 { index < end } else { index > end })
            .map(|index| index as usize)
    };
    if let Some(text) = value.as_str() {
        budget::spend(state, text.len())?;
        let chars: Vec<char> = text.chars().collect();
        return Ok(indices(chars.len()).map(|index| chars[index]).collect::<String>().into());
    }
    if value.kind() == ValueKind::Map {
        return Err(failure("a mapping cannot be sliced"));
    }
    let items: Vec<Value> = value.try_iter()?.collect();
    budget::spend(state, items.len())?;
    budget::metered(state, indices(items.len()).map(|index| items[index].clone()).collect())
}

/// Makes the built-in filters that copy their input pay for it.
fn meter_filters(environment: &mut Environment) {
    macro_rules! functions {
        ($($name:ident)*) => { [$((stringify!($name), Value::from_function(filters::$name))),*] };
    }
    let builtins = functions!(
        batch capitalize chain dictsort escape format groupby indent lines list lower map max min pprint reject
        rejectattr reverse safe select selectattr slice sort split string sum title unique upper zip
    );
    for (name, builtin) in builtins.into_iter().chain([("e", Value::from_function(filters::escape))]) {
        environment.add_filter(name, move |state: &State, args: Rest<Value>| {
            if let Some((value, others)) = args.split_first() {
                budget::spend_on_call(state, name, value, others)?;
                if name == "sort" {
                    check_sort_keys(value, others)?;
                }
            }
            builtin.call(state, &args).and_then(budget::eager)
        });
    }
}

/// minijinja takes an item whose key cannot be looked up as equal to any other. That is no order, and sorting
/// by it can panic. Jinja2 fails on such an item.
fn check_sort_keys(items: &Value, args: &[Value]) -> Result<(), Error> {
    let Some(named) = args.last().filter(|last| last.is_kwargs()) else { return Ok(()) };
    let attribute = named.get_attr("attribute")?;
    let paths: Vec<_> =
        attribute.as_str().unwrap_or_default().split(',').filter(|path| !path.is_empty()).collect();
    let path = match paths[..] {
        [] => attribute.as_str(),
        [path] => Some(path.trim()),
        // With several keys, a missing one has its place in the order.
        _ => None,
    };
    let Some(path) = path else { return Ok(()) };
    let step = |item: Value, part: &str| match part.parse() {
        Ok(index) => item.get_item_by_index(index),
        Err(_) => item.get_attr(part),
    };
    items.try_iter()?.try_for_each(|item| path.split('.').try_fold(item, step).map(drop))
}

/// In Python strings and mappings count as sequences, and `None` does not.
fn is_collection(value: &Value) -> bool {
    use ValueKind::{Iterable, Map, Seq, String, Undefined};
    matches!(value.kind(), Undefined | String | Seq | Map | Iterable)
}

fn trim(state: &State, text: String, chars: Option<&str>) -> Result<String, Error> {
    budget::spend(state, text.len())?;
    let is_trimmed = |c: char| match chars {
        Some(chars) => chars.contains(c),
        // Python also counts the four ASCII separators as space.
        None => c.is_whitespace() || ('\x1c'..='\x1f').contains(&c),
    };
    Ok(text.trim_matches(is_trimmed).into())
}
