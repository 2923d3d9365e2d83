//! How a reply's tokens are chosen, and where it stops.

use quernel_api::Sampling;
use serde_json::Value;

use super::error::{RequestError, Result};
use super::fields::{Field, Fields};
use super::limits;

/// Puts the settings that `fields` has in `sampling`.
pub fn sampling(fields: &mut Fields, sampling: &mut Sampling, vocab_size: usize) -> Result<()> {
    for (name, setting, range) in [
        ("temperature", &mut sampling.temperature, 0.0..=f32::MAX),
        ("top_p", &mut sampling.top_p, 0.0..=1.0),
        ("min_p", &mut sampling.min_p, 0.0..=1.0),
        ("repeat_penalty", &mut sampling.repeat_penalty, f32::MIN_POSITIVE..=f32::MAX),
        ("presence_penalty", &mut sampling.presence_penalty, -2.0..=2.0),
        ("frequency_penalty", &mut sampling.frequency_penalty, -2.0..=2.0),
    ] {
        *setting = fields.take(name).map_or(Ok(*setting), |field| field.number(range))?;
    }
    if let Some(field) = fields.take("top_k") {
        // Other servers spell "all" as -1.
        sampling.top_k = if field.value == -1 { 0 } else { field.count(0..=usize::MAX)? };
    }
    if let Some(field) = fields.take("seed") {
        let seed = field.value.as_u64().or(field.value.as_i64().map(i64::cast_unsigned));
        sampling.seed = Some(seed.ok_or_else(|| field.expected("a whole number of 64 bits"))?);
    }
    if let Some(field) = fields.take("logit_bias") {
        let bias = |(key, value): (String, Value)| {
            let token = key.parse::<u32>().ok().filter(|&token| (token as usize) < vocab_size);
            let complaint = || format!("has the key {key:?}, but token ids are from 0 to {}", vocab_size - 1);
            let token = token.ok_or_else(|| RequestError::invalid("logit_bias", complaint()))?;
            Ok((token, Field { path: "logit_bias".into(), value }.number(-100.0..=100.0)?))
        };
        sampling.logit_bias = field.members()?.into_iter().map(bias).collect::<Result<_>>()?;
    }
    Ok(())
}

/// One string, or a list of them.
pub fn stop_strings(field: Field) -> Result<Vec<String>> {
    let string = |field: Field| match field.value.as_str().map_or(0, str::len) {
        ..=limits::STOP_BYTES => field.string(),
        len => Err(field.invalid(format!("has {len} bytes, but the limit is {}", limits::STOP_BYTES))),
    };
    match field.value {
        Value::String(_) => Ok(vec![string(field)?]),
        Value::Array(_) => field.list(limits::STOP_STRINGS)?.map(string).collect(),
        _ => Err(field.expected("a string or a list of strings")),
    }
}
