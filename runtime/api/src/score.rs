//! How likely the model finds a given text.

use quernel_base::tokens::common_prefix;
use quernel_engine::Error;
use quernel_text::{Logprobs, Tokenizer};

use crate::context::Context;

impl Context {
    /// The log-probability of each token of `text` after `prompt`, with `top` alternatives for each.
    ///
    /// The two are encoded as one text, as [`complete`](Self::complete) encodes, so a token that spans both is
    /// scored too. The very first token has no score: with an empty prompt and no BOS, that is the text's.
    ///
    /// # Errors
    /// If the tokens do not fit the context, or the model has no usable tokenizer.
    pub fn score(&mut self, prompt: &str, text: &str, top: usize) -> Result<Vec<Logprobs>, Error> {
        let whole = self.plain_prompt(&[prompt, text].concat(), Tokenizer::encode)?;
        let given = common_prefix(&self.plain_prompt(prompt, Tokenizer::encode)?, &whole);
        let (prompt, tokens) = whole.split_at(given);
        self.score_tokens(prompt, tokens, top)
    }

    /// Like [`score`](Self::score), for token ids. If there is a token to score, the context is left with both
    /// lists. The part of the prompt that it held already is not evaluated again.
    ///
    /// # Errors
    /// If the tokens do not fit the context, or one is outside the model's vocabulary.
    pub fn score_tokens(
        &mut self,
        prompt: &[u32],
        tokens: &[u32],
        top: usize,
    ) -> Result<Vec<Logprobs>, Error> {
        let whole = [prompt, tokens].concat();
        let scored = whole.get(prompt.len().max(1)..).unwrap_or_default();
        let mut scores = Vec::with_capacity(scored.len());
        if !scored.is_empty() {
            self.sequence.set_tokens(&whole, scored.len() + 1)?;
            self.finish(None, &mut |logits| {
                scores.extend(scored.get(scores.len()).map(|&token| Logprobs::new(logits, token, top)));
                Ok(())
            })?;
        }
        Ok(scores)
    }
}
