//! A position in a grammar, and the tokens that can follow it.

use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::earley::{Parser, ParserRecognizer};
use llguidance::toktrie::{Recognizer, SimpleVob, TokTrie};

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
        let trie = self.trie.clone();
        let slicer = trie.factory.slicer();
        let mut allowed = self.parser.compute_bias(&*slicer, b"");
        if let Some(spaced) = trie.spaced.as_ref().filter(|_| self.drops_space) {
            self.keep_named(&mut allowed, spaced);
            allowed.or(&self.parser.compute_bias(&*slicer, b" "));
        }
        let is_accepting = self.parser.is_accepting();
        self.check()?;
        let vocab_size = self.trie.tokens().vocab_size();
        for &token in self.trie.suppressed.iter().filter(|&&token| (token as usize) < vocab_size) {
            allowed.disallow_token(token);
        }
        // The grammar may name an end token, but the reply stops there, so it must be the grammar's last.
        let mut last = Vec::new();
        for &end in &trie.ends {
            if is_accepting || allowed[end as usize] && self.accepts_after(end)? {
                last.push(end);
            }
            allowed.disallow_token(end);
        }
        let is_complete = is_accepting && allowed.is_zero();
        last.into_iter().for_each(|end| allowed.allow_token(end));
        Ok(Mask { allowed, is_complete })
    }

    /// Of the `spaced` tokens, leaves only those that the grammar names by id, and so takes whatever their text is.
    fn keep_named(&mut self, allowed: &mut SimpleVob, spaced: &SimpleVob) {
        speculate(&mut self.parser, |recognizer| {
            if !recognizer.byte_allowed(TokTrie::SPECIAL_TOKEN_MARKER) {
                allowed.sub(spaced);
            } else if recognizer.byte_allowed(b' ') {
                // Only here can a token have been allowed for either reason.
                spaced.iter_set_entries(|token| {
                    allowed
                        .set(token, allowed[token] && is_named(recognizer, self.trie.tokens(), token as u32));
                });
            }
        });
    }

    /// Whether the text would be complete with `token`.
    fn accepts_after(&mut self, token: u32) -> Result<bool, String> {
        let accepts = |cursor: &mut Self| cursor.advance(token).is_ok() && cursor.parser.is_accepting();
        if !self.parser.grammar().lexer_spec().can_rollback() {
            // This copies all that was parsed.
            return Ok(accepts(&mut self.clone()));
        }
        let (len, drops_space) = (self.parser.get_bytes().len(), self.drops_space);
        let is_accepting = accepts(self);
        self.check()?;
        self.drops_space = drops_space;
        self.parser.rollback(self.parser.get_bytes().len() - len).map_err(|error| error.to_string())?;
        Ok(is_accepting)
    }

    pub(super) fn advance(&mut self, token: u32) -> Result<(), String> {
        let tokens = self.trie.tokens();
        let bytes = tokens.decode_raw(&[token]);
        let drops_space = !self.trie.hidden[token as usize]
            && std::mem::take(&mut self.drops_space)
            && !speculate(&mut self.parser, |recognizer| is_named(recognizer, tokens, token));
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
        let (trie, mut drops_space) = (&self.trie, self.drops_space);
        let found = speculate(&mut self.parser, |recognizer| {
            for &token in guesses {
                let text = trie.tokens().token(token);
                let seen = text.strip_prefix(b" ").filter(|_| drops_space).unwrap_or(text);
                // As in llguidance, an id counts before a text.
                let fits = push_all(recognizer, &trie.tokens().decode_as_special(token))
                    || !text.is_empty() && push_all(recognizer, seen);
                if !fits {
                    return None;
                }
                drops_space = drops_space && trie.hidden[token as usize];
            }
            Some(explore(recognizer))
        });
        self.check().map(|()| found)
    }

    fn check(&self) -> Result<(), String> {
        let error = self.parser.get_error();
        error.map_or(Ok(()), |error| Err(format!("it is too complex to follow ({})", error.message())))
    }
}

/// Lets `work` push bytes, and takes them all back.
fn speculate<T>(parser: &mut Parser, work: impl FnOnce(&mut ParserRecognizer<'_>) -> T) -> T {
    parser.with_recognizer(|recognizer| {
        recognizer.trie_started("speculate");
        let outcome = work(recognizer);
        recognizer.trie_finished();
        outcome
    })
}

/// Pushes all the bytes or none.
fn push_all(recognizer: &mut ParserRecognizer<'_>, bytes: &[u8]) -> bool {
    let pushed = bytes.iter().take_while(|&&byte| recognizer.try_push_byte(byte)).count();
    if pushed < bytes.len() {
        recognizer.pop_bytes(pushed);
    }
    pushed == bytes.len()
}

/// Whether `token` can come next by its id.
fn is_named(recognizer: &mut ParserRecognizer<'_>, tokens: &TokTrie, token: u32) -> bool {
    let id = tokens.decode_as_special(token);
    let fits = push_all(recognizer, &id);
    if fits {
        recognizer.pop_bytes(id.len());
    }
    fits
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
