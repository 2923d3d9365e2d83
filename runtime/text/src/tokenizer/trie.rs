//! The vocabulary as llguidance walks it.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use llguidance::ParserFactory;
use llguidance::toktrie::{ApproximateTokEnv, INVALID_TOKEN, SimpleVob, TokEnv, TokRxInfo, TokTrie};

use super::Tokenizer;
use super::vocabulary::Kind;

/// The trie has no room for longer tokens.
const LONGEST_TEXT: usize = 1023;

/// The tokens that a grammar's text can match. Any other has no bytes here, so only its id can name it.
pub(crate) struct TokenTrie {
    pub(crate) factory: ParserFactory,
    /// The end tokens that may be generated: the file's EOS first.
    pub(crate) ends: Vec<u32>,
    pub(crate) suppressed: Vec<u32>,
    /// The tokens of which a reader sees nothing.
    pub(crate) hidden: SimpleVob,
    /// The tokens that start with a space, if a text's first loses that.
    pub(crate) spaced: Option<SimpleVob>,
}

// Only its counters of time ever change.
impl UnwindSafe for TokenTrie {}
impl RefUnwindSafe for TokenTrie {}

impl TokenTrie {
    fn new(tokenizer: &Tokenizer) -> Result<Self, String> {
        let ids = tokenizer.vocabulary.ids();
        let texts: Vec<Vec<u8>> = ids.clone().map(|token| tokenizer.matched_text(token).to_vec()).collect();
        // End tokens are not left to llguidance, which would let some through before the grammar accepts.
        let trie = TokTrie::from(&TokRxInfo::new(ids.end, INVALID_TOKEN), &texts);
        let set_of = |has: &dyn Fn(u32) -> bool| {
            let mut set = trie.alloc_token_set();
            ids.clone().filter(|&token| has(token)).for_each(|token| set.allow_token(token));
            set
        };
        let hidden = set_of(&|token| tokenizer.shown_bytes(token).is_empty());
        let spaced = tokenizer.has_space_prefix().then(|| set_of(&|id| texts[id as usize].starts_with(b" ")));
        // This environment does not claim to tokenize, so forced text never narrows a mask to one spelling.
        let environment: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory = ParserFactory::new_simple(&environment).map_err(|error| error.to_string())?;
        factory.quiet().limits_mut().verbose_errors = false;
        let suppressed = tokenizer.suppressed.clone();
        let mut ends = tokenizer.ends.clone();
        ends.retain(|token| suppressed.binary_search(token).is_err());
        ends.sort_by_key(|&token| Some(token) != tokenizer.eos);
        Ok(Self { factory, ends, suppressed, hidden, spaced })
    }

    pub(crate) fn tokens(&self) -> &TokTrie {
        self.factory.tok_env().tok_trie()
    }

    /// Whether it was made from this tokenizer, or from one with the same tokens.
    pub(crate) fn is_of(&self, tokenizer: &Tokenizer) -> bool {
        let is_cached = matches!(tokenizer.trie.get(), Some(Ok(own)) if std::ptr::eq(&**own, self));
        let has_same = |token| self.tokens().token(token) == tokenizer.matched_text(token);
        is_cached
            || self.tokens().vocab_size() == tokenizer.vocab_size()
                && self.spaced.is_some() == tokenizer.has_space_prefix()
                && self.ends.iter().all(|&token| tokenizer.is_end(token))
                && tokenizer.vocabulary.ids().all(has_same)
    }
}

impl Tokenizer {
    /// Built when it is first asked for.
    pub(crate) fn trie(&self) -> Result<Arc<TokenTrie>, String> {
        self.trie.get_or_init(|| TokenTrie::new(self).map(Arc::new)).clone()
    }

    /// The text by which a grammar matches `token`. Added tokens in brackets, such as `<tool_call>`, have none:
    /// they are markers, which must not turn up inside a string.
    fn matched_text(&self, token: u32) -> &[u8] {
        let bytes = self.token_bytes(token);
        let is_text = match self.vocabulary.kind(token) {
            Some(Kind::Normal | Kind::Literal) => true,
            Some(Kind::Added) => !matches!(bytes, [b'<', .., b'>'] | [b'[', .., b']']),
            Some(Kind::Control | Kind::Unused) | None => false,
        };
        let fits = bytes.len() <= LONGEST_TEXT && !bytes.contains(&TokTrie::SPECIAL_TOKEN_MARKER);
        if is_text && fits && !self.is_end(token) { bytes } else { &[] }
    }
}
