//! The filters that are woven into a program, around its operators or in their place.

use std::sync::Arc;

use minijinja::machinery::Instruction;
use minijinja::value::{Rest, ValueKind, from_args};
use minijinja::{Environment, Error, Value};

use super::budget::{Budget, CONVERTED, COPIED, SEARCHED};
use super::failure;
use super::namespace::Namespace;

macro_rules! hooks {
    ($($(#[$doc:meta])* $hook:ident,)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Hook { $($(#[$doc])* $hook,)* }

        /// The names are no identifiers, so they take none from a template.
        const HOOKS: &[(Hook, &str)] = &[$((Hook::$hook, concat!("<", stringify!($hook), ">")),)*];
    };
}

hooks! {
    /// Pays so many steps.
    Toll,
    /// An operand that is compared, or is a key.
    Plain,
    /// The operand after `in`.
    Searched,
    /// The middle of `a < b < c`, which may be searched too.
    Chained,
    /// The operand before `[index]`.
    Indexed,
    /// What a loop goes through.
    Counted,
    /// The result of an operator.
    Made,
    /// Both operands of `*`, which come back in a list, last first.
    Factors,
    /// All that `*list` or `**mapping` spreads in a call, which comes back likewise.
    Spread,
    /// `a ~ b`.
    Concatenate,
    /// `{key: value}`.
    Mapping,
    /// `value[start:stop:step]`.
    Slice,
    /// `set namespace.name = value`.
    Assign,
}

/// The place in minijinja's cache of filters for one that had `slot` there before the hooks took the first.
pub(super) fn slot_after_hooks(slot: u8) -> u8 {
    const SLOTS: u8 = 50;
    const UNCACHED: u8 = u8::MAX;
    slot.checked_add(HOOKS.len() as u8).filter(|&slot| slot < SLOTS).unwrap_or(UNCACHED)
}

pub(super) fn add_to(environment: &mut Environment, budget: &Arc<Budget>) {
    for &(hook, name) in HOOKS {
        let budget = budget.clone();
        environment.add_filter(name, move |operands: Rest<Value>| hook.call(&budget, operands.0));
    }
}

impl Hook {
    /// The instruction that puts the hook's result in the place of its operands.
    pub(super) fn on(self, operands: usize) -> Instruction<'static> {
        Instruction::ApplyFilter(HOOKS[self as usize].1, Some(operands as u16), self as u8)
    }

    fn call(self, budget: &Budget, operands: Vec<Value>) -> Result<Value, Error> {
        let last_first = || operands.iter().rev().cloned().collect();
        match (self, &operands[..]) {
            (Self::Toll, [steps]) => {
                budget.spend(2 + steps.as_usize().unwrap_or(0).min(usize::MAX / 2)).map(|()| Value::UNDEFINED)
            }
            (Self::Plain, [value]) => budget.plain(value),
            (Self::Searched, [value]) => searched(budget, value),
            (Self::Chained, [value]) => searched(budget, &budget.plain(value)?),
            (Self::Indexed, [value]) => budget.reach_into(value, SEARCHED).map(|()| value.clone()),
            (Self::Counted, [value]) => budget.reach_into(value, COPIED).map(|()| value.clone()),
            (Self::Made, [value]) => budget.admit(value.clone()),
            (Self::Factors, [left, right]) => pay_for_product(budget, left, right).map(|()| last_first()),
            (Self::Spread, _) => {
                operands.iter().try_for_each(|operand| pay_for_spread(budget, operand))?;
                Ok(last_first())
            }
            (Self::Concatenate, [left, right]) => {
                let texts = [budget.text(left)?, budget.text(right)?];
                budget.admit(texts.each_ref().map(|text| text.as_str().unwrap_or_default()).concat().into())
            }
            (Self::Mapping, _) => {
                let pair = |pair: &[Value]| Ok((key(budget, &pair[0])?, pair[1].clone()));
                budget.admit(operands.chunks_exact(2).map(pair).collect::<Result<_, Error>>()?)
            }
            (Self::Slice, [value, bounds @ ..]) => slice(budget, value, bounds),
            (Self::Assign, [value, target, name]) => {
                let namespace = target.downcast_object_ref::<Namespace>().ok_or_else(|| {
                    failure(format!("can only assign to namespaces, not {}", target.kind()))
                })?;
                budget.measure_item(value)?;
                budget.allocate(budget.measure(name)?.bytes())?;
                namespace.set(name.as_str().unwrap_or_default(), value.clone());
                Ok(Value::UNDEFINED)
            }
            _ => Err(minijinja::ErrorKind::UnknownFilter.into()),
        }
    }
}

/// A key that stays in a mapping. It has no marks, so that `mapping.key` finds it.
fn key(budget: &Budget, key: &Value) -> Result<Value, Error> {
    let plain = budget.plain(key)?;
    let size = budget.measure(&plain)?;
    budget.spend(size.steps(SEARCHED))?;
    budget.allocate(size.bytes()).map(|()| plain)
}

/// What `in` should look into.
pub(super) fn searched(budget: &Budget, value: &Value) -> Result<Value, Error> {
    if value.kind() == ValueKind::Map {
        return Ok(value.clone());
    }
    budget.reach_into(value, SEARCHED)?;
    budget.plain(value)
}

fn pay_for_spread(budget: &Budget, spread: &Value) -> Result<(), Error> {
    budget.reach_into(spread, COPIED)?;
    budget.allocate_items(spread.len().unwrap_or(0).saturating_mul(4))?;
    if spread.kind() != ValueKind::Map {
        return Ok(());
    }
    spread.try_iter()?.try_for_each(|name| {
        budget.spend(name.as_str().ok_or_else(|| failure("keywords must be strings"))?.len() / SEARCHED)
    })
}

/// Pays before a string or a list is repeated.
fn pay_for_product(budget: &Budget, left: &Value, right: &Value) -> Result<(), Error> {
    let (repeated, count) = if left.as_usize().is_some() { (right, left) } else { (left, right) };
    let count = count.as_usize().unwrap_or(0);
    match repeated.as_str() {
        Some(text) => budget.allocate(count.saturating_mul(text.len())),
        None if repeated.as_object().is_none() => Ok(()),
        None => budget.allocate_items(count.saturating_mul(budget.measure(repeated)?.values)),
    }
}

/// Python's `value[start:stop:step]`. minijinja's own panics on an empty value with a negative step.
fn slice(budget: &Budget, value: &Value, bounds: &[Value]) -> Result<Value, Error> {
    let (start, stop, step): (Option<i64>, Option<i64>, Option<i64>) = from_args(bounds)?;
    let step = step.unwrap_or(1);
    if step == 0 {
        return Err(failure("the step of a slice is zero"));
    }
    if value.kind() == ValueKind::Map {
        return Err(failure("a mapping cannot be sliced"));
    }
    budget.reach_into(value, SEARCHED)?;
    let len = value.len().map_or_else(|| value.try_iter().map(Iterator::count), Ok)? as i64;
    // Places are counted from the end that the slice starts at.
    let place = |bound: i64| {
        let index = if bound < 0 { bound + len } else { bound };
        (if step > 0 { index } else { (len - 1).saturating_sub(index) }).clamp(0, len) as usize
    };
    let places = start.map_or(0, place)..stop.map_or(len as usize, place);
    let stride = usize::try_from(step.unsigned_abs()).unwrap_or(usize::MAX);
    let Some(text) = value.as_str() else {
        let index = |place| if step > 0 { place } else { len as usize - 1 - place };
        let list =
            if value.kind() == ValueKind::Iterable { budget.admit(value.clone())? } else { value.clone() };
        let items = places.step_by(stride).map(|place| list.get_item_by_index(index(place)));
        return budget.admit(items.collect::<Result<_, _>>()?);
    };
    budget.spend(places.end / CONVERTED)?;
    let chars: &mut dyn Iterator<Item = char> =
        if step > 0 { &mut text.chars() } else { &mut text.chars().rev() };
    budget.admit(chars.take(places.end).skip(places.start).step_by(stride).collect::<String>().into())
}
