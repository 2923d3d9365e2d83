//! What is done to a row of logits before it is sampled: bias, penalties and masks.

use quernel_base::error::TokenError;
use quernel_base::prelude::*;

use crate::sampling::Sampling;

/// Changes a row after the bias and the penalties, and may mask tokens with minus infinity.
pub(crate) type Filter<'a> = &'a mut dyn FnMut(&mut [f32]) -> Result<(), TokenError>;

/// The memory for adjusted logits, which is kept from token to token.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adjuster {
    row: Vec<f32>,
    /// How often each token was generated. All zero between calls.
    counts: Vec<u32>,
}

impl Adjuster {
    /// The adjusted logits, or `None` if there is nothing to do to them.
    pub(crate) fn adjust(
        &mut self,
        logits: &[f32],
        generated: &[u32],
        options: &Sampling,
        filter: Option<Filter<'_>>,
    ) -> Result<Option<&[f32]>, TokenError> {
        let has_penalty = options.presence_penalty != 0.0 || options.frequency_penalty != 0.0;
        if !has_penalty && options.logit_bias.is_empty() && filter.is_none() {
            return Ok(None);
        }
        // From here on, a damaged model's minus infinity would pass for a mask.
        if let Some((token, value)) = find(logits, |logit| !logit.is_finite()) {
            return Err(TokenError::NonFiniteLogit { token, value });
        }
        self.row.clear();
        self.row.extend_from_slice(logits);
        if has_penalty {
            self.penalize(generated, options);
        }
        for &(token, bias) in &options.logit_bias {
            let Some(logit) = self.row.get_mut(token as usize) else {
                return Err(TokenError::BiasOutsideVocabulary { token, vocab_size: logits.len() });
            };
            *logit = (*logit + bias).min(f32::MAX);
        }
        filter.map_or(Ok(()), |filter| filter(&mut self.row))?;
        Ok(Some(&self.row))
    }

    fn penalize(&mut self, generated: &[u32], options: &Sampling) {
        self.counts.resize(self.row.len(), 0);
        let vocab_size = self.row.len();
        let tokens = generated.iter().map(|&token| token as usize).filter(|&token| token < vocab_size);
        tokens.clone().for_each(|token| self.counts[token] += 1);
        for token in tokens {
            if let count @ 1.. = core::mem::take(&mut self.counts[token]) {
                let penalty = count as f32 * options.frequency_penalty + options.presence_penalty;
                self.row[token] = (self.row[token] - penalty).clamp(f32::MIN, f32::MAX);
            }
        }
    }
}

/// The first token whose logit `is_bad`.
pub(crate) fn find(logits: &[f32], is_bad: impl Fn(f32) -> bool) -> Option<(u32, f32)> {
    // With no early exit, the usual case vectorises.
    let has_any = logits.iter().fold(false, |any, &logit| any | is_bad(logit));
    has_any.then(|| (0..).zip(logits.iter().copied()).find(|&(_, logit)| is_bad(logit)))?
}
