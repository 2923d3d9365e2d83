//! Pre-tokenizers: they cut text into the words within which merges happen.
//!
//! Each is published as a regular expression, quoted in the tests. Written out by hand they take linear
//! time, and have no backtracking limit to run into.

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

/// A way of cutting text into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Split {
    Gpt2,
    /// Each digit alone, and GPT-2's rule between them.
    SmolLm,
    /// Llama 3's rule, with each digit alone.
    Qwen2,
    Llama3,
    /// Runs of newlines, and runs of anything else.
    Lines,
    /// The whole text is one word.
    Whole,
}

impl Split {
    /// The words of `text`, which are not empty and make it up exactly.
    pub(super) fn words(self, mut text: &str) -> impl Iterator<Item = &str> {
        core::iter::from_fn(move || {
            let first = text.chars().next()?;
            let len = match self {
                Self::Gpt2 => gpt2_word(text, first, false),
                Self::SmolLm => gpt2_word(text, first, true),
                Self::Qwen2 => llama3_word(text, first, 1),
                Self::Llama3 => llama3_word(text, first, 3),
                Self::Lines => run(text, |c| (c == '\n') == (first == '\n')),
                Self::Whole => text.len(),
            };
            let word;
            (word, text) = text.split_at(len);
            Some(word)
        })
    }
}

/// `\p{L}`, `\p{N}`, `\s` and the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Number,
    Space,
    Other,
}

fn class(c: char) -> Class {
    match c {
        'a'..='z' | 'A'..='Z' => Class::Letter,
        '0'..='9' => Class::Number,
        _ if c.is_whitespace() => Class::Space,
        _ if c.is_ascii() => Class::Other,
        _ => match c.general_category_group() {
            GeneralCategoryGroup::Letter => Class::Letter,
            GeneralCategoryGroup::Number => Class::Number,
            _ => Class::Other,
        },
    }
}

fn first_class(text: &str) -> Option<Class> {
    text.chars().next().map(class)
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\r' | '\n')
}

/// The length of the longest prefix whose characters all pass `test`.
fn run(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|c| !test(c)).unwrap_or(text.len())
}

/// Where the run of `wanted` characters that starts at `start` ends.
fn run_end(text: &str, start: usize, wanted: Class) -> usize {
    start + run(&text[start..], |c| class(c) == wanted)
}

/// The length of the English contraction that starts `text`.
fn contraction(text: &str, equal: impl Fn(&str, &str) -> bool) -> Option<usize> {
    let rest = text.strip_prefix('\'')?;
    ["s", "t", "re", "ve", "m", "ll", "d"]
        .into_iter()
        .find(|ending| rest.get(..ending.len()).is_some_and(|start| equal(start, ending)))
        .map(|ending| 1 + ending.len())
}

/// The length of a word of `spaces`, which leave their last to a word that follows, unless it is alone.
fn space_word(spaces: &str, word_follows: bool) -> usize {
    match spaces.char_indices().next_back() {
        Some((last, _)) if word_follows && last > 0 => last,
        _ => spaces.len(),
    }
}

fn gpt2_word(text: &str, first: char, lone_digits: bool) -> usize {
    if let Some(len) = contraction(text, |a, b| a == b) {
        return len;
    }
    let is_lone = |class| lone_digits && class == Class::Number;
    if is_lone(class(first)) {
        return first.len_utf8();
    }
    let start = usize::from(first == ' ');
    match first_class(&text[start..]) {
        Some(class) if class != Class::Space && !is_lone(class) => run_end(text, start, class),
        _ => {
            let (spaces, rest) = text.split_at(run_end(text, 0, Class::Space));
            space_word(spaces, first_class(rest).is_some_and(|class| !is_lone(class)))
        }
    }
}

fn llama3_word(text: &str, first: char, max_digits: usize) -> usize {
    if let Some(len) = contraction(text, str::eq_ignore_ascii_case) {
        return len;
    }
    let second = first.len_utf8();
    let symbols = || {
        let end = run_end(text, second, Class::Other);
        end + run(&text[end..], is_line_break)
    };
    match (class(first), first_class(&text[second..])) {
        (Class::Number, _) => {
            text.chars().take(max_digits).take_while(|&c| class(c) == Class::Number).map(char::len_utf8).sum()
        }
        (Class::Letter, _) => run_end(text, second, Class::Letter),
        (_, Some(Class::Letter)) if !is_line_break(first) => run_end(text, second, Class::Letter),
        (Class::Other, _) => symbols(),
        (_, Some(Class::Other)) if first == ' ' => symbols(),
        (Class::Space, _) => {
            let (spaces, rest) = text.split_at(run_end(text, 0, Class::Space));
            spaces.rfind(is_line_break).map_or_else(|| space_word(spaces, !rest.is_empty()), |last| last + 1)
        }
    }
}

#[cfg(test)]
mod tests {
    use fancy_regex::Regex;
    use proptest::prelude::*;

    use super::Split;

    const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
    const LLAMA3: &str = concat!(
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}",
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    );

    #[test]
    fn words_are_those_of_the_published_patterns() {
        let qwen2 = LLAMA3.replace("{1,3}", "");
        let cases = [
            (Split::Gpt2, vec![GPT2]),
            (Split::SmolLm, vec![r"\p{N}|\P{N}+", GPT2]),
            (Split::Llama3, vec![LLAMA3]),
            (Split::Qwen2, vec![&qwen2]),
            (Split::Lines, vec![r"[^\n]+|\n+"]),
        ];
        for (split, patterns) in cases {
            let stages: Vec<_> = patterns.iter().map(|pattern| Regex::new(pattern).unwrap()).collect();
            let config = ProptestConfig {
                cases: 2000,
                rng_seed: proptest::test_runner::RngSeed::Fixed(1),
                ..ProptestConfig::default()
            };
            let texts =
                "( |'|'ll|'Re|'ve|[0-9]|[sStmdé字]|[ \t\r\n\u{a0}\u{85}]|[.²Ⅷ😀\u{301}\u{93e}\u{1c}]){0,16}";
            proptest!(config, |(text in texts)| {
                let expected = stages.iter().fold(vec![text.as_str()], |words, stage| {
                    words.iter().flat_map(|word| stage.find_iter(word)).map(|m| m.unwrap().as_str()).collect()
                });
                prop_assert_eq!(split.words(&text).collect::<Vec<_>>(), expected, "{:?}", split);
            });
        }
    }
}
