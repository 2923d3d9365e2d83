//! The parameters that chat and plain completions share.

use quernel_api::{GenerateOptions, Sampling};
use serde_json::{Value, json};

use super::constraint::Shape;
use super::fields::{Field, Fields};
use crate::error::{ApiError, Result};
use crate::limits;
use crate::service::Service;

/// These say who asks, or how to be quick or cheap.
const IGNORED: [&str; 7] = [
    "cache_prompt",
    "prediction",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
];

/// Parameters of OpenAI and of other servers that we lack, each with the value that asks for nothing.
fn lacking() -> [(&'static str, Value); 13] {
    [
        ("dry_multiplier", json!(0)),
        ("ignore_eos", json!(false)),
        ("include_stop_str_in_output", json!(false)),
        ("length_penalty", json!(1)),
        ("min_tokens", json!(0)),
        ("mirostat", json!(0)),
        ("repetition_penalty", json!(1)),
        ("skip_special_tokens", json!(true)),
        ("stop_token_ids", json!([])),
        ("store", json!(false)),
        ("typical_p", json!(1)),
        ("use_beam_search", json!(false)),
        ("xtc_probability", json!(0)),
    ]
}

pub struct Settings {
    pub options: GenerateOptions,
    /// The choices for each prompt.
    pub n: usize,
    pub streams: bool,
    pub streams_usage: bool,
    shape: Option<Shape>,
}

impl Settings {
    /// `fewest_tokens` is the lowest `max_tokens` that means anything.
    pub fn take(fields: &mut Fields, service: &Service, fewest_tokens: usize) -> Result<Self> {
        let mut options = service.defaults.clone();
        sampling(fields, &mut options.sampling, service.model.vocab_size())?;
        let mut limit = |name| fields.count(name, fewest_tokens..=usize::MAX);
        options.max_tokens =
            [limit("max_tokens")?, limit("max_completion_tokens")?].into_iter().flatten().min();
        options.stop = fields.take("stop").map_or(Ok(Vec::new()), stop_strings)?;
        let n = fields.count("n", 1..=limits::CHOICES)?.unwrap_or(1);

        fields.ignore(&IGNORED);
        if fields.count("best_of", 1..=usize::MAX)?.is_some_and(|best_of| best_of != 1 && best_of != n) {
            let message = "`best_of` is not supported, other than as 1 or `n`";
            return Err(ApiError::of("best_of", "unsupported_parameter", message));
        }
        lacking().iter().try_for_each(|(name, neutral)| fields.neutral(name, neutral))?;
        Ok(Self {
            options,
            n,
            streams: fields.flag("stream", false)?,
            streams_usage: fields.take("stream_options").map_or(Ok(false), streams_usage)?,
            shape: Shape::take(fields)?,
        })
    }

    /// Compiles the constraint. That can be slow, so it comes after every other check.
    pub fn constrain(&mut self, service: &Service) -> Result<()> {
        let tokenizer = service.tokenizer()?;
        self.options.constraint = self.shape.as_ref().map(|shape| shape.compile(tokenizer)).transpose()?;
        Ok(())
    }

    /// The parameter that the constraint came from.
    pub fn constrained_by(&self) -> Option<&'static str> {
        self.shape.as_ref().map(|shape| shape.param)
    }

    /// The options of one of a prompt's choices.
    pub fn for_choice(&self, index: usize) -> GenerateOptions {
        let mut options = self.options.clone();
        options.sampling.seed = options.sampling.seed.map(|seed| seed.wrapping_add(index as u64));
        options
    }
}

fn sampling(fields: &mut Fields, sampling: &mut Sampling, vocab_size: usize) -> Result<()> {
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
            let token = token.ok_or_else(|| ApiError::invalid("logit_bias", complaint()))?;
            Ok((token, Field { path: "logit_bias".into(), value }.number(-100.0..=100.0)?))
        };
        sampling.logit_bias = field.members()?.into_iter().map(bias).collect::<Result<_>>()?;
    }
    Ok(())
}

fn stop_strings(field: Field) -> Result<Vec<String>> {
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

fn streams_usage(field: Field) -> Result<bool> {
    let mut options = field.object()?;
    options.neutral("include_obfuscation", &json!(false))?;
    options.neutral("continuous_usage_stats", &json!(false))?;
    let includes = options.flag("include_usage", false)?;
    options.finish().map(|()| includes)
}
