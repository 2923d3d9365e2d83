//! Limits on one rendering: its steps, the data that it handles, and its output.
//!
//! Steps alone are not enough, since forty of them can double a string to a terabyte.

use std::sync::{Arc, Mutex};
use std::{fmt, io};

use minijinja::value::{Object, ValueKind};
use minijinja::{Environment, Error, State, Value};

use super::{Message, failure};

/// The global that holds the [`Meter`]. It is no identifier, so a template cannot shadow it.
const METER: &str = "<meter>";
/// What any value costs, beyond its text.
const VALUE_BYTES: usize = 24;
const MAX_NESTING: usize = 32;
/// Rust's formatting panics at 65,536 digits.
const MAX_PRECISION: u64 = 60_000;

/// Says whether the caller has lost interest.
pub(super) type IsCancelled = Arc<dyn Fn() -> bool + Send + Sync>;

pub(super) struct Budget {
    steps: u64,
    handled_bytes: u64,
    output_bytes: u64,
}

impl Budget {
    /// Real templates look back over all messages from each, so some allowances are quadratic in their count.
    pub(super) fn new(messages: &[Message]) -> Self {
        let count = messages.len() as u64;
        let bytes: u64 = messages.iter().map(|message| message.content.len() as u64 + 256).sum();
        Self {
            steps: count.saturating_mul(2000 + 20 * count).saturating_add(500_000),
            handled_bytes: bytes.saturating_mul(64 + 16 * count).saturating_add(16 << 20),
            output_bytes: (1 << 20) + 8 * bytes,
        }
    }

    pub(super) fn render(
        &self,
        mut environment: Environment,
        name: &str,
        variables: Value,
        is_cancelled: IsCancelled,
    ) -> Result<String, Error> {
        environment.set_fuel(Some(self.steps));
        let meter = Meter { left: Mutex::new(self.handled_bytes), is_cancelled };
        environment.add_global(METER, Value::from_object(meter));
        let mut output = Output { bytes: Vec::new(), limit: self.output_bytes };
        match environment.get_template(name)?.render_captured_to(variables, &mut output) {
            Ok(_) => Ok(String::from_utf8_lossy(&output.bytes).into_owned()),
            Err(error) if error.kind() == minijinja::ErrorKind::WriteFailure => {
                Err(failure(format!("it writes more than {} bytes", output.limit)))
            }
            Err(error) => Err(error),
        }
    }
}

struct Output {
    bytes: Vec<u8>,
    limit: u64,
}

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() as u64 + bytes.len() as u64 > self.limit {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Meter {
    /// The bytes that may still be handled.
    left: Mutex<u64>,
    is_cancelled: IsCancelled,
}

impl fmt::Debug for Meter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(METER)
    }
}

impl Object for Meter {}

fn with_meter(state: &State, charge: impl FnOnce(u64) -> Option<u64>) -> Result<(), Error> {
    let meter = state.lookup(METER).and_then(|meter| meter.downcast_object::<Meter>());
    let charged = meter.filter(|meter| !(meter.is_cancelled)()).and_then(|meter| {
        let mut left = meter.left.lock().ok()?;
        charge(*left).map(|rest| *left = rest)
    });
    charged.ok_or_else(|| failure("it builds values that are too large or too deeply nested"))
}

pub(super) fn spend(state: &State, bytes: usize) -> Result<(), Error> {
    with_meter(state, |left| left.checked_sub(bytes as u64))
}

/// Spends the size of `value`, with all that it holds.
pub(super) fn spend_on(state: &State, value: &Value) -> Result<(), Error> {
    with_meter(state, |left| left_after(value, left, 0))
}

fn left_after(value: &Value, left: u64, depth: usize) -> Option<u64> {
    let left = left.checked_sub((VALUE_BYTES + value.as_str().map_or(0, str::len)) as u64)?;
    match value.kind() {
        _ if depth > MAX_NESTING => None,
        ValueKind::Seq | ValueKind::Iterable => value
            .try_iter()
            .into_iter()
            .flatten()
            .try_fold(left, |left, item| left_after(&item, left, depth + 1)),
        // A namespace can change after its container was paid for, and could come to hold itself.
        ValueKind::Map if depth > 0 && value.as_object()?.type_name().ends_with("::Namespace") => None,
        ValueKind::Map => {
            let pairs = value.as_object()?.try_iter_pairs().into_iter().flatten();
            pairs.flat_map(<[Value; 2]>::from).try_fold(left, |left, item| left_after(&item, left, depth + 1))
        }
        _ => Some(left),
    }
}

/// Pays in advance for a filter or a method: for its inputs, and for what a few of them multiply.
pub(super) fn spend_on_call(state: &State, name: &str, value: &Value, args: &[Value]) -> Result<(), Error> {
    spend_on(state, value)?;
    args.iter().try_for_each(|arg| spend_on(state, arg))?;
    let text = value.as_str().unwrap_or_default();
    let (copies, size) = match (name, args) {
        ("replace", [old, new, ..]) => {
            (text.matches(old.as_str().unwrap_or_default()).count(), new.to_string().len())
        }
        ("join", [items]) => (items.len().unwrap_or(0), text.len()),
        ("indent" | "batch" | "slice", [count, ..]) => {
            let count = if count.is_kwargs() { count.get_attr("width")? } else { count.clone() };
            (count.as_usize().unwrap_or(0), VALUE_BYTES + text.lines().count())
        }
        ("format", _) => {
            let is_too_precise = |after_point: &str| {
                let digits = after_point.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
                digits.parse().is_ok_and(|precision: u64| precision > MAX_PRECISION)
            };
            if text.split('.').skip(1).any(is_too_precise) {
                return Err(failure("the precision of a format is too large"));
            }
            if has_non_ascii_key(text) {
                return Err(failure("a key in a format must be ASCII"));
            }
            let widths = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
            let widest = widths.map(|digits| digits.parse().unwrap_or(usize::MAX)).max().unwrap_or(0);
            let arg_bytes: usize = args.iter().map(|arg| arg.to_string().len()).sum();
            (text.matches(['%', '{']).count(), widest.saturating_add(arg_bytes))
        }
        _ => (0, 0),
    };
    spend(state, copies.saturating_mul(size))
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

/// The filter that passes a value on after paying for it.
pub(super) fn metered(state: &State, value: Value) -> Result<Value, Error> {
    spend_on(state, &value)?;
    eager(value)
}

/// Makes a lazy sequence a list. Slices of slices would otherwise nest unseen, until the stack overflows.
pub(super) fn eager(value: Value) -> Result<Value, Error> {
    if value.kind() != ValueKind::Iterable {
        return Ok(value);
    }
    // A lazy sequence yields its errors as items, and minijinja panics when it compares two of those.
    let checked = |item: Value| match item.kind() {
        ValueKind::Invalid => Err(failure(item.to_string())),
        _ => Ok(item),
    };
    value.try_iter()?.map(checked).collect()
}

/// The filter that stands for `*`, and pays before it repeats a string or a list.
pub(super) fn times(state: &State, left: Value, right: Value) -> Result<Value, Error> {
    let (repeated, count) = if left.is_number() { (&right, &left) } else { (&left, &right) };
    if !repeated.is_number() {
        let count = count.as_usize().unwrap_or(0) as u64;
        with_meter(state, |before| match repeated.as_str() {
            Some(text) => before.checked_sub(count.checked_mul(text.len() as u64)?),
            None => before.checked_sub(count.checked_mul(before - left_after(repeated, before, 0)?)?),
        })?;
    }
    state.env().compile_expression("left * right")?.eval(minijinja::context! { left, right })
}
