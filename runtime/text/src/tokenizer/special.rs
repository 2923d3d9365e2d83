//! Which tokens begin and end a text, and which are control tokens though their type does not say so.
//!
//! Files are careless about both, so spellings count too. The end tokens are llama.cpp's: see `LICENSE-GGML`.

use quernel_base::error::FileError;
use quernel_base::keys::{Keys, TypedKeys};
use quernel_base::prelude::*;
use quernel_core::gguf::{Array, Value};

use super::load::wrong;
use super::scheme::Scheme;
use super::spelling::Spelling;
use super::token_type::{self, CONTROL, NORMAL, UNKNOWN, USER_DEFINED};

const TRIM_AFTER: &str = "tokenizer.ggml.rstrip_token_ids";

/// Tokens that end a turn or a text, whichever the keys name.
const ENDS: &[&str] = &[
    "</s>",
    "<eos>",
    "[EOS]",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<｜end▁of▁sentence｜>",
    "<|end|>",
    "<|im_end|>",
    "<|ifm|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<EOT>",
    "_<EOT>",
    "[EOT]",
    "<end_of_turn>",
    "<end_of_utterance>",
    "<turn|>",
    "[e~[",
    "<|return|>",
    "<|flush|>",
    "<|call|>",
    "<|calls|>",
    "<|tool_response>",
];

/// The markers for filling in the middle: the name of the key, the spellings that stand in for a missing key,
/// and whether it ends generation.
#[rustfmt::skip]
const INFILL: [(&str, &[&str], bool); 6] = [
    ("fim_pre", &[
        "<|fim_prefix|>", "<fim-prefix>", "<fim_prefix>", "<｜fim▁begin｜>", "<PRE>", "▁<PRE>", "<|code_prefix|>",
        "<|prefix|>", "<|plamo:fim_prefix|>",
    ], false),
    ("fim_suf", &[
        "<|fim_suffix|>", "<fim-suffix>", "<fim_suffix>", "<｜fim▁hole｜>", "<SUF>", "▁<SUF>", "<|code_suffix|>",
        "<|suffix|>", "<|plamo:fim_suffix|>",
    ], false),
    ("fim_mid", &[
        "<|fim_middle|>", "<fim-middle>", "<fim_middle>", "<｜fim▁end｜>", "<MID>", "▁<MID>", "<|code_middle|>",
        "<|middle|>", "<|plamo:fim_middle|>",
    ], false),
    ("fim_pad", &["<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"], true),
    ("fim_rep", &["<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"], true),
    ("fim_sep", &["<|file_sep|>", "<|plamo:file_separator|>"], true),
];

/// Tokens that start a turn, and have no bars to show it.
const TURN_MARKERS: [&[u8]; 4] = [b"[INST]", b"[/INST]", b"<start_of_turn>", b"<|turn>"];

/// In a vocabulary with one of these, `</s>` is a tag of HTML.
const WITH_HTML_TAGS: [&str; 4] =
    ["</blockquote>", "<|tool_response>", "<|plamo:eos|>", "<rfl:parameter name=\""];

/// WordPiece's unknown token, and those before and after a text.
const WORDPIECE_ROLES: [&str; 3] = ["[UNK]", "[CLS]", "[SEP]"];

/// Marks Phi-3's vocabulary. Its markers take the white space after them, which llama.cpp's files do not record.
const WITH_TRIMMING_MARKERS: &str = "<|placeholder1|>";

pub(super) struct Specials {
    pub(super) bos: Option<u32>,
    pub(super) eos: Option<u32>,
    pub(super) unknown: Option<u32>,
    /// Sorted, as are the others.
    pub(super) ends: Vec<u32>,
    pub(super) suppressed: Vec<u32>,
    /// The tokens that take the white space before them, and after them.
    pub(super) trim_before: Vec<u32>,
    pub(super) trim_after: Vec<u32>,
    /// Control tokens by their spelling.
    spelled: Vec<u32>,
    /// The tokens that have a role. A normal one stays so: a newline can end a turn.
    named: Vec<u32>,
}

impl Specials {
    pub(super) fn read(file: &dyn Keys, tokens: Array, scheme: Scheme) -> Result<Self, FileError> {
        let id = |name: &str| {
            let key = format!("tokenizer.ggml.{name}_token_id");
            file.value(&key).map_or(Ok(None), |value| token_id(&key, value, tokens.len()))
        };
        let ids = |key: &str| -> Result<Vec<u32>, FileError> {
            let values = file.optional::<Array>(key)?.into_iter().flatten();
            values.filter_map(|value| token_id(key, value, tokens.len()).transpose()).collect()
        };
        let usual = |id: u32| Some(id).filter(|&id| scheme.is_sentencepiece && (id as usize) < tokens.len());
        let found = find_spellings(tokens);
        let find = |spelling: &str| found.iter().find(|&&(_, found)| found == spelling).map(|&(id, _)| id);
        let (unknown, bos, eos) = if scheme.spelling == Spelling::WordPiece {
            let [unknown, first, last] = WORDPIECE_ROLES.map(find);
            // The key of the separator is spelled so.
            (
                id("unknown")?.or(unknown),
                id("bos")?.or(id("cls")?).or(first),
                id("seperator")?.or(id("eos")?).or(last),
            )
        } else {
            (id("unknown")?.or(usual(0)), id("bos")?.or(usual(1)), id("eos")?.or(usual(2)))
        };
        let mut ends = ids("tokenizer.ggml.eos_token_ids")?;
        ends.extend([eos, id("eot")?, id("eom")?].into_iter().flatten());

        let has = |spelling: &str| find(spelling).is_some();
        // In the formats that have these, `<|end|>` closes one of a turn's several messages.
        let has_channels = (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>"));
        let has_html_tags = WITH_HTML_TAGS.into_iter().any(has);
        let mut spelled = Vec::new();
        for &(token, spelling) in found.iter().filter(|(_, spelling)| ENDS.contains(spelling)) {
            match spelling {
                "</s>" if has_html_tags => continue,
                "<|end|>" if has_channels => {}
                _ => ends.push(token),
            }
            spelled.push(token);
        }
        let mut named = Vec::from_iter(bos);
        for (name, spellings, is_end) in INFILL {
            let mut markers = Vec::from_iter(id(name)?);
            if markers.is_empty() {
                markers
                    .extend(found.iter().filter(|(_, found)| spellings.contains(found)).map(|&(id, _)| id));
                spelled.extend(&markers);
            }
            if is_end { &mut ends } else { &mut named }.extend(markers);
        }
        named.extend(&ends);
        let suppressed = ids("tokenizer.ggml.suppress_tokens")?;
        let trim_before = ids("tokenizer.ggml.lstrip_token_ids")?;
        let trim_after = match file.value(TRIM_AFTER) {
            None if scheme.is_sentencepiece && has(WITH_TRIMMING_MARKERS) => trimming_markers(tokens),
            _ => ids(TRIM_AFTER)?,
        };
        let lists = [ends, suppressed, trim_before, trim_after, spelled, named];
        let [ends, suppressed, trim_before, trim_after, spelled, named] = lists.map(|mut ids| {
            ids.sort_unstable();
            ids.dedup();
            ids
        });
        Ok(Self { bos, eos, unknown, ends, suppressed, trim_before, trim_after, spelled, named })
    }

    /// The type of the token `id`, which is `written` so and has the type `given`, if the file has types.
    #[inline]
    pub(super) fn token_type(&self, id: u32, written: &[u8], given: Option<i32>) -> i32 {
        if !may_be_marker(written) {
            return given.unwrap_or(NORMAL);
        }
        let is_marker = || {
            self.named.binary_search(&id).is_ok()
                || token_type::looks_like_control(written)
                || TURN_MARKERS.contains(&written)
        };
        match given {
            _ if self.spelled.binary_search(&id).is_ok() => CONTROL,
            None if Some(id) == self.unknown && !is_marker() => UNKNOWN,
            // Else any message could write it.
            None | Some(USER_DEFINED) if is_marker() => CONTROL,
            _ => given.unwrap_or(NORMAL),
        }
    }
}

/// A quick test that every spelling above passes, and few other tokens do.
fn may_be_marker(written: &[u8]) -> bool {
    matches!(written, [b'<' | b'[', _, _, ..] | [_, _, .., b'>'])
}

/// The tokens that have one of the spellings above.
fn find_spellings(tokens: Array) -> Vec<(u32, &'static str)> {
    let known = ENDS.iter().chain(INFILL.iter().flat_map(|(_, spellings, _)| *spellings));
    let known = known.chain(&WITH_HTML_TAGS).chain(&WORDPIECE_ROLES).chain(&[WITH_TRIMMING_MARKERS]);
    let spelling = |token: Value| {
        let written = token.as_bytes().filter(|written| may_be_marker(written))?;
        known.clone().find(|known| known.as_bytes() == written).copied()
    };
    (0..).zip(tokens).filter_map(|(id, token)| Some((id, spelling(token)?))).collect()
}

/// The tokens that take the white space after them, in a vocabulary with [`WITH_TRIMMING_MARKERS`].
fn trimming_markers(tokens: Array) -> Vec<u32> {
    let trims = |written: &[u8]| {
        written == b"</s>" || written != b"<|endoftext|>" && token_type::looks_like_control(written)
    };
    (0..).zip(tokens).filter(|(_, token)| token.as_bytes().is_some_and(trims)).map(|(id, _)| id).collect()
}

/// `None` for an id outside the vocabulary, which counts as absent: converters copy such from configurations.
fn token_id(key: &str, value: Value, tokens: usize) -> Result<Option<u32>, FileError> {
    match (value.as_u64(), value.as_i64()) {
        (None, None) => Err(wrong(key, "a token id", "something else")),
        (id, _) => Ok(id.filter(|&id| id < tokens as u64).map(|id| id as u32)),
    }
}
