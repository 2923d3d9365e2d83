//! Any text, cut by each pre-tokenizer and spelled by WordPiece, against regular expressions that do the same.
#![no_main]

use std::sync::{LazyLock, OnceLock};

use arbitrary::Arbitrary;
use fancy_regex::Regex;
use libfuzzer_sys::fuzz_target;
use quernel::{Metadata, Tokenizer};
use quernel_fuzz::file_of;
use quernel_text::pre_tokenizers;
use unicode_normalization::UnicodeNormalization;

/// Where the two sides' versions of Unicode may differ: what the older has not assigned, and one letter that lost
/// its case.
static UNSETTLED: LazyLock<Regex> = LazyLock::new(|| regex(r"[\p{Cn}\u{295}]"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

#[derive(Arbitrary, Debug)]
struct Case<'a> {
    /// One of the pre-tokenizers, or past those WordPiece.
    method: u8,
    lowercases: bool,
    strips_accents: bool,
    /// Chooses the parts of the text that WordPiece has as pieces.
    pieces: [u8; 8],
    text: &'a [u8],
}

/// The matches of `pattern`, and what lies between them.
fn cut<'a>(pattern: &Regex, text: &'a str) -> Vec<&'a str> {
    let inner = pattern.find_iter(text).map(Result::unwrap).flat_map(|found| [found.start(), found.end()]);
    let mut cuts: Vec<_> = [0].into_iter().chain(inner).chain([text.len()]).collect();
    cuts.dedup();
    cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect()
}

fn check_pre_tokenizer(index: usize, text: &str) {
    static STAGES: LazyLock<Vec<OnceLock<Vec<Regex>>>> =
        LazyLock::new(|| pre_tokenizers().map(|_| OnceLock::new()).into());
    let (name, split) = pre_tokenizers()[index];
    let stages = STAGES[index].get_or_init(|| split.patterns().map(regex).collect());
    let expected = stages
        .iter()
        .fold(vec![text], |words, stage| words.iter().flat_map(|word| cut(stage, word)).collect());
    let mut words = Vec::new();
    split.for_each_word(text, &mut |word| words.push(word));
    assert_eq!(words, expected, "{name}");
}

impl Case<'_> {
    /// As BERT's normalizer and pre-tokenizer make them.
    fn bert_words(&self, text: &str) -> Vec<String> {
        static STEPS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            [
                r"[\p{Cc}\p{Cf}\p{Co}\u{fffd}--\t\n\r]",
                concat!(
                    r"[\u{3400}-\u{4dbf}\u{4e00}-\u{9fff}\u{f900}-\u{faff}\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}",
                    r"\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]"
                ),
                r"\p{Mn}",
                r"[\p{P}[:punct:]]",
            ]
            .map(regex)
        });
        let [dropped, ideograph, accent, sign] = &*STEPS;
        let mut text = ideograph.replace_all(&dropped.replace_all(text, ""), " $0 ").into_owned();
        if self.strips_accents {
            text = accent.replace_all(&text.nfd().collect::<String>(), "").into();
        }
        if self.lowercases {
            text = text.chars().flat_map(char::to_lowercase).collect();
        }
        sign.replace_all(&text, " $0 ").split_whitespace().map(String::from).collect()
    }

    /// Each with whether it starts a word. Most single characters are among them, and some longer parts.
    fn vocabulary(&self, words: &[String]) -> Vec<(bool, String)> {
        let (mut pieces, mut choices) = (Vec::new(), self.pieces.iter().cycle());
        for word in words {
            for (at, _) in word.char_indices() {
                let choice = usize::from(*choices.next().unwrap());
                let lens = [(choice < 240).then_some(1), (choice % 8 > 1).then_some(choice % 8)];
                pieces.extend(
                    lens.into_iter().flatten().map(|len| (at == 0, word[at..].chars().take(len).collect())),
                );
            }
        }
        // A file cannot tell such a piece from one that starts a word.
        pieces.retain(|(starts, piece): &(_, String)| {
            *starts || piece.strip_prefix('▁').is_none_or(str::is_empty)
        });
        pieces.sort();
        pieces.dedup();
        pieces
    }

    fn check_wordpiece(&self, text: &str) {
        let words = self.bert_words(text);
        let pieces = self.vocabulary(&words);
        let unknown = pieces.len() as u32;
        let spell = |word: &str| {
            let (mut rest, mut ids) = (word, Vec::new());
            while !rest.is_empty() {
                let fits = |(_, (starts, piece)): &(_, &(bool, String))| {
                    *starts == ids.is_empty() && rest.starts_with(piece)
                };
                let (id, (_, piece)) = (0..).zip(&pieces).filter(fits).max_by_key(|(_, it)| it.1.len())?;
                rest = &rest[piece.len()..];
                ids.push(id);
            }
            (word.chars().count() <= 100).then_some(ids)
        };
        let expected: Vec<u32> = words.iter().flat_map(|word| spell(word).unwrap_or(vec![unknown])).collect();

        let written =
            pieces.iter().map(|(starts, piece)| format!("{}{piece}", if *starts { "▁" } else { "" }));
        let mut metadata = Metadata::new();
        metadata
            .set("tokenizer.ggml.model", "bert")
            .set("tokenizer.ggml.tokens", written.chain(["[UNK]".into()]).collect::<Vec<_>>())
            .set("tokenizer.ggml.unknown_token_id", unknown)
            .set("tokenizer.ggml.normalizer.lowercase", self.lowercases)
            .set("tokenizer.ggml.normalizer.strip_accents", self.strips_accents);
        let tokenizer = Tokenizer::from_file(&file_of(metadata).unwrap()).unwrap();
        assert_eq!(tokenizer.encode(text), expected, "{words:?} in {pieces:?}");
    }
}

fuzz_target!(|case: Case| {
    let text = String::from_utf8_lossy(case.text);
    let text = UNSETTLED.replace_all(&text, "?");
    match usize::from(case.method) % (pre_tokenizers().len() + 4) {
        _ if text.is_empty() => {}
        index if index < pre_tokenizers().len() => check_pre_tokenizer(index, &text),
        _ => case.check_wordpiece(&text),
    }
});
