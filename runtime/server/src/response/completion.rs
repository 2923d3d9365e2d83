//! A choice of a plain completion.

use std::sync::Arc;

use quernel_api::{Logprobs, Tokenizer};
use serde_json::{Map, Value, json};

use super::progress::{Choice, Part, spelling};
use crate::json::Json;

pub struct TextChoice {
    index: usize,
    has_logprobs: bool,
    /// The prompt's text and its first token, until they have been echoed.
    echo: Option<(Arc<str>, u32)>,
    /// In characters of the prompt and the reply together: where the next generated token starts.
    offset: usize,
}

impl TextChoice {
    /// `echo` is the first token of `prompt`, if that is to be repeated.
    pub fn new(index: usize, has_logprobs: bool, prompt: &Arc<str>, echo: Option<u32>) -> Self {
        let echo = echo.map(|first| (prompt.clone(), first));
        Self { index, has_logprobs, echo, offset: prompt.chars().count() }
    }

    fn logprobs(&mut self, tokenizer: &Tokenizer, first: Option<u32>, part: &Part) -> Json {
        let scored = || part.prompt_logprobs.iter().chain(&part.logprobs);
        let tokens: Vec<u32> = first.into_iter().chain(scored().map(|logprobs| logprobs.token)).collect();
        let (prompt, reply) = tokens.split_at(tokens.len() - part.logprobs.len());

        // SentencePiece puts a space before a prompt, which its text does not have.
        let mut shown = prompt.iter().filter(|&&token| characters(tokenizer, token) > 0);
        let added = shown.next().is_some_and(|&token| {
            tokenizer.token_bytes(token).strip_prefix(b" ") == Some(tokenizer.decode(&[token]).as_bytes())
        });
        let in_prompt =
            starts(tokenizer, prompt, &mut 0).into_iter().map(|at| at.saturating_sub(added.into()));
        let prompt_end = self.offset;
        let offsets: Vec<usize> = in_prompt
            .map(|at| at.min(prompt_end))
            .chain(starts(tokenizer, reply, &mut self.offset))
            .collect();

        // Nothing comes before the first token to predict it.
        let column = |cell: &dyn Fn(&Logprobs) -> Json| {
            Json::array(first.map(|_| Json::null()).into_iter().chain(scored().map(cell)))
        };
        let spellings: Vec<String> = tokens.iter().map(|&token| spelling(tokenizer, token)).collect();
        Json::from(json!({"tokens": spellings, "text_offset": offsets}))
            .with("token_logprobs", column(&|logprobs| json!(logprobs.logprob).into()))
            .with("top_logprobs", column(&|logprobs| alternatives(tokenizer, logprobs)))
    }
}

impl Choice for TextChoice {
    fn opening(&self) -> Option<Json> {
        None
    }

    fn delta(&mut self, tokenizer: &Tokenizer, part: Part) -> Json {
        let (prompt, first) = self.echo.take().unzip();
        let text = format!("{}{}", prompt.unwrap_or_default(), part.text);
        let choice = json!({"index": self.index, "text": text, "finish_reason": part.finish_reason(false)});
        let logprobs = if self.has_logprobs { self.logprobs(tokenizer, first, &part) } else { Json::null() };
        Json::from(choice).with("logprobs", logprobs)
    }

    fn whole(&mut self, tokenizer: &Tokenizer, part: Part) -> Json {
        self.delta(tokenizer, part)
    }
}

/// Where each token starts, from `offset` on, which moves past them.
fn starts(tokenizer: &Tokenizer, tokens: &[u32], offset: &mut usize) -> Vec<usize> {
    tokens.iter().map(|&token| std::mem::replace(offset, *offset + characters(tokenizer, token))).collect()
}

/// How many characters of shown text start in a token.
fn characters(tokenizer: &Tokenizer, token: u32) -> usize {
    if tokenizer.is_control(token) && tokenizer.decode(&[token]).is_empty() {
        return 0;
    }
    tokenizer.token_bytes(token).iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

/// The likeliest tokens and the one that came. Of those that are spelled alike, the likeliest stands for all.
fn alternatives(tokenizer: &Tokenizer, logprobs: &Logprobs) -> Json {
    let mut named = Map::new();
    for &(token, logprob) in logprobs.top.iter().chain([&(logprobs.token, logprobs.logprob)]) {
        named.entry(spelling(tokenizer, token)).or_insert(json!(logprob));
    }
    Value::Object(named).into()
}
