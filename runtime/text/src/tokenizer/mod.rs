//! Text to token ids and back.

mod class;
mod load;
mod matcher;
mod merge;
mod rule;
mod scheme;
mod special;
mod spelling;
mod split;
pub mod token_type;
#[cfg(feature = "grammar")]
mod trie;
mod vocabulary;
mod wordpiece;

use alloc::borrow::Cow;
use core::fmt;
use core::ops::Range;

use matcher::Matcher;
use merge::{Merger, Ranks};
use quernel_base::prelude::*;
use scheme::Scheme;
pub use scheme::{pre_tokenizer_name, pre_tokenizers};
use spelling::{SPACE_SIGN, Spelling};
#[cfg(feature = "grammar")]
pub(crate) use trie::TokenTrie;
use vocabulary::{Kind, Vocabulary};
use wordpiece::WordPiece;

use crate::thinking::is_thinking_marker;

/// A model's tokenizer: byte-level BPE, SentencePiece, Gemma 4's or WordPiece.
///
/// ```no_run
/// # mod quernel { pub use quernel_engine::ModelFile; pub use quernel_text::Tokenizer; }
/// # fn main() -> Result<(), Box<dyn core::error::Error>> {
/// let tokenizer = quernel::Tokenizer::from_file(&quernel::ModelFile::open("model.gguf")?)?;
/// let tokens = tokenizer.encode("Hello, world");
/// assert_eq!(tokenizer.decode(&tokens), "Hello, world");
/// # Ok(()) }
/// ```
pub struct Tokenizer {
    scheme: Scheme,
    vocabulary: Vocabulary,
    method: Method,
    added: Matcher,
    controls: Matcher,
    /// The tokens for the bytes of a character that has no token.
    fallback: [Option<u32>; 256],
    /// The token for a character that cannot be written in bytes either.
    unknown: Option<u32>,
    /// The control tokens that the file calls user-defined, and so expects a reader to see. Sorted.
    promoted: Vec<u32>,
    /// The bytes that some token has before a space.
    joins_space: [bool; 256],
    space_prefix: SpacePrefix,
    bos: Option<u32>,
    eos: Option<u32>,
    wants_bos: bool,
    /// Sorted.
    ends: Vec<u32>,
    /// Sorted.
    suppressed: Vec<u32>,
    /// The matched tokens that take the white space before them, and after them. Sorted.
    trim_before: Vec<u32>,
    trim_after: Vec<u32>,
    #[cfg(feature = "grammar")]
    trie: std::sync::OnceLock<Result<std::sync::Arc<TokenTrie>, String>>,
}

/// How the text between matched tokens becomes tokens.
enum Method {
    Merging(Ranks),
    WordPiece(WordPiece),
}

/// Which stretches of text between matched tokens get a space in front.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SpacePrefix {
    Never,
    /// As in SentencePiece.
    Always,
    /// Those that start with none: `always` for the Metaspace step of the tokenizers library.
    IfMissing,
    /// Likewise, but only at the very start: its `first`.
    FirstIfMissing,
}

impl Tokenizer {
    /// The ids of `text` as it is: no BOS is added, and what spells a control token stays text.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        self.encode_where(text, |token, _| !self.is_control(token))
    }

    /// Like [`encode`](Self::encode), but the spelling of a control token, such as `<|im_end|>`, becomes
    /// that token. Use it only on text that you trust.
    pub fn encode_with_controls(&self, text: &str) -> Vec<u32> {
        self.encode_where(text, |_, _| true)
    }

    /// The text of `tokens`, without control tokens. Bytes that are not UTF-8 become U+FFFD.
    pub fn decode(&self, tokens: &[u32]) -> String {
        let bytes: Vec<u8> = tokens.iter().flat_map(|&token| self.shown_bytes(token)).copied().collect();
        let unprefixed = bytes.strip_prefix(b" ").filter(|_| self.has_space_prefix());
        String::from_utf8_lossy(unprefixed.unwrap_or(&bytes)).into_owned()
    }

    /// The bytes of `token`, which may be part of a character or the spelling of a control token.
    /// An id outside the vocabulary has none.
    pub fn token_bytes(&self, token: u32) -> &[u8] {
        self.vocabulary.bytes(token)
    }

    /// The number of tokens.
    pub fn vocab_size(&self) -> usize {
        self.vocabulary.len()
    }

    /// The token that begins a sequence, if there is one: `[CLS]` for WordPiece.
    pub fn bos(&self) -> Option<u32> {
        self.bos
    }

    /// [`bos`](Self::bos), if the model expects it before its input.
    pub fn wanted_bos(&self) -> Option<u32> {
        self.bos.filter(|_| self.wants_bos)
    }

    /// Whether `token` ends the text or the model's turn. A model can have several such tokens.
    pub fn is_end(&self, token: u32) -> bool {
        self.ends.binary_search(&token).is_ok()
    }

    /// Every token that [`is_end`](Self::is_end), in ascending order.
    pub fn end_tokens(&self) -> &[u32] {
        &self.ends
    }

    /// The one of those that the file calls the end of a sequence, if there is one: `[SEP]` for WordPiece.
    pub fn eos(&self) -> Option<u32> {
        self.eos
    }

    /// The tokens that the file says must never be generated, in ascending order.
    pub fn suppressed_tokens(&self) -> &[u32] {
        &self.suppressed
    }

    /// An upper bound on the bytes of text that one token stands for. It looks at every token.
    ///
    /// Text of `n` bytes thus has at least `n / longest_token()` tokens, unless some are left out: bytes that
    /// have no token at all, white space that is trimmed, and what WordPiece drops or does not know.
    #[doc(hidden)]
    pub fn longest_token(&self) -> usize {
        // The text may write each space as the sign.
        let space_len = if self.scheme.spelling == Spelling::Text { SPACE_SIGN.len() } else { 1 };
        let text_len = |token| -> usize {
            self.token_bytes(token).iter().map(|&byte| if byte == b' ' { space_len } else { 1 }).sum()
        };
        // The unknown token stands for any one character.
        self.vocabulary.ids().map(text_len).fold(char::MAX.len_utf8(), usize::max)
    }

    /// Whether `token` is a control token: one that no plain text encodes to.
    pub fn is_control(&self, token: u32) -> bool {
        self.vocabulary.kind(token) == Some(Kind::Control)
    }

    /// The control token that is spelled exactly so, such as `<|im_start|>`.
    pub fn control_token(&self, spelling: &str) -> Option<u32> {
        let (len, token) = self.controls.at_start(&self.vocabulary, spelling.as_bytes()).longest?;
        (len == spelling.len()).then_some(token)
    }

    pub(super) fn has_space_prefix(&self) -> bool {
        self.space_prefix != SpacePrefix::Never
    }

    /// What a reader sees of `token`.
    pub(super) fn shown_bytes(&self, token: u32) -> &[u8] {
        match self.vocabulary.kind(token) {
            Some(Kind::Control) if !self.is_shown_control(token) => &[],
            Some(Kind::Unused) => &[],
            _ => self.token_bytes(token),
        }
    }

    fn is_shown_control(&self, token: u32) -> bool {
        let spelling = self.token_bytes(token);
        let is_markup = token_type::is_tool_marker(spelling) || self.promoted.binary_search(&token).is_ok();
        is_thinking_marker(spelling) || is_markup && !self.is_end(token)
    }

    /// The control or user-defined token that is spelled exactly so.
    #[cfg(feature = "std")]
    pub(super) fn matched_token(&self, spelling: &str) -> Option<u32> {
        let added = self.added.at_start(&self.vocabulary, spelling.as_bytes()).longest;
        self.control_token(spelling)
            .or(added.filter(|&(len, _)| len == spelling.len()).map(|(_, token)| token))
    }

    /// Encodes `text`, matching the control and user-defined tokens that pass `is_trusted` with their bytes.
    pub(super) fn encode_where(
        &self,
        text: &str,
        is_trusted: impl Fn(u32, Range<usize>) -> bool,
    ) -> Vec<u32> {
        let mut tokens = Vec::with_capacity(text.len() / 4);
        match &self.method {
            Method::Merging(ranks) => {
                let mut merger = Merger::new(&self.vocabulary, ranks);
                self.match_whole(text, is_trusted, &mut tokens, |plain, tokens| {
                    self.encode_plain(plain, &mut merger, tokens);
                });
            }
            Method::WordPiece(pieces) => self.match_whole(text, is_trusted, &mut tokens, |plain, tokens| {
                // An added token may show only once capitals and accents are gone.
                self.match_whole(
                    &pieces.normalize(plain),
                    |token, _| !self.is_control(token),
                    tokens,
                    |words, tokens| {
                        pieces.encode(&self.vocabulary, words, tokens);
                    },
                );
            }),
        }
        tokens
    }

    /// Adds the tokens that are matched whole, and lets `encode_between` add those of the text around them.
    fn match_whole(
        &self,
        text: &str,
        is_trusted: impl Fn(u32, Range<usize>) -> bool,
        tokens: &mut Vec<u32>,
        mut encode_between: impl FnMut(&str, &mut Vec<u32>),
    ) {
        let (mut done, mut at) = (0, 0);
        while at < text.len() {
            // Matched tokens are whole UTF-8, so they start and end between characters.
            let longest = |matcher: &Matcher| {
                let within = |end| matcher.at_start(&self.vocabulary, &text.as_bytes()[at..end]).longest;
                let mut found = within(text.len());
                while let Some((len, _)) = found.filter(|&(len, token)| !is_trusted(token, at..at + len)) {
                    found = within(at + len - 1);
                }
                found
            };
            if let Some((len, token)) = longest(&self.controls).max(longest(&self.added)) {
                let is_in = |list: &[u32]| list.binary_search(&token).is_ok();
                let (before, after) = (&text[done..at], &text[at + len..]);
                encode_between(if is_in(&self.trim_before) { before.trim_end() } else { before }, tokens);
                tokens.push(token);
                at = text.len() - if is_in(&self.trim_after) { after.trim_start() } else { after }.len();
                done = at;
            } else {
                at += 1;
            }
        }
        encode_between(&text[done..], tokens);
    }

    /// Merges a stretch of text between matched tokens.
    fn encode_plain(&self, text: &str, merger: &mut Merger, tokens: &mut Vec<u32>) {
        let mut text = Cow::from(text);
        if self.scheme.spelling == Spelling::Text && text.contains(SPACE_SIGN) {
            text = text.replace(SPACE_SIGN, " ").into();
        }
        let wants_space = match self.space_prefix {
            SpacePrefix::Never => false,
            SpacePrefix::Always => true,
            SpacePrefix::IfMissing => !text.starts_with(' '),
            SpacePrefix::FirstIfMissing => tokens.is_empty() && !text.starts_with(' '),
        };
        if wants_space && !text.is_empty() {
            text.to_mut().insert(0, ' ');
        }
        self.scheme.split.for_each_word(&text, &mut |word| match self.scheme.spelling {
            Spelling::ByteLevel => self.encode_bytes(word.as_bytes(), merger, tokens),
            // No merge crosses these cuts, so they change nothing but keep the queue short.
            _ => word
                .as_bytes()
                .chunk_by(|&before, &byte| byte != b' ' || self.joins_space[usize::from(before)])
                .for_each(|chars| self.encode_chars(chars, merger, tokens)),
        });
    }

    fn encode_bytes(&self, word: &[u8], merger: &mut Merger, tokens: &mut Vec<u32>) {
        if self.scheme.whole_words
            && let Some(token) = self.vocabulary.find(word)
        {
            return tokens.push(token);
        }
        // A byte with no token is left out, as in the reference: SmolLM2 lacks a few control bytes.
        let parts = merger.merge(word, word.iter().map(|_| 1));
        tokens.extend(parts.filter_map(|part| self.vocabulary.find(&word[part])));
    }

    fn encode_chars(&self, word: &[u8], merger: &mut Merger, tokens: &mut Vec<u32>) {
        let char_lens = word.chunk_by(|_, next| next & 0xc0 == 0x80).map(|c| c.len() as u16);
        for part in merger.merge(word, char_lens) {
            let part = &word[part];
            let bytes = part.iter().map(|&byte| self.fallback[usize::from(byte)]);
            match self.vocabulary.find(part) {
                Some(token) => tokens.push(token),
                None if bytes.clone().all(|token| token.is_some()) => tokens.extend(bytes.flatten()),
                None => tokens.extend(self.unknown),
            }
        }
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tokenizer")
            .field("vocab_size", &self.vocab_size())
            .field("spelling", &self.scheme.spelling)
            .finish_non_exhaustive()
    }
}
