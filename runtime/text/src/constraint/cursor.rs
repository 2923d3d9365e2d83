//! A position in a grammar, and the tokens that can follow it.

use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::earley::{Parser, ParserRecognizer};
use llguidance::toktrie::{Recognizer, SimpleVob};

use crate::tokenizer::TokenTrie;

/// A clone shares its lexer, with the states that it has built and the fuel that it has left.
#[derive(Clone)]
pub(super) struct Cursor {
    parser: Parser,
    trie: Arc<TokenTrie>,
    /// Whether the next token that is shown loses a leading space, which the grammar then must not see.
    drops_space: bool,
}

// One that has panicked is not used again.
impl UnwindSafe for Cursor {}
impl RefUnwindSafe for Cursor {}

/// The tokens that can come next.
pub(super) struct Mask {
    allowed: SimpleVob,
    /// Whether the grammar accepts the text, and no more of it.
    pub(super) is_complete: bool,
}

impl Mask {
    /// Masks the others, and any that the tokenizer lacks.
    pub(super) fn apply(&self, logits: &mut [f32]) {
        let words = self.allowed.as_slice().iter().copied().chain(std::iter::repeat(0));
        for (chunk, word) in logits.chunks_mut(u32::BITS as usize).zip(words) {
            if word.count_ones() < u32::BITS / 2 {
                // Visiting only the rarer kind of bit keeps both sparse and dense masks quick.
                let mut kept = [f32::NEG_INFINITY; u32::BITS as usize];
                bits(word, chunk.len()).for_each(|bit| kept[bit] = chunk[bit]);
                chunk.copy_from_slice(&kept[..chunk.len()]);
            } else {
                bits(!word, chunk.len()).for_each(|bit| chunk[bit] = f32::NEG_INFINITY);
            }
        }
    }
}

/// The bits of `word` that are set, below `end`.
fn bits(word: u32, end: usize) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.map(|rest| rest.trailing_zeros() as usize).take_while(move |&bit| bit < end)
}

impl Cursor {
    /// Compiles a grammar.
    pub(super) fn new(trie: Arc<TokenTrie>, grammar: TopLevelGrammar) -> Result<Self, String> {
        if trie.ends.is_empty() {
            return Err("the model has no end token to finish a reply with".into());
        }
        let mut parser = trie.factory.create_parser(grammar).map_err(|error| reworded(&error.to_string()))?;
        if let Some(warning) = parser.grammar_warnings().pop() {
            return Err(warning);
        }
        let mut start = Self { parser: parser.parser, trie, drops_space: false };
        if start.mask()?.allowed.is_zero() {
            return Err("no text that the model can write fits it".into());
        }
        Ok(start)
    }

    /// A copy with a lexer of its own, so that no other's work counts against its limits.
    pub(super) fn independent(&self) -> Self {
        Self { parser: self.parser.deep_clone(), trie: self.trie.clone(), drops_space: self.drops_space }
    }

    pub(super) fn for_reply(&self, starts_text: bool) -> Self {
        Self { drops_space: starts_text && self.trie.spaced.is_some(), ..self.independent() }
    }

    pub(super) fn trie(&self) -> &TokenTrie {
        &self.trie
    }

    pub(super) fn mask(&mut self) -> Result<Mask, String> {
        let slicer = self.trie.factory.slicer();
        let mut allowed = self.parser.compute_bias(&*slicer, b"");
        if let Some(spaced) = self.trie.spaced.as_ref().filter(|_| self.drops_space) {
            allowed.sub(spaced);
            allowed.or(&self.parser.compute_bias(&*slicer, b" "));
        }
        let is_accepting = self.parser.is_accepting();
        self.check()?;
        let vocab_size = self.trie.tokens().vocab_size();
        for &token in self.trie.suppressed.iter().filter(|&&token| (token as usize) < vocab_size) {
            allowed.disallow_token(token);
        }
        // The grammar may name an end token, but the reply stops there, so it must be the grammar's last.
        let is_last = |&end: &u32| {
            let mut after = self.clone();
            after.advance(end).is_ok() && after.parser.is_accepting()
        };
        let ends = self.trie.ends.iter().copied();
        let last: Vec<u32> =
            ends.clone().filter(|end| is_accepting || allowed[*end as usize] && is_last(end)).collect();
        ends.for_each(|end| allowed.disallow_token(end));
        let is_complete = is_accepting && allowed.is_zero();
        last.into_iter().for_each(|end| allowed.allow_token(end));
        Ok(Mask { allowed, is_complete })
    }

    pub(super) fn advance(&mut self, token: u32) -> Result<(), String> {
        let bytes = self.trie.tokens().decode_raw(&[token]);
        let drops_space = !self.trie.hidden[token as usize] && std::mem::take(&mut self.drops_space);
        let seen = bytes.strip_prefix(b" ").filter(|_| drops_space).unwrap_or(&bytes);
        if !seen.is_empty() {
            self.parser.apply_token(seen, token).map_err(|error| error.to_string())?;
        }
        self.check()
    }

    /// Lets `explore` push bytes after the `guesses`, and takes them all back. `None` if the guesses do not fit.
    pub(super) fn explore<T>(
        &mut self,
        guesses: &[u32],
        explore: impl FnOnce(&mut ParserRecognizer<'_>) -> T,
    ) -> Result<Option<T>, String> {
        let bytes = self.trie.tokens().decode_raw(guesses);
        let seen = bytes.strip_prefix(b" ").filter(|_| self.drops_space).unwrap_or(&bytes);
        let found = self.parser.with_recognizer(|recognizer| {
            recognizer.trie_started("guesses");
            let found = seen.iter().all(|&byte| recognizer.try_push_byte(byte)).then(|| explore(recognizer));
            recognizer.trie_finished();
            found
        });
        self.check().map(|()| found)
    }

    fn check(&self) -> Result<(), String> {
        let error = self.parser.get_error();
        error.map_or(Ok(()), |error| Err(format!("it is too complex to follow ({})", error.message())))
    }
}

/// llguidance's own advice names options that would loosen the schema.
fn reworded(error: &str) -> String {
    match error {
        _ if error.contains("oneOf constraints are not supported") => {
            "`oneOf` can be enforced only if its schemas differ in type, or in a required constant; use `anyOf`"
        }
        _ if error.contains("circular references with sibling keys") => {
            "a recursive `$ref` cannot be enforced beside other keywords, or in `allOf` or `oneOf`"
        }
        _ => error,
    }
    .into()
}

/// Turns a panic of llguidance, which checks some of its input by assertion, into an error, and prints nothing.
pub(super) fn guarded<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let outcome = llguidance::panic_utils::catch_unwind(AssertUnwindSafe(|| Ok(work())));
    outcome.unwrap_or_else(|panic| Err(panic.to_string())).map_err(|mut error| {
        error.truncate(error.find("\n<backtrace>").unwrap_or(error.len()));
        error
    })
}
