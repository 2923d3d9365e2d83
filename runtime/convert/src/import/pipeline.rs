//! Recognises the steps of a `tokenizer.json` as one of the kinds that GGUF has a name for.

use quernel_engine::internal::Family;
use serde_json::Value;

use super::ImportError;
use super::json::Json;

const LLAMA3_SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN2_SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const SUPPORTED: &str = "BPE with the gpt-2, smollm, qwen2, llama-bpe or lfm2 split, or with byte fallback";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// With the value of `tokenizer.ggml.pre`.
    ByteLevel(&'static str),
    SentencePiece {
        space_prefix: bool,
    },
    Gemma4,
}

/// A normalizer or a pre-tokenizer whose every option is understood.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Nfc,
    PrependSpace,
    MarkSpaces,
    /// Does nothing once spaces are marked.
    SplitAtSpaces,
    /// Marks spaces, and prepends one or not.
    Metaspace(bool),
    SplitDigits,
    SplitAsLlama3,
    SplitAsQwen2,
    SplitAsGpt2ToBytes,
    ToBytes,
}

impl Kind {
    pub fn of(tokenizer: &Json, family: &Family) -> Result<Self, ImportError> {
        use Step::*;
        let model = &tokenizer.value["model"];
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
        Ok(match (&steps[..], fallback, whole_words) {
            ([SplitAsGpt2ToBytes], _, false) => Self::ByteLevel("gpt-2"),
            ([SplitDigits, SplitAsGpt2ToBytes], _, false) => Self::ByteLevel("smollm"),
            ([Nfc, SplitAsQwen2, ToBytes] | [SplitAsQwen2, ToBytes], _, false) => Self::ByteLevel("qwen2"),
            ([SplitAsLlama3, ToBytes], _, true) if preferred != Some("lfm2") => Self::ByteLevel("llama-bpe"),
            ([SplitAsLlama3, ToBytes], _, _) => Self::ByteLevel("lfm2"),
            ([MarkSpaces, SplitAtSpaces] | [MarkSpaces], true, false) if preferred == Some("gemma4") => {
                Self::Gemma4
            }
            ([MarkSpaces, SplitAtSpaces] | [MarkSpaces] | [Metaspace(false)], true, false) => {
                Self::SentencePiece { space_prefix: false }
            }
            ([PrependSpace, MarkSpaces] | [Metaspace(true)], true, false) => {
                Self::SentencePiece { space_prefix: true }
            }
            _ => {
                let names: Vec<_> = found.iter().filter_map(|step| step["type"].as_str()).collect();
                return Err(unknown(format!(
                    "a tokenizer with the steps [{}], byte_fallback {fallback} and ignore_merges {whole_words}",
                    names.join(", ")
                )));
            }
        })
    }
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
            Step::Metaspace(step["prepend_scheme"] != "never")
        }
        "Digits" if step["individual_digits"] == true => Step::SplitDigits,
        "Split" if literal == " " && splits("MergedWithPrevious") => Step::SplitAtSpaces,
        "Split" if regex == LLAMA3_SPLIT && splits("Isolated") => Step::SplitAsLlama3,
        "Split" if regex == QWEN2_SPLIT && splits("Isolated") => Step::SplitAsQwen2,
        "ByteLevel" if step["add_prefix_space"] != false => return None,
        "ByteLevel" if step["use_regex"] == false => Step::ToBytes,
        "ByteLevel" => Step::SplitAsGpt2ToBytes,
        _ => return None,
    })
}
