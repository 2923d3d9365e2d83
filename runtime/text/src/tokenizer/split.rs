//! Pre-tokenizers: they cut text into the words within which merges happen.

use super::class::{Class, Listed, is_line_break, is_number, is_punctuation, is_sign};
use super::rule::{Gpt4, Letters, Rule, Run};

/// A way of cutting text into words: each stage cuts the pieces that the one before it left.
#[derive(Clone, Copy)]
pub struct Split(&'static [Stage]);

/// A published regular expression, and the rule that cuts before and after each of its matches.
struct Stage(&'static str, Rule);

impl Split {
    pub(super) const WHOLE: Self = Self(&[]);
    pub(super) const LINES: Self = Self(&[Stage(r"\n+", Rule::Run(Run::of(|c| c == '\n')))]);
    pub(super) const GPT2: Self = Self(&[GPT2]);
    pub(super) const SMOLLM: Self = Self(&[DIGIT, GPT2]);
    pub(super) const LLAMA3: Self = Self(&[Stage(
        concat!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}",
            r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        ),
        gpt4(Letters::Plain, 3),
    )]);
    pub(super) const QWEN2: Self = Self(&[Stage(
        concat!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}",
            r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        ),
        gpt4(Letters::Plain, 1),
    )]);
    pub(super) const QWEN35: Self = Self(&[Stage(
        concat!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}",
            r"| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        ),
        gpt4(Letters::WithMarks, 1),
    )]);
    pub(super) const MINICPM5: Self = Self(&[
        Stage(r"\p{N}{1,3}", Rule::Run(Run { most: 3, ..NUMBERS })),
        Stage(
            concat!(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}+",
                r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
            ),
            gpt4(Letters::Plain, usize::MAX),
        ),
    ]);
    pub(super) const TEKKEN: Self = Self(&[Stage(
        concat!(
            r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
            r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
            r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        ),
        gpt4(Letters::ByCase { contractions: false }, 1),
    )]);
    pub(super) const GPT4O: Self = Self(&[Stage(
        concat!(
            r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
            r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
            r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        ),
        gpt4(Letters::ByCase { contractions: true }, 3),
    )]);
    pub(super) const DEEPSEEK_CODER: Self = Self(&[
        LINE_BREAK,
        Stage(r"\s?\p{L}+", spaced_run(|c| Class::of(c) == Class::Letter)),
        Stage(r"\s?\p{P}+", spaced_run(is_punctuation)),
        ASIAN,
        DIGIT,
    ]);
    pub(super) const DEEPSEEK_LLM: Self = Self(&[
        LINE_BREAK,
        Stage(CASED_LETTERS, spaced_run(|c| const { &Listed::<87>::in_pattern(CASED_LETTERS) }.contains(c))),
        Stage(
            SIGNS,
            spaced_run(
                |c| matches!(c, '!'..='/' | ':'..='~' | '！'..='／' | '：'..='～' | '‘'..='‟' | '\u{3000}'..='。'),
            ),
        ),
        Stage(r"\s+$", Rule::TrailingSpaces),
        ASIAN,
        DIGITS,
    ]);
    /// What llama.cpp does with a file that names no pre-tokenizer.
    pub(super) const DEFAULT: Self = Self(&[
        Stage(r"[\p{P}$+<=>^~|]+", Rule::Run(Run::of(|c| c != '`' && is_sign(c)))),
        GPT2,
        DIGITS,
        THREE_DIGITS,
    ]);
    pub(super) const FALCON: Self =
        Self(&[Stage(r"[\p{P}$+<=>^~|`]+", Rule::Run(Run::of(is_sign))), GPT2, THREE_DIGITS]);

    /// Calls `take` with each word of `text`. They are not empty, and make it up exactly.
    pub fn for_each_word<'a>(self, mut text: &'a str, take: &mut impl FnMut(&'a str)) {
        while !text.is_empty() {
            let piece;
            (piece, text) =
                text.split_at(self.0.first().map_or(text.len(), |stage| stage.1.first_piece(text)));
            match self.0 {
                [] | [_] => take(piece),
                [_, later @ ..] => Self(later).for_each_word(piece, take),
            }
        }
    }

    /// The regular expression of each stage.
    pub fn patterns(self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|stage| stage.0)
    }
}

const NUMBERS: Run = Run::of(is_number);

const GPT2: Stage =
    Stage(r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+", Rule::Gpt2);
const DIGIT: Stage = Stage(r"\p{N}", Rule::Run(Run { most: 1, ..NUMBERS }));
const DIGITS: Stage = Stage(r"\p{N}+", Rule::Run(NUMBERS));
const THREE_DIGITS: Stage =
    Stage("[0-9][0-9][0-9]", Rule::Run(Run { least: 3, most: 3, ..Run::of(|c| c.is_ascii_digit()) }));
const LINE_BREAK: Stage = Stage(r"[\r\n]", Rule::Run(Run { most: 1, ..Run::of(is_line_break) }));
const ASIAN: Stage = Stage(
    "[\u{4e00}-\u{9fa5}\u{800}-\u{4e00}\u{ac00}-\u{d7ff}]+",
    Rule::Run(Run::of(|c| matches!(c, '\u{800}'..='\u{9fa5}' | '\u{ac00}'..='\u{d7ff}'))),
);

const SIGNS: &str = "\\s?[!-/:-~！-／：-～‘-‟\u{3000}-。]+";

/// DeepSeek lists them one by one. They are escaped because normalizing this file would change some.
const CASED_LETTERS: &str = concat!(
    "\\s?[A-Za-z\u{b5}\u{c0}-\u{d6}\u{d8}-\u{f6}\u{f8}-\u{1ba}\u{1bc}-\u{1bf}\u{1c4}-\u{293}\u{295}-\u{2af}",
    "\u{370}-\u{373}\u{376}\u{377}\u{37b}-\u{37d}\u{37f}\u{386}\u{388}-\u{38a}\u{38c}\u{38e}-\u{3a1}",
    "\u{3a3}-\u{3f5}\u{3f7}-\u{481}\u{48a}-\u{52f}\u{531}-\u{556}\u{10a0}-\u{10c5}\u{13a0}-\u{13f5}",
    "\u{13f8}-\u{13fd}\u{1c90}-\u{1cba}\u{1cbd}-\u{1cbf}\u{1d00}-\u{1d2b}\u{1d6b}-\u{1d77}\u{1d79}-\u{1d9a}",
    "\u{1e00}-\u{1f15}\u{1f18}-\u{1f1d}\u{1f20}-\u{1f45}\u{1f48}-\u{1f4d}\u{1f50}-\u{1f57}\u{1f59}\u{1f5b}",
    "\u{1f5d}\u{1f5f}-\u{1f7d}\u{1f80}-\u{1fb4}\u{1fb6}-\u{1fbc}\u{1fbe}\u{1fc2}-\u{1fc4}\u{1fc6}-\u{1fcc}",
    "\u{1fd0}-\u{1fd3}\u{1fd6}-\u{1fdb}\u{1fe0}-\u{1fec}\u{1ff2}-\u{1ff4}\u{1ff6}-\u{1ffc}\u{2102}\u{2107}",
    "\u{210a}-\u{2113}\u{2115}\u{2119}-\u{211d}\u{2124}\u{2126}\u{2128}\u{212a}-\u{212d}\u{212f}-\u{2134}",
    "\u{2139}\u{213c}-\u{213f}\u{2145}-\u{2149}\u{214e}\u{2183}\u{2184}\u{2c00}-\u{2c7b}\u{2c7e}-\u{2ce4}",
    "\u{2ceb}-\u{2cee}\u{2cf2}\u{2cf3}\u{a640}-\u{a66d}\u{a680}-\u{a69b}\u{a722}-\u{a76f}\u{a771}-\u{a787}",
    "\u{a78b}-\u{a78e}\u{ab70}-\u{abbf}\u{fb00}-\u{fb06}\u{fb13}-\u{fb17}\u{ff21}-\u{ff3a}\u{ff41}-\u{ff5a}",
    "\u{10400}-\u{1044f}\u{104b0}-\u{104d3}\u{104d8}-\u{104fb}\u{10c80}-\u{10cb2}\u{10cc0}-\u{10cf2}",
    "\u{118a0}-\u{118df}\u{1e900}-\u{1e943}]+",
);

const fn gpt4(letters: Letters, digits: usize) -> Rule {
    Rule::Gpt4(Gpt4 { letters, digits })
}

const fn spaced_run(contains: fn(char) -> bool) -> Rule {
    Rule::Run(Run { takes_space: true, ..Run::of(contains) })
}

#[cfg(test)]
mod tests {
    use fancy_regex::Regex;
    use proptest::prelude::*;

    use super::super::scheme::pre_tokenizers;
    use super::Split;

    fn words(split: Split, text: &str) -> Vec<&str> {
        let mut words = Vec::new();
        split.for_each_word(text, &mut |word| words.push(word));
        words
    }

    /// The matches of each stage in turn, and what lies between them.
    fn words_by_regex<'a>(stages: &[Regex], text: &'a str) -> Vec<&'a str> {
        let cut = |stage: &Regex, text: &'a str| {
            let inner = stage.find_iter(text).map(Result::unwrap).flat_map(|m| [m.start(), m.end()]);
            let mut cuts: Vec<_> = [0].into_iter().chain(inner).chain([text.len()]).collect();
            cuts.dedup();
            cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]).collect::<Vec<_>>()
        };
        stages
            .iter()
            .fold(vec![text], |words, stage| words.iter().flat_map(|word| cut(stage, word)).collect())
    }

    fn stages(split: Split) -> Vec<Regex> {
        split.patterns().map(|pattern| Regex::new(pattern).unwrap()).collect()
    }

    /// Each split once, with a name of it.
    fn splits() -> Vec<(&'static str, Split)> {
        let mut splits = pre_tokenizers().to_vec();
        splits.dedup_by(|a, b| a.1.patterns().eq(b.1.patterns()));
        splits
    }

    #[test]
    fn words_are_those_of_the_published_patterns() {
        for (name, split) in splits() {
            let stages = stages(split);
            let config = ProptestConfig {
                cases: 1000,
                rng_seed: proptest::test_runner::RngSeed::Fixed(1),
                failure_persistence: None,
                ..ProptestConfig::default()
            };
            let texts = concat!(
                "( |'|'ll|'Re|'ve|[0-9]{1,4}|[sStmd]|[AÉǅéʰ字한\u{301}]|[ \t\r\n\u{a0}\u{85}\u{3000}]",
                "|[./`$_。！²Ⅷ😀\u{301}\u{93e}\u{1c}]){0,16}"
            );
            proptest!(config, |(text in texts)| {
                prop_assert_eq!(words(split, &text), words_by_regex(&stages, &text), "{}", name);
            });
        }
    }

    #[test]
    fn a_contraction_of_any_case_may_have_a_long_s() {
        assert_eq!(words(Split::LLAMA3, "a'ſa"), ["a", "'ſ", "a"]);
        for (name, split) in splits() {
            let text = "a'ſa 'ſ'Sa'ßa";
            assert_eq!(words(split, text), words_by_regex(&stages(split), text), "{name}");
        }
    }

    #[test]
    fn every_listed_character_is_in_its_set() {
        let text: String = ('\0'..'\u{20000}').collect();
        // The stages of cased letters, signs and Asian scripts.
        for stage in [1, 2, 4].map(|at| Split(&Split::DEEPSEEK_LLM.0[at..=at])) {
            assert!(words(stage, &text) == words_by_regex(&stages(stage), &text), "{}", stage.0[0].0);
        }
        let ascii = &text[..128];
        for split in [Split::DEEPSEEK_CODER, Split::DEFAULT, Split::FALCON] {
            assert_eq!(words(split, ascii), words_by_regex(&stages(split), ascii));
        }
    }

    /// Quadratic work would take many minutes here.
    #[test]
    fn long_runs_are_cut_in_linear_time() {
        for unit in [" ", " \n", "1", "A", "字A", "A\u{301}1", "."] {
            let text = unit.repeat((1 << 16) / unit.len()) + "a";
            for (name, split) in splits() {
                assert!(words(split, &text).concat() == text, "{name} on {unit:?}");
            }
        }
    }
}
