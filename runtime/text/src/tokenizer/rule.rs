//! The rules that pre-tokenizers are made of. Each finds the first piece of a text.
//!
//! They are published as regular expressions. Written out by hand they take linear time, and have no
//! backtracking limit to run into.

use super::class::{Case, Class, is_line_break};

#[derive(Clone, Copy)]
pub(super) enum Rule {
    Run(Run),
    /// The white space that ends the text.
    TrailingSpaces,
    Gpt2,
    Gpt4(Gpt4),
}

impl Rule {
    /// The length of the match that starts `text`, or else of what comes before the next one. `text` is not
    /// empty, and nor is the piece.
    #[inline]
    pub(super) fn first_piece(self, text: &str) -> usize {
        match self {
            Self::Run(run) => run.first_piece(text),
            Self::TrailingSpaces => Some(text.trim_end().len()).filter(|&len| len > 0).unwrap_or(text.len()),
            Self::Gpt2 => gpt2_word(text),
            Self::Gpt4(rule) => rule.word(text),
        }
    }
}

/// From `least` to `most` characters of one set.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) contains: fn(char) -> bool,
    pub(super) least: usize,
    pub(super) most: usize,
    /// Whether it takes one white-space character before them along.
    pub(super) takes_space: bool,
}

impl Run {
    pub(super) const fn of(contains: fn(char) -> bool) -> Self {
        Self { contains, least: 1, most: usize::MAX, takes_space: false }
    }

    fn first_piece(self, text: &str) -> usize {
        for (at, _) in text.char_indices().filter(|&(_, c)| (self.contains)(c)) {
            let members = text[at..].chars().take(self.most).take_while(|&c| (self.contains)(c));
            if members.clone().nth(self.least - 1).is_none() {
                continue;
            }
            let before = &text[..at];
            let unspaced = before.strip_suffix(char::is_whitespace).filter(|_| self.takes_space);
            return match unspaced.unwrap_or(before).len() {
                0 => at + members.map(char::len_utf8).sum::<usize>(),
                start => start,
            };
        }
        text.len()
    }
}

/// GPT-4's rule, which Llama 3 took over and others vary.
#[derive(Clone, Copy)]
pub(super) struct Gpt4 {
    pub(super) letters: Letters,
    /// The most digits in a word.
    pub(super) digits: usize,
}

/// What makes a word of letters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Letters {
    /// Combining marks count as symbols.
    Plain,
    /// Combining marks count as letters.
    WithMarks,
    /// A word may have marks, and ends before a capital that follows a small letter. An English contraction
    /// is no word of its own, but may end one. Slashes go with the line breaks after symbols.
    ByCase { contractions: bool },
}

impl Gpt4 {
    fn word(self, text: &str) -> usize {
        let by_case = matches!(self.letters, Letters::ByCase { .. });
        if !by_case && let Some(len) = contraction(text, folded) {
            return len;
        }
        let marks = if self.letters == Letters::Plain { Class::Other } else { Class::Letter };
        let class = |c| Class::with_marks_as(marks, c);
        let letters = |start| match self.letters {
            Letters::ByCase { contractions } => cased_end(text, start, contractions),
            _ => run_end(text, start, |c| class(c) == Class::Letter),
        };
        let symbols = |start| {
            let marks = if self.letters == Letters::WithMarks { Class::Letter } else { Class::Other };
            let end = run_end(text, start, |c| Class::with_marks_as(marks, c) == Class::Other);
            run_end(text, end, |c| is_line_break(c) || by_case && c == '/')
        };
        let mut chars = text.chars();
        let Some(first) = chars.next() else { return 0 };
        let first_class = class(first);
        let second_is = |wanted| chars.clone().next().is_some_and(|c| class(c) == wanted);
        match first_class {
            Class::Number => {
                let digits = text.chars().take(self.digits).take_while(|&c| class(c) == Class::Number);
                digits.map(char::len_utf8).sum()
            }
            Class::Letter => letters(0),
            _ if !is_line_break(first) && second_is(Class::Letter) => letters(first.len_utf8()),
            Class::Other => symbols(0),
            _ if first == ' ' && second_is(Class::Other) => symbols(1),
            Class::Space => {
                let spaces = &text[..run_end(text, 0, char::is_whitespace)];
                spaces.rfind(is_line_break).map_or_else(|| space_word(spaces, text), |last| last + 1)
            }
        }
    }
}

fn gpt2_word(text: &str) -> usize {
    if let Some(len) = contraction(text, |c| c) {
        return len;
    }
    let start = usize::from(text.starts_with(' '));
    match text[start..].chars().next().map(Class::of) {
        Some(class) if class != Class::Space => run_end(text, start, |c| Class::of(c) == class),
        _ => space_word(&text[..run_end(text, 0, char::is_whitespace)], text),
    }
}

/// Where the run of characters that starts at `start` and passes `test` ends.
fn run_end(text: &str, start: usize, test: impl Fn(char) -> bool) -> usize {
    text[start..].find(|c| !test(c)).map_or(text.len(), |len| start + len)
}

/// Where the word of [`Letters::ByCase`] that starts at `start` ends.
fn cased_end(text: &str, start: usize, contractions: bool) -> usize {
    let passes_for = |wanted| move |c| Case::of(c).is_some_and(|case| case == wanted || case == Case::Either);
    let capitals_end = run_end(text, start, passes_for(Case::Upper));
    let mut end = run_end(text, capitals_end, passes_for(Case::Lower));
    if end == capitals_end {
        // No small letter follows, so the last one without a case takes its place, if there is one.
        let len = text[start..end].trim_end_matches(|c| Case::of(c) == Some(Case::Upper)).len();
        end = if len > 0 { start + len } else { end };
    }
    end + contraction(&text[end..], folded).filter(|_| contractions).unwrap_or(0)
}

/// The length of the English contraction that starts `text`, once its letters have gone through `fold`.
fn contraction(text: &str, fold: impl Fn(char) -> char) -> Option<usize> {
    let rest = text.strip_prefix('\'')?;
    let after =
        |ending: &str| ending.chars().try_fold(rest, |rest, letter| rest.strip_prefix(|c| fold(c) == letter));
    ["s", "t", "re", "ve", "m", "ll", "d"].into_iter().find_map(after).map(|rest| text.len() - rest.len())
}

/// Unicode's case folding, as far as it gives the letters of a contraction.
fn folded(c: char) -> char {
    if c == 'ſ' { 's' } else { c.to_ascii_lowercase() }
}

/// The length of a word of the `spaces` that start `text`. They leave their last to a word that follows,
/// unless it is alone.
fn space_word(spaces: &str, text: &str) -> usize {
    match spaces.char_indices().next_back() {
        Some((last, _)) if spaces.len() < text.len() && last > 0 => last,
        _ => spaces.len(),
    }
}
