//! Makes minijinja behave as Jinja2 does under transformers, with all that it offers on a budget.

use std::sync::Arc;

use minijinja::value::{Kwargs, Rest, ValueKind, from_args};
use minijinja::{AutoEscape, Environment, Error, State, Value, filters, functions, tests};
use minijinja_contrib::pycompat;

use super::budget::{self, Budget, CONVERTED, SEARCHED};
use super::namespace::Namespace;
use super::{calls, clock, failure, hooks, json, marks};

/// The most scopes that can be open.
pub(super) const MAX_FRAMES: usize = 100;
/// minijinja's sums of three of these do not overflow, on 32 bits either.
const MAX_RANGE_BOUND: usize = 1 << 29;
/// What it costs to compile a short expression.
const EXPRESSION_STEPS: usize = 100;

type Function = fn(&Budget, &State, &[Value]) -> Result<Value, Error>;

/// It starts empty, so that nothing escapes the budget by being forgotten.
pub(super) fn environment(budget: &Arc<Budget>) -> Environment<'static> {
    let mut environment = Environment::empty();
    environment.set_debug(false);
    environment.set_recursion_limit(MAX_FRAMES);
    let for_methods = budget.clone();
    environment.set_unknown_method_callback(move |state, value, method, args| {
        call_method(&for_methods, state, method, &[std::slice::from_ref(value), args].concat())
    });
    let for_output = budget.clone();
    environment.set_formatter(move |out, state, value| {
        let mut text = for_output.text(value)?;
        if state.auto_escape() != AutoEscape::None && !value.is_safe() {
            text = for_output.plain(value)?;
            for_output.spend(for_output.measure(&text)?.steps(CONVERTED))?;
        }
        for_output.allocate(text.as_str().map_or(0, str::len))?;
        minijinja::escape_formatter(out, state, &text)
    });
    hooks::add_to(&mut environment, budget);
    add_functions(&mut environment, budget);
    add_filters(&mut environment, budget);
    add_tests(&mut environment, budget);
    environment
}

fn on_budget(
    budget: &Arc<Budget>,
    function: impl Fn(&Budget, &State, &[Value]) -> Result<Value, Error> + Send + Sync + 'static,
) -> impl Fn(&State, Rest<Value>) -> Result<Value, Error> + Send + Sync + 'static {
    let budget = budget.clone();
    move |state: &State, args: Rest<Value>| function(&budget, state, &args)
}

/// Pairs of a name and a function as a value.
macro_rules! named {
    ($($($name:literal)|+ => $function:expr),* $(,)?) => {
        [$((&[$($name),+][..], Value::from_function($function))),*]
            .into_iter()
            .flat_map(|(names, function)| names.iter().map(move |&name| (name, function.clone())))
    };
}

fn add_functions(environment: &mut Environment, budget: &Arc<Budget>) {
    let functions: [(_, Function); 5] = [
        ("dict", dict),
        ("namespace", namespace),
        ("raise_exception", |budget, _, args| {
            let (message,) = from_args(args)?;
            Err(failure(budget.plain(message)?.to_string()))
        }),
        ("range", range),
        ("strftime_now", |budget, _, args| {
            let (format,) = from_args(args)?;
            let format = [budget.plain(format)?];
            let (format,) = from_args(&format)?;
            clock::strftime_now(budget, format).map(Value::from)
        }),
    ];
    for (name, function) in functions {
        if name != "strftime_now" || clock::AVAILABLE {
            environment.add_function(name, on_budget(budget, function));
        }
    }
}

fn dict(budget: &Budget, state: &State, args: &[Value]) -> Result<Value, Error> {
    calls::call(budget, "dict", args, &|args| Value::from_function(functions::dict).call(state, args))
}

fn namespace(budget: &Budget, state: &State, args: &[Value]) -> Result<Value, Error> {
    let (namespace, attributes) = (Namespace::default(), dict(budget, state, args)?);
    for name in attributes.try_iter()? {
        let text = name.as_str().ok_or_else(|| failure("the names in a namespace must be strings"))?;
        budget.allocate(text.len())?;
        namespace.set(text, attributes.get_item(&name)?);
    }
    Ok(Value::from_object(namespace))
}

fn range(budget: &Budget, _: &State, args: &[Value]) -> Result<Value, Error> {
    let (start, stop, step): (isize, Option<isize>, Option<isize>) = from_args(args)?;
    if [Some(start), stop, step].into_iter().flatten().any(|bound| bound.unsigned_abs() > MAX_RANGE_BOUND) {
        return Err(failure("the bounds of a range are too large"));
    }
    budget.admit(functions::range(start, stop, step)?)
}

/// Python's methods. The first argument is the value whose method it is.
fn call_method(budget: &Budget, state: &State, method: &str, args: &[Value]) -> Result<Value, Error> {
    match (method, args) {
        ("join", [separator, items]) if separator.as_str().is_some() => calls::join(budget, separator, items),
        _ => calls::call(budget, method, args, &|args| match (method, args[0].as_str(), &args[1..]) {
            // pycompat would count for ever.
            ("count", Some(text), [part]) if part.as_str() == Some("") => {
                Ok((text.chars().count() + 1).into())
            }
            (.., rest) => pycompat::unknown_method_callback(state, &args[0], method, rest),
        }),
    }
}

fn add_filters(environment: &mut Environment, budget: &Arc<Budget>) {
    macro_rules! built_in {
        ($($name:ident)*) => { [$((stringify!($name), Value::from_function(filters::$name))),*] };
    }
    // These take no longer on a large value.
    environment.add_filter("abs", filters::abs);
    environment.add_filter("bool", filters::bool);
    environment.add_filter("d", filters::default);
    environment.add_filter("default", filters::default);
    environment.add_filter("round", filters::round);
    let built_in = built_in!(
        attr batch capitalize dictsort escape first float format groupby indent int items last lines list lower map
        max min pprint reject rejectattr reverse safe select selectattr slice sort split string sum title unique
        upper zip
    );
    let for_json = budget.clone();
    let others = named!(
        "chain" => chain,
        "count" | "length" => |value: &Value| if value.is_undefined() { Ok(0) } else { filters::length(value) },
        "e" => filters::escape,
        "tojson" => move |value: &Value, named: Kwargs| json::tojson(&for_json, value, named),
        "trim" => trim,
    );
    for (name, builtin) in built_in.into_iter().chain(others) {
        let filter = move |budget: &Budget, state: &State, args: &[Value]| {
            // As methods, these two are other things.
            let kind = match name {
                "count" => "length",
                "format" => "printf",
                _ => name,
            };
            calls::call(budget, kind, args, &|args| {
                if let ("sort", [items, rest @ ..]) = (name, args) {
                    check_sort_keys(items, rest)?;
                }
                builtin.call(state, args)
            })
        };
        environment.add_filter(name, on_budget(budget, filter));
    }
    environment.add_filter("join", on_budget(budget, join));
    environment.add_filter("replace", on_budget(budget, replace));
}

/// minijinja's own gives a view of its inputs, which gets slower with each that is put on it.
fn chain(state: &State, first: Value, rest: Rest<Value>) -> Result<Value, Error> {
    let view = filters::chain(state, first, rest)?;
    match view.kind() {
        ValueKind::Map => view.try_iter()?.map(|key| view.get_item(&key).map(|item| (key, item))).collect(),
        _ => budget::to_list(&view),
    }
}

fn join(budget: &Budget, _: &State, args: &[Value]) -> Result<Value, Error> {
    let (items, separator, named): (Value, Option<Value>, Kwargs) = from_args(args)?;
    let items = match named.get::<Option<&str>>("attribute")? {
        Some(name) => {
            let name = marks::unmark(name);
            let pick = |args: &[Value]| args[0].try_iter()?.map(|item| item.get_attr(&name)).collect();
            calls::call(budget, "map", &[items, name.as_str().into()], &pick)?
        }
        None => items,
    };
    calls::join(budget, &separator.unwrap_or_default(), &items)
}

fn replace(budget: &Budget, state: &State, args: &[Value]) -> Result<Value, Error> {
    let (value, rest): (&Value, &[Value]) = from_args(args)?;
    call_method(budget, state, "replace", &[&[budget.text(value)?], rest].concat())
}

fn trim(text: String, chars: Option<&str>) -> String {
    let is_trimmed = |c: char| match chars {
        Some(chars) => chars.contains(c),
        // Python also counts the four ASCII separators as space.
        None => c.is_whitespace() || ('\x1c'..='\x1f').contains(&c),
    };
    text.trim_matches(is_trimmed).into()
}

fn add_tests(environment: &mut Environment, budget: &Arc<Budget>) {
    // These take no longer on a large value.
    macro_rules! add {
        ($($($name:literal)|+ => $test:expr),* $(,)?) => { $($(environment.add_test($name, $test);)+)* };
    }
    add!(
        "boolean" => tests::is_boolean,
        "defined" => tests::is_defined,
        "escaped" | "safe" => tests::is_safe,
        "even" => tests::is_even,
        "false" => tests::is_false,
        "float" => tests::is_float,
        "int" | "integer" => tests::is_integer,
        "iterable" | "sequence" => is_collection,
        "mapping" => tests::is_mapping,
        "none" => tests::is_none,
        "number" => tests::is_number,
        "odd" => tests::is_odd,
        "string" => tests::is_string,
        "true" => tests::is_true,
        "undefined" => tests::is_undefined,
    );
    let reading = named!(
        "!=" | "ne" => tests::is_ne,
        "<" | "lessthan" | "lt" => tests::is_lt,
        "<=" | "le" => tests::is_le,
        "==" | "eq" | "equalto" => tests::is_eq,
        ">" | "greaterthan" | "gt" => tests::is_gt,
        ">=" | "ge" => tests::is_ge,
        "divisibleby" => is_divisible,
        "endingwith" => tests::is_endingwith,
        "filter" => tests::is_filter,
        "in" => tests::is_in,
        "lower" => tests::is_lower,
        "sameas" => tests::is_sameas,
        "startingwith" => tests::is_startingwith,
        "test" => tests::is_test,
        "upper" => tests::is_upper,
    );
    for (name, builtin) in reading {
        let test = move |budget: &Budget, state: &State, args: &[Value]| {
            budget.spend(calls::CALL_STEPS)?;
            let read = |(index, arg): (usize, &Value)| match name {
                "in" if index == 1 => hooks::searched(budget, arg),
                "sameas" if arg.as_object().is_some() => Ok(arg.clone()),
                "divisibleby" => budget.spend(EXPRESSION_STEPS).map(|()| arg.clone()),
                "endingwith" | "startingwith" => budget.plain(&budget.text(arg)?),
                "lower" | "upper" => budget.reach_into(arg, CONVERTED).and_then(|()| budget.plain(arg)),
                _ => budget.reach_into(arg, SEARCHED).and_then(|()| budget.plain(arg)),
            };
            builtin.call(state, &args.iter().enumerate().map(read).collect::<Result<Vec<_>, _>>()?)
        };
        environment.add_test(name, on_budget(budget, test));
    }
}

/// The built-in test panics on zero.
fn is_divisible(state: &State, left: Value, right: Value) -> Result<bool, Error> {
    let remainder =
        state.env().compile_expression("left % right")?.eval(minijinja::context! { left, right })?;
    Ok(!remainder.is_true())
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
