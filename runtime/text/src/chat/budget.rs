//! Limits on one rendering: its steps, the data that it builds, and its output.
//!
//! A step is about one instruction's worth of time, and whatever takes longer counts as several. No clock is
//! read, so a template fails or passes alike on every machine.

use std::cell::Cell;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::value::ValueKind;
use minijinja::{Error, Value};

use super::namespace::Namespace;
use super::{failure, marks, repr};
use crate::conversation::{Chat, JsonSize, Message};

/// The bytes of text that one step can copy or compare.
pub(super) const COPIED: usize = 256;
/// The bytes that it can search.
pub(super) const SEARCHED: usize = 32;
/// The bytes that it can convert, one character at a time.
pub(super) const CONVERTED: usize = 4;

/// What any value takes, beyond its text.
const VALUE_BYTES: usize = 24;
const MAX_NESTING: usize = 32;
/// Keys other than strings and integers can all have one hash, so a mapping with any has to be small.
const MAX_ODD_KEYS: usize = 32;
/// The most steps that are allowed beyond those in proportion to the messages.
const MAX_LOOKING_BACK: u64 = 50_000_000;

/// Says whether the caller has lost interest.
pub(super) type IsCancelled = Arc<dyn Fn() -> bool + Send + Sync>;

pub(super) struct Budget {
    /// The steps and the bytes.
    left: Mutex<(u64, u64)>,
    value_bytes: u64,
    output_bytes: u64,
    is_cancelled: IsCancelled,
}

/// How much a value holds, at every depth.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub(super) values: usize,
    pub(super) text: usize,
}

impl Size {
    pub(super) fn bytes(self) -> usize {
        self.values.saturating_mul(VALUE_BYTES).saturating_add(self.text)
    }

    /// The steps of one pass, with `rate` bytes of text in each.
    pub(super) fn steps(self, rate: usize) -> usize {
        self.values + self.text / rate
    }
}

impl Budget {
    /// Real templates look back over all messages from each, or copy all their output at each, so some
    /// allowances are quadratic.
    pub(super) fn new(chat: &Chat, json: JsonSize, is_cancelled: IsCancelled) -> Self {
        let text = |message: &Message| {
            let fields = [&message.reasoning, &message.tool_call_id, &message.name].into_iter().flatten();
            let calls = message.tool_calls.iter().flat_map(|call| [&call.id, &call.name]);
            fields.chain(calls).chain([&message.content]).map(|text| text.len() as u64).sum::<u64>()
        };
        let calls: usize = chat.messages.iter().map(|message| message.tool_calls.len()).sum();
        let count = (chat.messages.len() + chat.tools.len() + calls) as u64;
        let bytes = chat.messages.iter().map(text).sum::<u64>()
            + json.text as u64
            + 256 * (count + json.values as u64);
        let looking_back = count.saturating_mul(50 * count + bytes / 16).min(MAX_LOOKING_BACK);
        let steps = 1_000_000 + 4000 * count + 4 * bytes + looking_back;
        Self {
            left: Mutex::new((steps, bytes.saturating_mul(64 + 16 * count).saturating_add(64 << 20))),
            value_bytes: (16 << 20) + 32 * bytes,
            output_bytes: (1 << 20) + 8 * bytes,
            is_cancelled,
        }
    }

    fn take(&self, steps: usize, bytes: usize) -> Result<(), Error> {
        if (self.is_cancelled)() {
            return Err(failure("it was cancelled"));
        }
        let (steps_left, bytes_left) = &mut *self.left.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = bytes as u64 <= self.value_bytes;
        *bytes_left = bytes_left.checked_sub(bytes as u64).filter(|_| fits).ok_or_else(too_large)?;
        *steps_left = steps_left.checked_sub(steps as u64).ok_or_else(|| failure("it runs for too long"))?;
        Ok(())
    }

    pub(super) fn spend(&self, steps: usize) -> Result<(), Error> {
        self.take(steps, 0)
    }

    /// Pays for a new string.
    pub(super) fn allocate(&self, bytes: usize) -> Result<(), Error> {
        self.take(bytes / COPIED, bytes)
    }

    /// Pays for the places in a new list.
    pub(super) fn allocate_items(&self, count: usize) -> Result<(), Error> {
        self.take(count, count.saturating_mul(VALUE_BYTES))
    }

    pub(super) fn check_output(&self, text: &str) -> Result<(), Error> {
        match text.len() as u64 > self.output_bytes {
            true => Err(failure(format!("it writes more than {} bytes", self.output_bytes))),
            false => Ok(()),
        }
    }

    /// Pays for a walk through `value`. `[a, a]` costs little to make, but twice as much as `a` to read.
    pub(super) fn measure(&self, value: &Value) -> Result<Size, Error> {
        self.measure_at(value, 0)
    }

    /// As [`measure`](Self::measure), for a value that goes into another.
    pub(super) fn measure_item(&self, value: &Value) -> Result<Size, Error> {
        self.measure_at(value, 1)
    }

    fn measure_at(&self, value: &Value, depth: usize) -> Result<Size, Error> {
        let mut size = Size::default();
        self.add_size(value, depth, &mut size).ok_or_else(too_large)?;
        self.spend(size.values).map(|()| size)
    }

    fn add_size(&self, value: &Value, depth: usize, size: &mut Size) -> Option<()> {
        size.values += 1;
        size.text = size.text.saturating_add(value.as_str().map_or(0, str::len));
        match value.kind() {
            _ if depth > MAX_NESTING || size.bytes() as u64 > self.value_bytes => None,
            ValueKind::Seq | ValueKind::Iterable => value
                .try_iter()
                .into_iter()
                .flatten()
                .try_for_each(|item| self.add_size(&item, depth + 1, size)),
            // It could change after its container was paid for, and come to hold itself.
            ValueKind::Map if depth > 0 && is_mutable(value) => None,
            ValueKind::Map => {
                value.as_object()?.try_iter_pairs().into_iter().flatten().try_for_each(|(key, item)| {
                    let hashes_well = key.as_str().is_some() || key.as_i64().is_some();
                    if !hashes_well && value.len()? > MAX_ODD_KEYS {
                        return None;
                    }
                    self.add_size(&key, depth + 1, size)?;
                    self.add_size(&item, depth + 1, size)
                })
            }
            _ => Some(()),
        }
    }

    /// Pays for a value that was just made, and makes a lazy sequence a list. Those would otherwise nest
    /// unseen, until the stack overflows.
    pub(super) fn admit(&self, value: Value) -> Result<Value, Error> {
        if value.as_object().is_none() {
            return self.allocate(value.as_str().map_or(0, str::len)).map(|()| value);
        }
        self.measure(&value)?;
        let value = if value.kind() == ValueKind::Iterable { to_list(&value)? } else { value };
        self.allocate_items(value.len().unwrap_or(0)).map(|()| value)
    }

    /// Pays for counting the items of `value`, or for reaching one by its place.
    pub(super) fn reach_into(&self, value: &Value, rate: usize) -> Result<(), Error> {
        match value.as_str() {
            Some(text) => self.spend(text.len() / rate),
            None if value.kind() == ValueKind::Iterable || is_mutable(value) => {
                self.spend(value.len().unwrap_or(0))
            }
            None => Ok(()),
        }
    }

    /// `value` without marks.
    pub(super) fn plain(&self, value: &Value) -> Result<Value, Error> {
        let (size, marked_steps) = (self.measure(value)?, Cell::new(0));
        let plain = marks::change_text(value, &|text| {
            marks::may_be_marked(text).then(|| {
                marked_steps.set(marked_steps.get() + 1 + text.len() / SEARCHED);
                marks::unmark(text)
            })
        });
        self.spend(size.steps(COPIED) + marked_steps.get())?;
        Ok(plain.unwrap_or_else(|| value.clone()))
    }

    /// `value` as it is printed. A number counts as the template's own text.
    pub(super) fn text(&self, value: &Value) -> Result<Value, Error> {
        if value.as_str().is_some() {
            return Ok(value.clone());
        }
        let text = repr::to_text(&self.plain(value)?);
        self.take(2 + text.len() / CONVERTED, text.len())?;
        Ok(if value.as_object().is_none() { marks::mark(&text) } else { text }.into())
    }
}

pub(super) fn to_list(value: &Value) -> Result<Value, Error> {
    // A lazy sequence yields its errors as items, and minijinja panics when it compares two of those.
    let checked = |item: Value| match item.kind() {
        ValueKind::Invalid => Err(failure(item.to_string())),
        _ => Ok(item),
    };
    value.try_iter()?.map(checked).collect()
}

fn is_mutable(value: &Value) -> bool {
    value.downcast_object_ref::<Namespace>().is_some()
        || value.as_object().is_some_and(|object| object.type_name().ends_with("::Loop"))
}

fn too_large() -> Error {
    failure("it builds values that are too large or too deeply nested")
}
