//! Choosing a reply's tokens: the sampler, with the hook and the constraint before it.

use quernel_base::error::TokenError;
use quernel_base::prelude::*;

use super::options::GenerateOptions;
use crate::adjust::{Filter, find};
use crate::guide::Guide;
use crate::hook::SharedHook;
use crate::sampler::{History, Sampler};
use crate::tokenizer::Tokenizer;

pub(crate) struct Chooser {
    sampler: Sampler,
    hook: Option<SharedHook>,
    guide: Option<Box<dyn Guide>>,
    /// The length of the prompt.
    prompt: usize,
}

impl Chooser {
    pub(super) fn new(options: &GenerateOptions, prompt: usize, is_answer: bool) -> Result<Self, TokenError> {
        let sampler = Sampler::new(&options.sampling)?;
        Ok(Self {
            sampler,
            hook: Clone::clone(&options.logits_hook),
            guide: options.guide(is_answer),
            prompt,
        })
    }

    pub(super) fn prepare(&mut self, tokenizer: &Tokenizer) {
        self.sampler.suppress(tokenizer.suppressed_tokens());
        if let Some(guide) = &mut self.guide {
            guide.prepare(tokenizer);
        }
    }

    /// The token that follows `tokens`. An error changes nothing.
    pub(super) fn choose(&mut self, logits: &[f32], tokens: &[u32]) -> Result<u32, TokenError> {
        let Self { sampler, hook, guide, prompt } = self;
        let mut filter = |logits: &mut [f32]| {
            if let Some(hook) = hook.as_ref() {
                hook.adjust(&tokens[..*prompt], &tokens[*prompt..], logits);
                if let Some((token, value)) = find(logits, |it| it.is_nan() | (it == f32::INFINITY)) {
                    return Err(TokenError::InvalidHookLogit { token, value });
                }
            }
            guide.as_ref().map_or(Ok(()), |guide| guide.mask(logits))
        };
        let filter = (hook.is_some() || guide.is_some()).then_some::<Filter<'_>>(&mut filter);
        let token = sampler.sample_reply(logits, History { tokens, prompt: *prompt }, filter)?;
        if let Some(guide) = guide {
            guide.advance(token);
        }
        Ok(token)
    }

    /// What it would choose after `tokens`, of which the last `ahead` are guesses, and how likely that is. The
    /// hook is not asked, since it must see only the model's rows.
    pub(super) fn foresee(&mut self, logits: &[f32], tokens: &[u32], ahead: usize) -> Option<(u32, f32)> {
        let guesses = &tokens[tokens.len() - ahead..];
        let mut mask =
            self.guide.as_mut().map(|guide| |logits: &mut [f32]| guide.mask_after(guesses, logits));
        let filter = mask.as_mut().map(|mask| mask as Filter<'_>);
        self.sampler.foresee(logits, History { tokens, prompt: self.prompt }, filter, ahead).ok()
    }

    /// The end token that the reply stops with, once its constraint is complete.
    pub(super) fn end(&self) -> Option<u32> {
        self.guide.as_ref()?.end()
    }

    pub(super) fn has_hook(&self) -> bool {
        self.hook.is_some()
    }

    pub(super) fn guide(&mut self) -> Option<&mut (dyn Guide + 'static)> {
        self.guide.as_deref_mut()
    }
}
