//! The settings by which tokens are chosen.

use quernel_base::error::TokenError;
use quernel_base::keys::{Keys, TypedKeys};
use quernel_base::prelude::*;
use quernel_base::setters;

/// How tokens are chosen. The steps apply in the order of the fields.
///
/// ```
/// # use quernel_text as quernel;
/// let sampling = quernel::Sampling::default().temperature(0.2).seed(7);
/// let mut sampler = quernel::Sampler::new(&sampling)?;
/// assert_eq!(sampler.sample(&[0.0, 9.0, 1.0], &[])?, 1);
/// # Ok::<(), quernel::TokenError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// Is taken from the logit of each token that the reply has already. Default 0: off.
    pub presence_penalty: f32,
    /// Is taken from a token's logit once for each time that the reply has it. Default 0: off.
    pub frequency_penalty: f32,
    /// Tokens, and what is added to their logits. Minus infinity masks one. Default none.
    pub logit_bias: Vec<(u32, f32)>,
    /// Divides the positive logits of recent tokens and multiplies their negative ones. Default 1: off.
    pub repeat_penalty: f32,
    /// How many of the last tokens count as recent. Default 64.
    pub repeat_window: usize,
    /// Divides the logits; 0 always takes the likeliest token. Default 0.7.
    pub temperature: f32,
    /// Keeps this many of the likeliest tokens; 0 keeps all. Default 40.
    pub top_k: usize,
    /// Keeps the fewest tokens whose probabilities reach this sum; 1 keeps all. Default 0.95.
    pub top_p: f32,
    /// Drops tokens less likely than this fraction of the likeliest; 0 keeps all. Default 0.05.
    pub min_p: f32,
    /// A seed gives the same tokens on every platform. Default `None`: a fresh seed for each sampler, or
    /// 0 without std, where there is nothing to draw one from.
    pub seed: Option<u64>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            presence_penalty: 0.0,
            frequency_penalty: 0.0,
            logit_bias: Vec::new(),
            repeat_penalty: 1.0,
            repeat_window: 64,
            temperature: 0.7,
            top_k: 40,
            top_p: 0.95,
            min_p: 0.05,
            seed: None,
        }
    }
}

impl Sampling {
    setters!(
        repeat_penalty: f32, repeat_window: usize, temperature: f32, top_k: usize, top_p: f32, min_p: f32,
        seed: Some(u64), presence_penalty: f32, frequency_penalty: f32, logit_bias: Vec<(u32, f32)>,
    );

    /// Always takes the likeliest token, and the lowest id among equals.
    pub fn greedy() -> Self {
        Self { temperature: 0.0, ..Self::default() }
    }

    /// What a model's `ModelFile` recommends in `general.sampling.*`, and the defaults for the rest.
    ///
    /// # Errors
    /// If a key has the wrong type, or a value is out of its range.
    pub fn from_file(file: &impl Keys) -> Result<Self, TokenError> {
        let number = |name: &str| file.optional::<f32>(&format!("general.sampling.{name}"));
        // Writers spell "no limit" as -1.
        let count = |name: &str, unlimited: usize| {
            let key = format!("general.sampling.{name}");
            match file.value(&key).and_then(|value| value.as_i64()) {
                Some(..0) => Ok(Some(unlimited)),
                _ => file.optional(&key),
            }
        };
        let defaults = Self::default();
        let sampling = Self {
            repeat_penalty: number("penalty_repeat")?.unwrap_or(defaults.repeat_penalty),
            repeat_window: count("penalty_last_n", usize::MAX)?.unwrap_or(defaults.repeat_window),
            temperature: number("temp")?.unwrap_or(defaults.temperature),
            top_k: count("top_k", 0)?.unwrap_or(defaults.top_k),
            top_p: number("top_p")?.unwrap_or(defaults.top_p),
            min_p: number("min_p")?.unwrap_or(defaults.min_p),
            ..defaults
        };
        sampling.validate().map(|()| sampling)
    }

    pub(crate) fn validate(&self) -> Result<(), TokenError> {
        let Self { repeat_penalty, temperature, top_p, min_p, .. } = *self;
        let rules = [
            ("repeat penalty", repeat_penalty, repeat_penalty > 0.0, "above 0 (1 is off)"),
            ("temperature", temperature, temperature >= 0.0, "of 0 or more (0 is greedy)"),
            ("top-p", top_p, (0.0..=1.0).contains(&top_p), "from 0 to 1 (1 is off)"),
            ("min-p", min_p, (0.0..=1.0).contains(&min_p), "from 0 to 1 (0 is off)"),
            ("presence penalty", self.presence_penalty, true, "(0 is off)"),
            ("frequency penalty", self.frequency_penalty, true, "(0 is off)"),
        ];
        let biases = self.logit_bias.iter().filter(|&&(_, bias)| bias != f32::NEG_INFINITY);
        let biases = biases.map(|&(_, bias)| ("logit bias", bias, true, "or minus infinity"));
        match rules.into_iter().chain(biases).find(|&(_, value, holds, _)| !(holds && value.is_finite())) {
            Some((option, value, _, allowed)) => Err(TokenError::InvalidSampling { option, value, allowed }),
            None => Ok(()),
        }
    }
}
