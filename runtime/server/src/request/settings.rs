//! The parameters that chat and plain completions share.

use quernel_api::GenerateOptions;
use quernel_session::request::{Field, Fields, sampling, stop_strings};
use serde_json::{Value, json};

use super::constraint::Shape;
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

fn streams_usage(field: Field) -> Result<bool> {
    let mut options = field.object()?;
    options.neutral("include_obfuscation", &json!(false))?;
    options.neutral("continuous_usage_stats", &json!(false))?;
    let includes = options.flag("include_usage", false)?;
    options.finish()?;
    Ok(includes)
}
