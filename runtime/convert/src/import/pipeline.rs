//! Recognises the steps of a `tokenizer.json` as one of the kinds that GGUF has a name for.

use quernel_engine::internal::Family;
use quernel_text::pre_tokenizer_name;
use serde_json::Value;

use super::ImportError;
use super::json::Json;

/// What the step `ByteLevel` splits by, unless it is told not to.
const BYTE_LEVEL_SPLIT: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const DIGIT: &str = r"\p{N}";
const DIGITS: &str = r"\p{N}+";

/// Parts of published splits, and the more usual way to write the same.
const RESPELLINGS: [(&str, &str); 7] = [
    ("\r", r"\r"),
    ("\n", r"\n"),
    ("'(?i:[sdmt]|ll|ve|re)", "(?i:'s|'t|'re|'ve|'m|'ll|'d)"),
    (r"\p{N}{1}|", r"\p{N}|"),
    (r"]?+\p{L}", r"]?\p{L}"),
    (r"]++[\r\n]*", r"]+[\r\n]*"),
    (r"|\s*[\r\n]|", r"|\s*[\r\n]+|"),
];

const SUPPORTED: &str = "WordPiece; BPE with byte fallback, or with the split of gpt-2, smollm, qwen2, qwen35, llama-bpe, \
    tekken, gpt-4o, minicpm5, deepseek-llm or deepseek-coder; otherwise run a GGUF file of this model, with \
    `--pre-tokenizer NAME` if need be";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    ByteLevel {
        /// The value of `tokenizer.ggml.pre`.
        split: &'static str,
        whole_words: bool,
    },
    SentencePiece(SpacePrefix),
    Gemma4,
    WordPiece,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SpacePrefix {
    Never,
    Always,
    /// Only where the text starts with no space, and as this `prepend_scheme` says.
    Metaspace(&'static str),
}

/// A normalizer or a pre-tokenizer whose every option is understood.
enum Step {
    Nfc,
    PrependSpace,
    MarkSpaces,
    /// Does nothing once spaces are marked.
    SplitAtSpaces,
    /// Marks spaces, and may prepend one.
    Metaspace(SpacePrefix),
    /// Cuts before and after each match of a regular expression.
    Split(String),
    ToBytes {
        splits: bool,
    },
}

impl Kind {
    pub fn of(tokenizer: &Json, family: &Family) -> Result<Self, ImportError> {
        use Step::*;
        let model = &tokenizer.value["model"];
        // Old files do not name their model.
        if model["type"]
            .as_str()
            .map_or(model["max_input_chars_per_word"].is_number(), |kind| kind == "WordPiece")
        {
            return Ok(Self::WordPiece);
        }
        if let Some(kind) = model["type"].as_str().filter(|&kind| kind != "BPE") {
            return Err(tokenizer.unsupported(format!("the tokenizer model `{kind}`"), SUPPORTED));
        }
        for key in ["continuing_subword_prefix", "end_of_word_suffix"] {
            if model[key].as_str().is_some_and(|affix| !affix.is_empty()) {
                return Err(tokenizer.unsupported(format!("BPE with `{key}`"), SUPPORTED));
            }
        }
        let mut found = flatten(&tokenizer.value["normalizer"], "normalizers");
        found.extend(flatten(&tokenizer.value["pre_tokenizer"], "pretokenizers"));
        let unknown = |what: String| tokenizer.unsupported(what, SUPPORTED);
        let known =
            |value: &&Value| step(value).ok_or_else(|| unknown(format!("the tokenizer step {value}")));
        let steps = found.iter().map(known).collect::<Result<Vec<_>, _>>()?;

        let (fallback, whole_words) = (model["byte_fallback"] == true, model["ignore_merges"] == true);
        let preferred = family.checkpoint.tokenizer;
        let kind = match (&steps[..], fallback, whole_words) {
            (
                [Nfc, splits @ .., ToBytes { splits: last }] | [splits @ .., ToBytes { splits: last }],
                _,
                _,
            ) => split_name(splits, *last, model).map(|split| match (split, preferred) {
                ("llama-bpe" | "smaug-bpe", Some("lfm2")) => Self::ByteLevel { split: "lfm2", whole_words },
                _ => Self::ByteLevel { split, whole_words },
            }),
            ([MarkSpaces, SplitAtSpaces] | [MarkSpaces], true, false) => Some(match preferred {
                Some("gemma4") => Self::Gemma4,
                _ => Self::SentencePiece(SpacePrefix::Never),
            }),
            ([Metaspace(prefix)], true, false) => Some(Self::SentencePiece(*prefix)),
            ([PrependSpace, MarkSpaces], true, false) => Some(Self::SentencePiece(SpacePrefix::Always)),
            _ => None,
        };
        kind.ok_or_else(|| {
            let names: Vec<_> = found
                .iter()
                .filter_map(|step| step["pattern"]["Regex"].as_str().or(step["type"].as_str()))
                .collect();
            unknown(format!(
                "a tokenizer with the steps [{}], byte_fallback {fallback} and ignore_merges {whole_words}",
                names.join(", ")
            ))
        })
    }
}

/// The pre-tokenizer that is these steps, and then the split of `ByteLevel` if `splits_again`.
fn split_name(steps: &[Step], splits_again: bool, model: &Value) -> Option<&'static str> {
    let patterns =
        steps.iter().map(|step| if let Step::Split(pattern) = step { Some(&**pattern) } else { None });
    let mut patterns: Vec<_> = patterns.collect::<Option<_>>()?;
    patterns.extend(splits_again.then_some(BYTE_LEVEL_SPLIT));
    let name = |patterns: &[&str]| pre_tokenizer_name(patterns, model["ignore_merges"] == true);
    name(&patterns).or_else(|| {
        // GGUF's `deepseek-llm` leaves together the digits that its checkpoints part. No merge joins them.
        let has_number =
            |token: &String| token.as_bytes().windows(2).any(|two| two.iter().all(u8::is_ascii_digit));
        *patterns.last_mut().filter(|last| **last == DIGIT)? = DIGITS;
        name(&patterns)
            .filter(|_| model["vocab"].as_object().is_some_and(|vocab| !vocab.keys().any(has_number)))
    })
}

fn respell(pattern: &str) -> String {
    let pattern =
        RESPELLINGS.iter().fold(pattern.to_owned(), |pattern, (from, to)| pattern.replace(from, to));
    // Only a single space is left for the last alternative.
    if pattern.ends_with(r"|\s+(?!\S)|\s") { pattern + "+" } else { pattern }
}

/// The steps of a value that is null, one step, or a sequence with its steps under `key`.
pub(super) fn flatten<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    match value[key].as_array() {
        Some(steps) => steps.iter().flat_map(|step| flatten(step, key)).collect(),
        None if value.is_null() => Vec::new(),
        None => vec![value],
    }
}

fn step(step: &Value) -> Option<Step> {
    let (regex, literal) = (&step["pattern"]["Regex"], &step["pattern"]["String"]);
    let splits = |behaviour: &str| step["behavior"] == behaviour && step["invert"] != true;
    Some(match step["type"].as_str()? {
        "NFC" => Step::Nfc,
        "Prepend" if step["prepend"] == "▁" => Step::PrependSpace,
        "Replace" if literal == " " && step["content"] == "▁" => Step::MarkSpaces,
        "Metaspace" if step["replacement"] == "▁" && step["split"] == false => {
            Step::Metaspace(match step["prepend_scheme"].as_str() {
                Some("never") => SpacePrefix::Never,
                Some("first") => SpacePrefix::Metaspace("first"),
                Some("always") | None => SpacePrefix::Metaspace("always"),
                Some(_) => return None,
            })
        }
        "Digits" => Step::Split(if step["individual_digits"] == true { DIGIT } else { DIGITS }.into()),
        "Split" if literal == " " && splits("MergedWithPrevious") => Step::SplitAtSpaces,
        "Split" => {
            let pattern = respell(regex.as_str()?);
            // The splits that end so match all of any text, and so leave nothing to remove.
            let keeps_all =
                step["behavior"] == "Removed" && step["invert"] == true && pattern.ends_with(r"|\s+");
            (splits("Isolated") || keeps_all).then_some(Step::Split(pattern))?
        }
        "ByteLevel" if step["add_prefix_space"] != false => return None,
        "ByteLevel" => Step::ToBytes { splits: step["use_regex"] != false },
        _ => return None,
    })
}
