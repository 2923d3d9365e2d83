//! Any bytes as a text file, through every kind of tokenizer and back, with any vocabulary.
#![no_main]

use std::sync::LazyLock;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use quernel::{Metadata, Tokenizer, decode_text};
use quernel_core::gguf::Value;
use quernel_fuzz::{KeyEdit, VOCABULARIES, file_of, or_good_error, pick, vocabulary};
use quernel_text::pre_tokenizers;

static KNOWN: LazyLock<[(Metadata, Tokenizer); 6]> = LazyLock::new(|| {
    VOCABULARIES.map(vocabulary).map(|file| (Metadata::from(&file), Tokenizer::from_file(&file).unwrap()))
});

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    vocabulary: u8,
    changes: Option<Changes>,
    file: &'a [u8],
}

#[derive(Arbitrary, Debug)]
struct Changes {
    /// How many of the known tokens stay, if not all.
    kept: Option<u8>,
    /// Each new token's spelling, type and score.
    tokens: Vec<(String, u8, f32)>,
    /// Pairs of tokens to merge, counted from the last, with the new token's score.
    merges: Vec<(u8, u8, f32)>,
    edits: Vec<KeyEdit>,
    /// Whether the vocabulary is read as WordPiece's.
    is_wordpiece: bool,
    pre_tokenizer: Option<u8>,
}

impl Changes {
    /// Whether every byte still has a token in the vocabulary of this `name`.
    fn keeps_spelling(&self, name: &str) -> bool {
        let pre = self.pre_tokenizer.map(|choice| pick(&pre_tokenizers(), choice).0);
        let is_byte_level = |name| !["gemma4", "sarvam-moe", "sentencepiece"].contains(&name);
        let is_alike = pre.is_none_or(|pre| is_byte_level(pre) && is_byte_level(name));
        self.kept.is_none() && self.edits.is_empty() && !self.is_wordpiece && is_alike
    }

    fn apply(&self, mut metadata: Metadata) -> Metadata {
        let key = |name| format!("tokenizer.ggml.{name}");
        let items = |name| metadata.get(&key(name)).and_then(|value| value.as_array()).into_iter().flatten();
        let text = |value: Value| value.as_str().unwrap().to_owned();
        let kept = self.kept.map_or(usize::MAX, usize::from);
        let mut tokens: Vec<_> = items("tokens").take(kept).map(text).collect();
        let mut types: Vec<_> = items("token_type").take(kept).map(|ty| ty.as_u64().unwrap()).collect();
        let mut scores: Vec<_> = items("scores").map(|score| score.as_f32().unwrap()).collect();
        scores.resize(tokens.len(), 0.0);
        let mut merges: Vec<_> = items("merges").take(kept).map(text).collect();

        for (spelling, ty, score) in &self.tokens {
            tokens.push(spelling.clone());
            types.push(1 + u64::from(ty % 6));
            scores.push(*score);
        }
        for &(left, right, score) in &self.merges {
            let [left, right] = [left, right].map(|back| tokens.iter().nth_back(back.into()));
            let (Some(left), Some(right)) = (left, right) else { continue };
            // Doubling would otherwise fill the memory.
            if left.len() + right.len() < 10_000 {
                merges.insert(0, format!("{left} {right}"));
                tokens.push(format!("{left}{right}"));
                types.push(1);
                scores.push(score);
            }
        }
        if self.kept.is_some() {
            metadata.set(key("bos_token_id"), 0u32).set(key("eos_token_id"), 0u32);
        }
        metadata.set(key("tokens"), tokens).set(key("token_type"), types);
        metadata.set(key("scores"), scores).set(key("merges"), merges);
        if let Some(choice) = self.pre_tokenizer {
            metadata.set(key("pre"), pick(&pre_tokenizers(), choice).0);
        }
        if self.is_wordpiece {
            metadata.set(key("model"), "bert").set(key("unknown_token_id"), 0u32);
        }
        let absent = [
            "add_bos_token",
            "add_space_prefix",
            "eot_token_id",
            "eos_token_ids",
            "lstrip_token_ids",
            "rstrip_token_ids",
        ]
        .map(key);
        self.edits.iter().for_each(|edit| edit.apply(&mut metadata, &absent));
        metadata
    }
}

fuzz_target!(|case: Case| {
    let (name, (metadata, known)) = (*pick(&VOCABULARIES, case.vocabulary), pick(&*KNOWN, case.vocabulary));
    let text =
        or_good_error(decode_text(case.file)).unwrap_or_else(|| String::from_utf8_lossy(case.file).into());
    let changed = case
        .changes
        .as_ref()
        .map(|changes| or_good_error(Tokenizer::from_file(&file_of(changes.apply(metadata.clone()))?)));
    let Some(tokenizer) = changed.as_ref().map_or(Some(known), Option::as_ref) else { return };

    let (plain, with_controls) = (tokenizer.encode(&text), tokenizer.encode_with_controls(&text));
    assert!(plain.iter().chain(&with_controls).all(|&token| (token as usize) < tokenizer.vocab_size()));
    tokenizer.decode(&with_controls);
    let decoded = tokenizer.decode(&plain);

    // The known vocabularies have a token for every byte, and no new token may spoil the round trip.
    if case.changes.is_none_or(|changes| changes.keeps_spelling(name)) {
        let comparable = |text: &str| match name {
            "gemma4" => text.replace('\u{2581}', " "),
            // It also puts a space after a token that is matched whole.
            "sentencepiece" => text.replace(['\u{2581}', ' '], ""),
            _ => text.into(),
        };
        assert_eq!(comparable(&decoded), comparable(&text), "{name}");
    }
});
