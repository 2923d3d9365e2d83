//! Builds a tokenizer from the `tokenizer.ggml` keys of a GGUF file.

use quernel_base::error::{FileError, TokenError};
use quernel_base::keys::{Keys, TypedKeys};
use quernel_base::prelude::*;
use quernel_core::gguf::Array;

use super::matcher::Matcher;
use super::merge::{MergeList, Ranks};
use super::scheme::{Bos, Scheme};
use super::special::Specials;
use super::spelling::{Reading, Spelling, fallback_byte, word_start};
use super::vocabulary::{Kind, MAX_TOKENS, Vocabulary};
use super::wordpiece::{LOWERCASE, STRIP_ACCENTS, WordPiece};
use super::{Method, SpacePrefix, Tokenizer, token_type};

const TOKENS: &str = "tokenizer.ggml.tokens";
const TYPES: &str = "tokenizer.ggml.token_type";
const SCORES: &str = "tokenizer.ggml.scores";
const MERGES: &str = "tokenizer.ggml.merges";
const BOS: &str = "tokenizer.ggml.bos_token_id";
const PREPEND_SCHEME: &str = "tokenizer.ggml.metaspace.prepend_scheme";

const MAX_TOKEN_BYTES: usize = 4096;

impl Tokenizer {
    /// Reads the tokenizer of a `ModelFile`, which may hold only a vocabulary.
    ///
    /// # Errors
    /// If the tokenizer is of an unsupported kind, or a key is missing or faulty.
    pub fn from_file(file: &impl Keys) -> Result<Self, TokenError> {
        Self::read(file, None)
    }

    /// Like [`from_file`](Self::from_file), with `name` in place of `tokenizer.ggml.pre`: for a file that
    /// names no pre-tokenizer, or the wrong one.
    ///
    /// # Errors
    /// As for `from_file`.
    pub fn from_file_with_pre_tokenizer(file: &impl Keys, name: &str) -> Result<Self, TokenError> {
        Self::read(file, Some(name))
    }

    fn read(file: &dyn Keys, pre: Option<&str>) -> Result<Self, TokenError> {
        let model = file.required("tokenizer.ggml.model")?;
        let pre = if pre.is_some() { pre } else { file.optional("tokenizer.ggml.pre")? };
        let mut scheme = Scheme::named(model, pre)?;
        scheme.whole_words = file.optional("tokenizer.ggml.ignore_merges")?.unwrap_or(scheme.whole_words);
        let is_wordpiece = scheme.spelling == Spelling::WordPiece;
        for key in [LOWERCASE, STRIP_ACCENTS] {
            if !is_wordpiece && file.optional(key)? == Some(true) {
                return Err(TokenError::UnsupportedKey { key });
            }
        }
        let tokens: Array = file.required(TOKENS)?;
        if !(1..=MAX_TOKENS).contains(&tokens.len()) {
            return Err(wrong(TOKENS, format!("1 to {MAX_TOKENS} tokens"), tokens.len()).into());
        }
        let specials = Specials::read(file, tokens, scheme)?;
        let Tokens { vocabulary, fallback, unknown, promoted } =
            Tokens::read(file, tokens, scheme.spelling, &specials)?;
        let method = if is_wordpiece {
            Method::WordPiece(WordPiece::read(file, &vocabulary, specials.unknown.or(unknown))?)
        } else if scheme.is_sentencepiece {
            Method::Merging(read_scores(file, vocabulary.len())?)
        } else {
            Method::Merging(read_merges(file, scheme.spelling, &vocabulary)?)
        };

        let Specials { bos, eos, ends, suppressed, trim_before, trim_after, .. } = specials;
        let add_bos = file.optional("tokenizer.ggml.add_bos_token")?;
        if add_bos == Some(true) && bos.is_none() && file.value(BOS).is_none() {
            return Err(FileError::MissingKey { key: BOS.into() }.into());
        }
        Ok(Self {
            scheme,
            method,
            added: Matcher::new(&vocabulary, Kind::Added),
            controls: Matcher::new(&vocabulary, Kind::Control),
            fallback,
            unknown,
            promoted,
            joins_space: match scheme.spelling {
                Spelling::Text => bytes_before_spaces(&vocabulary),
                Spelling::ByteLevel | Spelling::WordPiece => [true; 256],
            },
            space_prefix: read_space_prefix(file, scheme)?,
            bos,
            eos,
            wants_bos: scheme.bos == Bos::Always || add_bos.unwrap_or(scheme.bos == Bos::UnlessDenied),
            ends,
            suppressed,
            trim_before,
            trim_after,
            vocabulary,
            #[cfg(feature = "grammar")]
            trie: Default::default(),
        })
    }
}

fn read_space_prefix(file: &dyn Keys, scheme: Scheme) -> Result<SpacePrefix, TokenError> {
    if scheme.is_sentencepiece && file.optional("tokenizer.ggml.add_space_prefix")? == Some(false) {
        return Ok(SpacePrefix::Never);
    }
    match (file.optional(PREPEND_SCHEME)?, scheme.spelling) {
        (None, Spelling::WordPiece) => Ok(SpacePrefix::Always),
        (None, _) if scheme.is_sentencepiece => Ok(SpacePrefix::Always),
        (None | Some("never"), _) => Ok(SpacePrefix::Never),
        (Some("first"), Spelling::Text) => Ok(SpacePrefix::FirstIfMissing),
        (Some("always"), Spelling::Text) => Ok(SpacePrefix::IfMissing),
        _ => Err(TokenError::UnsupportedKey { key: PREPEND_SCHEME }),
    }
}

/// What the list of tokens and their types say.
struct Tokens {
    vocabulary: Vocabulary,
    fallback: [Option<u32>; 256],
    unknown: Option<u32>,
    promoted: Vec<u32>,
}

impl Tokens {
    fn read(
        file: &dyn Keys,
        tokens: Array,
        spelling: Spelling,
        specials: &Specials,
    ) -> Result<Self, FileError> {
        let types = file.value(TYPES).map(|_| one_per_token(file, TYPES, tokens.len())).transpose()?;
        let mut types = types.map(Array::into_iter);
        let mut bytes = Vec::with_capacity(8 * tokens.len());
        let mut bounds = Vec::with_capacity(tokens.len() + 1);
        let mut kinds = Vec::with_capacity(tokens.len());
        let (mut fallback, mut unknown, mut promoted) = ([None; 256], None, Vec::new());
        let mut buffer = [0; MAX_TOKEN_BYTES];
        bounds.push(0);
        for (id, token) in (0u32..).zip(tokens) {
            let faulty = |key, expected: &str| wrong(key, expected, format!("not at token {id}"));
            let not_text = || faulty(TOKENS, &format!("UTF-8 strings of up to {MAX_TOKEN_BYTES} bytes"));
            let written =
                token.as_bytes().filter(|written| written.len() <= MAX_TOKEN_BYTES).ok_or_else(not_text)?;
            let bad_type = || faulty(TYPES, "integers from 1 to 6");
            let given = types.as_mut().and_then(Iterator::next);
            let given = given.map(|ty| ty.as_u64().and_then(|ty| ty.try_into().ok()).ok_or_else(bad_type));
            let given = given.transpose()?;
            let mut ty = specials.token_type(id, written, given);
            if given == Some(token_type::USER_DEFINED) && ty == token_type::CONTROL {
                promoted.push(id);
            }
            // Ollama calls the fallback bytes normal tokens.
            if ty == token_type::NORMAL
                && spelling == Spelling::Text
                && matches!(written, [b'<', b'0', b'x', _, _, b'>'] if fallback_byte(written).is_some())
            {
                ty = token_type::BYTE;
            }
            let (kind, meaning) = match ty {
                token_type::NORMAL => match spelling.read(written, &mut buffer) {
                    Some(Reading { len, spaces: 0, .. }) => (Kind::Normal, &buffer[..len]),
                    _ => (Kind::Literal, written),
                },
                token_type::UNKNOWN => {
                    unknown.get_or_insert(id);
                    (Kind::Control, written)
                }
                token_type::CONTROL => (Kind::Control, written),
                // Converters mark it as the start of a word, but it matches anywhere.
                token_type::USER_DEFINED if spelling == Spelling::WordPiece => {
                    (Kind::Added, word_start(written).unwrap_or(written))
                }
                token_type::USER_DEFINED => (Kind::Added, written),
                token_type::UNUSED => (Kind::Unused, written),
                token_type::BYTE => {
                    buffer[0] =
                        fallback_byte(written).ok_or_else(|| faulty(TOKENS, "like <0x0A> for bytes"))?;
                    fallback[usize::from(buffer[0])].get_or_insert(id);
                    (Kind::Literal, &buffer[..1])
                }
                _ => return Err(bad_type()),
            };
            // Text is cut where these match, which must be between characters.
            if matches!(kind, Kind::Control | Kind::Added) && str::from_utf8(meaning).is_err() {
                return Err(not_text());
            }
            bytes.extend_from_slice(meaning);
            kinds.push(kind);
            bounds.push(u32::try_from(bytes.len()).map_err(|_| faulty(TOKENS, "under 4 GiB in all"))?);
        }
        Ok(Self { vocabulary: Vocabulary::new(bytes, bounds, kinds), fallback, unknown, promoted })
    }
}

fn read_scores(file: &dyn Keys, tokens: usize) -> Result<Ranks, FileError> {
    let ranks = one_per_token(file, SCORES, tokens)?.iter().enumerate().map(|(id, score)| {
        let score = score.as_f32().filter(|score| !score.is_nan());
        score.map(Ranks::of_score).ok_or_else(|| wrong(SCORES, "numbers", format!("not at token {id}")))
    });
    ranks.collect::<Result<_, _>>().map(Ranks::Scores)
}

fn read_merges(file: &dyn Keys, spelling: Spelling, vocabulary: &Vocabulary) -> Result<Ranks, FileError> {
    let merges: Array = file.required(MERGES)?;
    let mut list = MergeList::new(vocabulary.len(), merges.len());
    let mut buffer = [0; MAX_TOKEN_BYTES + 1];
    let mut last = 0;
    for (index, merge) in merges.iter().enumerate() {
        let faulty =
            || wrong(MERGES, "pairs of tokens with a space between", format!("not at merge {index}"));
        let written = merge.as_bytes().filter(|written| written.len() <= buffer.len()).ok_or_else(faulty)?;
        let (joined, left_len) = match spelling.read(written, &mut buffer) {
            Some(Reading { spaces: 0, .. }) => return Err(faulty()),
            Some(Reading { len, spaces: 1, before_space }) => (&buffer[..len], before_space),
            // A merge that makes no normal token can never apply.
            _ => continue,
        };
        // Merges mostly come in the order of their tokens, which saves the look-up.
        let nearby = [last + 1, last]
            .into_iter()
            .find(|&token| vocabulary.bytes(token) == joined && vocabulary.kind(token) == Some(Kind::Normal));
        if let Some(token) = nearby.or_else(|| vocabulary.find(joined)) {
            list.push(token, left_len as u16);
            last = token;
        }
    }
    Ok(Ranks::Listed(list))
}

fn bytes_before_spaces(vocabulary: &Vocabulary) -> [bool; 256] {
    let mut found = [false; 256];
    for pair in vocabulary.ids().flat_map(|token| vocabulary.bytes(token).windows(2)) {
        if pair[1] == b' ' {
            found[usize::from(pair[0])] = true;
        }
    }
    found
}

fn one_per_token<'a>(file: &'a dyn Keys, key: &str, tokens: usize) -> Result<Array<'a>, FileError> {
    let array: Array = file.required(key)?;
    if array.len() != tokens {
        return Err(wrong(key, format!("one item for each of {tokens} tokens"), array.len()));
    }
    Ok(array)
}

#[cold]
pub(super) fn wrong(key: &str, expected: impl ToString, found: impl ToString) -> FileError {
    FileError::WrongValue { key: key.into(), expected: expected.to_string(), found: found.to_string() }
}
