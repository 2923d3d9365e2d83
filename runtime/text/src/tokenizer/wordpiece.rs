//! BERT's tokenizer: it normalizes text, cuts it into words, and spells each with the longest pieces that fit.

use quernel_base::error::FileError;
use quernel_base::keys::{Keys, TypedKeys};
use quernel_base::prelude::*;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::class::is_sign;
use super::vocabulary::Vocabulary;

pub(super) const LOWERCASE: &str = "tokenizer.ggml.normalizer.lowercase";
pub(super) const STRIP_ACCENTS: &str = "tokenizer.ggml.normalizer.strip_accents";

/// A longer word is unknown.
const MAX_WORD_CHARS: usize = 100;

pub(super) struct WordPiece {
    lowercases: bool,
    strips_accents: bool,
    /// The token for a word that cannot be spelled.
    unknown: u32,
    /// In bytes.
    longest_piece: usize,
}

impl WordPiece {
    pub(super) fn read(
        file: &dyn Keys,
        vocabulary: &Vocabulary,
        unknown: Option<u32>,
    ) -> Result<Self, FileError> {
        let lowercases = file.optional(LOWERCASE)?.unwrap_or(true);
        let missing = || FileError::MissingKey { key: "tokenizer.ggml.unknown_token_id".into() };
        Ok(Self {
            lowercases,
            strips_accents: file.optional(STRIP_ACCENTS)?.unwrap_or(lowercases),
            unknown: unknown.ok_or_else(missing)?,
            longest_piece: vocabulary.ids().map(|token| vocabulary.bytes(token).len()).fold(0, usize::max),
        })
    }

    /// `text` without control characters, with spaces around ideographs, and perhaps without accents or capitals.
    pub(super) fn normalize(&self, text: &str) -> String {
        let spaced = text.chars().filter(|&c| !is_dropped(c)).flat_map(|c| {
            let space = is_ideograph(c).then_some(' ');
            [space, Some(if c.is_whitespace() { ' ' } else { c }), space].into_iter().flatten()
        });
        let mut normal = String::with_capacity(text.len());
        // A character at a time, so a sigma that ends a word is like any other.
        let push = |c: char| if self.lowercases { normal.extend(c.to_lowercase()) } else { normal.push(c) };
        match self.strips_accents {
            true => spaced.nfd().filter(|&c| !is_accent(c)).for_each(push),
            false => spaced.for_each(push),
        }
        normal
    }

    /// Encodes text that is normalized. Spaces part words, and each sign is a word of its own.
    pub(super) fn encode(&self, vocabulary: &Vocabulary, text: &str, tokens: &mut Vec<u32>) {
        let words = text.split(' ').flat_map(|run| run.split_inclusive(is_sign)).flat_map(|signed| {
            let (word, sign) = signed.split_at(signed.strip_suffix(is_sign).unwrap_or(signed).len());
            [word, sign]
        });
        let mut spaced = String::from(' ');
        for word in words.filter(|word| !word.is_empty()) {
            let before = tokens.len();
            spaced.replace_range(1.., word);
            if word.chars().nth(MAX_WORD_CHARS).is_some() || self.spell(vocabulary, &spaced, tokens).is_none()
            {
                tokens.truncate(before);
                tokens.push(self.unknown);
            }
        }
    }

    /// Adds the pieces of a word. It has a space in front, as do the pieces that can start one.
    fn spell(&self, vocabulary: &Vocabulary, mut word: &str, tokens: &mut Vec<u32>) -> Option<()> {
        while !word.is_empty() {
            let mut lens = (1..=word.len().min(self.longest_piece)).rev();
            let (len, token) =
                lens.find_map(|len| Some((len, vocabulary.find(word.get(..len)?.as_bytes())?)))?;
            tokens.push(token);
            word = &word[len..];
        }
        Some(())
    }
}

fn is_dropped(c: char) -> bool {
    use GeneralCategory::*;
    match c {
        '\t' | '\n' | '\r' | ' '..='~' => false,
        char::REPLACEMENT_CHARACTER => true,
        _ => matches!(c.general_category(), Control | Format | PrivateUse),
    }
}

fn is_accent(c: char) -> bool {
    !c.is_ascii() && c.general_category() == GeneralCategory::NonspacingMark
}

/// The ranges are those of the tokenizers library, which leaves out the start of Extension E.
fn is_ideograph(c: char) -> bool {
    matches!(
        c,
        '\u{3400}'..='\u{4dbf}'
            | '\u{4e00}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{2a6df}'
            | '\u{2a700}'..='\u{2b81f}'
            | '\u{2b920}'..='\u{2ceaf}'
            | '\u{2f800}'..='\u{2fa1f}'
    )
}
