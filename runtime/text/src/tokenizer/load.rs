//! Builds a tokenizer from the `tokenizer.ggml` keys of a GGUF file.

use quernel_base::error::{FileError, TokenError};
use quernel_base::keys::{Keys, TypedKeys};
use quernel_base::prelude::*;
use quernel_core::gguf::{Array, Value};

use super::Tokenizer;
use super::matcher::Matcher;
use super::merge::{MergeList, Ranks};
use super::scheme::{self, Scheme};
use super::spelling::{Reading, Spelling, fallback_byte};
use super::vocabulary::{Kind, MAX_TOKENS, Vocabulary};

const TOKENS: &str = "tokenizer.ggml.tokens";
const TYPES: &str = "tokenizer.ggml.token_type";
const SCORES: &str = "tokenizer.ggml.scores";
const MERGES: &str = "tokenizer.ggml.merges";
const MORE_ENDS: &str = "tokenizer.ggml.eos_token_ids";
const SUPPRESSED: &str = "tokenizer.ggml.suppress_tokens";

const MAX_TOKEN_BYTES: usize = 4096;

/// Tokens that end a turn or a text, though many files list only one of them.
const END_TOKENS: [&str; 9] = [
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<end_of_turn>",
    "<turn|>",
    "<eos>",
];

/// The values of `tokenizer.ggml.token_type`.
#[allow(missing_docs, reason = "they are named as in GGUF")]
pub mod token_type {
    pub const NORMAL: i32 = 1;
    pub const UNKNOWN: i32 = 2;
    pub const CONTROL: i32 = 3;
    pub const USER_DEFINED: i32 = 4;
    pub const UNUSED: i32 = 5;
    pub const BYTE: i32 = 6;
}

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
        let model: &str = file.required("tokenizer.ggml.model")?;
        let is_sentencepiece = model == "llama";
        let scheme = match model {
            "gpt2" => byte_level_scheme(pre.map_or_else(|| file.required("tokenizer.ggml.pre"), Ok)?)?,
            "llama" => scheme::SENTENCEPIECE,
            "gemma4" => scheme::GEMMA4,
            _ => return Err(TokenError::UnknownTokenizer { name: model.into() }),
        };
        let Tokens { vocabulary, fallback, unknown, mut ends } = Tokens::read(file, scheme.spelling)?;
        let ranks = match is_sentencepiece {
            true => read_scores(file, vocabulary.len())?,
            false => read_merges(file, scheme.spelling, &vocabulary)?,
        };

        let id = |name: &str| {
            let key = format!("tokenizer.ggml.{name}_token_id");
            file.value(&key).map(|value| token_id(&key, value, &vocabulary)).transpose()
        };
        let (bos, eos) = (id("bos")?, id("eos")?);
        ends.extend([eos, id("eot")?, id("eom")?].into_iter().flatten());
        for value in file.optional::<Array>(MORE_ENDS)?.into_iter().flatten() {
            ends.push(token_id(MORE_ENDS, value, &vocabulary)?);
        }
        ends.sort_unstable();
        ends.dedup();

        let add_bos = file.optional("tokenizer.ggml.add_bos_token")?;
        if add_bos == Some(true) && bos.is_none() {
            return Err(FileError::MissingKey { key: "tokenizer.ggml.bos_token_id".into() }.into());
        }
        Ok(Self {
            scheme,
            ranks,
            added: Matcher::new(&vocabulary, Kind::Added),
            controls: Matcher::new(&vocabulary, Kind::Control),
            fallback,
            unknown,
            joins_space: match scheme.spelling {
                Spelling::Text => bytes_before_spaces(&vocabulary),
                Spelling::ByteLevel => [true; 256],
            },
            space_prefix: is_sentencepiece
                && file.optional("tokenizer.ggml.add_space_prefix")?.unwrap_or(true),
            bos,
            eos,
            wants_bos: add_bos.unwrap_or(scheme.wants_bos && bos.is_some()),
            ends,
            suppressed: read_suppressed(file, &vocabulary)?,
            vocabulary,
        })
    }
}

fn byte_level_scheme(name: &str) -> Result<Scheme, TokenError> {
    match scheme::BYTE_LEVEL.iter().find(|(names, _)| names.contains(&name)) {
        Some(&(_, scheme)) => Ok(scheme),
        None => Err(TokenError::UnknownPreTokenizer {
            name: name.into(),
            supported: scheme::BYTE_LEVEL.iter().flat_map(|(names, _)| *names).copied().collect(),
        }),
    }
}

/// What the list of tokens and their types say.
struct Tokens {
    vocabulary: Vocabulary,
    fallback: [Option<u32>; 256],
    unknown: Option<u32>,
    ends: Vec<u32>,
}

impl Tokens {
    fn read(file: &dyn Keys, spelling: Spelling) -> Result<Self, FileError> {
        let tokens: Array = file.required(TOKENS)?;
        if !(1..=MAX_TOKENS).contains(&tokens.len()) {
            return Err(wrong(TOKENS, format!("1 to {MAX_TOKENS} tokens"), tokens.len()));
        }
        let types = one_per_token(file, TYPES, tokens.len())?;
        let mut bytes = Vec::with_capacity(8 * tokens.len());
        let mut bounds = Vec::with_capacity(tokens.len() + 1);
        let mut kinds = Vec::with_capacity(tokens.len());
        let (mut fallback, mut unknown, mut ends) = ([None; 256], None, Vec::new());
        let mut buffer = [0; MAX_TOKEN_BYTES];
        bounds.push(0);
        for (id, (token, ty)) in (0u32..).zip(tokens.iter().zip(types)) {
            let faulty = |key, expected: &str| wrong(key, expected, format!("not at token {id}"));
            let not_text = || faulty(TOKENS, &format!("UTF-8 strings of up to {MAX_TOKEN_BYTES} bytes"));
            let written =
                token.as_bytes().filter(|written| written.len() <= MAX_TOKEN_BYTES).ok_or_else(not_text)?;
            let (kind, meaning) = match ty.as_u64().and_then(|ty| ty.try_into().ok()) {
                _ if written.starts_with(b"<") && END_TOKENS.iter().any(|end| end.as_bytes() == written) => {
                    ends.push(id);
                    (Kind::Control, written)
                }
                Some(token_type::NORMAL) => match spelling.read(written, &mut buffer) {
                    Some(Reading { len, spaces: 0, .. }) => (Kind::Normal, &buffer[..len]),
                    _ => (Kind::Literal, written),
                },
                Some(token_type::UNKNOWN) => {
                    unknown.get_or_insert(id);
                    (Kind::Control, written)
                }
                Some(token_type::CONTROL) => (Kind::Control, written),
                Some(token_type::USER_DEFINED) => (Kind::Added, written),
                Some(token_type::UNUSED) => (Kind::Unused, written),
                Some(token_type::BYTE) => {
                    buffer[0] =
                        fallback_byte(written).ok_or_else(|| faulty(TOKENS, "like <0x0A> for bytes"))?;
                    fallback[usize::from(buffer[0])].get_or_insert(id);
                    (Kind::Literal, &buffer[..1])
                }
                _ => return Err(faulty(TYPES, "integers from 1 to 6")),
            };
            // Text is cut where these match, which must be between characters.
            if matches!(kind, Kind::Control | Kind::Added) && str::from_utf8(meaning).is_err() {
                return Err(not_text());
            }
            bytes.extend_from_slice(meaning);
            kinds.push(kind);
            bounds.push(u32::try_from(bytes.len()).map_err(|_| faulty(TOKENS, "under 4 GiB in all"))?);
        }
        Ok(Self { vocabulary: Vocabulary::new(bytes, bounds, kinds), fallback, unknown, ends })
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

/// An id outside the vocabulary is dropped: it cannot be chosen anyway.
fn read_suppressed(file: &dyn Keys, vocabulary: &Vocabulary) -> Result<Vec<u32>, FileError> {
    let mut ids = Vec::new();
    for value in file.optional::<Array>(SUPPRESSED)?.into_iter().flatten() {
        let id = value.as_i64().ok_or_else(|| wrong(SUPPRESSED, "token ids", "something else"))?;
        ids.extend(u32::try_from(id).ok().filter(|id| vocabulary.ids().contains(id)));
    }
    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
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

fn token_id(key: &str, value: Value, vocabulary: &Vocabulary) -> Result<u32, FileError> {
    let expected = || format!("a token id below {}", vocabulary.len());
    match value.as_i64() {
        Some(id) if (0..vocabulary.len() as i64).contains(&id) => Ok(id as u32),
        Some(id) => Err(wrong(key, expected(), id)),
        None => Err(wrong(key, expected(), "something else")),
    }
}

#[cold]
fn wrong(key: &str, expected: impl ToString, found: impl ToString) -> FileError {
    FileError::WrongValue { key: key.into(), expected: expected.to_string(), found: found.to_string() }
}
