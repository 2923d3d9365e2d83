//! The classes of characters that pre-tokenizers tell apart.

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// `\p{L}`, `\p{N}`, `\s` and the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Letter,
    Number,
    Space,
    Other,
}

impl Class {
    /// The class of `c`, which is `marks` for `\p{M}`.
    #[inline]
    pub(super) fn with_marks_as(marks: Self, c: char) -> Self {
        match c {
            'a'..='z' | 'A'..='Z' => Self::Letter,
            '0'..='9' => Self::Number,
            _ if c.is_whitespace() => Self::Space,
            _ if c.is_ascii() => Self::Other,
            _ => match c.general_category_group() {
                GeneralCategoryGroup::Letter => Self::Letter,
                GeneralCategoryGroup::Mark => marks,
                GeneralCategoryGroup::Number => Self::Number,
                _ => Self::Other,
            },
        }
    }

    #[inline]
    pub(super) fn of(c: char) -> Self {
        Self::with_marks_as(Self::Other, c)
    }
}

/// The case of a letter or a mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Upper,
    Lower,
    /// It has none, and passes for both.
    Either,
}

impl Case {
    pub(super) fn of(c: char) -> Option<Self> {
        use GeneralCategory::*;
        match c {
            'a'..='z' => Some(Self::Lower),
            'A'..='Z' => Some(Self::Upper),
            _ if c.is_ascii() => None,
            _ => match c.general_category() {
                UppercaseLetter | TitlecaseLetter => Some(Self::Upper),
                LowercaseLetter => Some(Self::Lower),
                ModifierLetter | OtherLetter | NonspacingMark | SpacingMark | EnclosingMark => {
                    Some(Self::Either)
                }
                _ => None,
            },
        }
    }
}

pub(super) fn is_line_break(c: char) -> bool {
    matches!(c, '\r' | '\n')
}

/// `\p{N}`. Not `char::is_numeric`, whose version of Unicode is the compiler's.
pub(super) fn is_number(c: char) -> bool {
    Class::of(c) == Class::Number
}

/// `\p{P}`.
pub(super) fn is_punctuation(c: char) -> bool {
    match c.is_ascii() {
        true => c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c),
        false => c.general_category_group() == GeneralCategoryGroup::Punctuation,
    }
}

/// `\p{P}`, and the symbols of ASCII.
pub(super) fn is_sign(c: char) -> bool {
    c.is_ascii_punctuation() || is_punctuation(c)
}

/// The characters that a pattern lists between square brackets, as `N` ranges.
pub(super) struct Listed<const N: usize>([(u32, u32); N]);

impl<const N: usize> Listed<N> {
    /// The list must be in ascending order, and made only of characters and ranges such as `a-z`.
    pub(super) const fn in_pattern(pattern: &str) -> Self {
        let (bytes, mut ranges) = (pattern.as_bytes(), [(0, 0); N]);
        let (mut at, mut count) = (0, 0);
        while next_code(bytes, &mut at) != '[' as u32 {}
        while bytes[at] != b']' {
            let first = next_code(bytes, &mut at);
            ranges[count] = (first, first);
            if bytes[at] == b'-' {
                at += 1;
                ranges[count].1 = next_code(bytes, &mut at);
            }
            assert!(count == 0 || ranges[count - 1].1 < first);
            count += 1;
        }
        assert!(count == N);
        Self(ranges)
    }

    pub(super) fn contains(&self, c: char) -> bool {
        let code = u32::from(c);
        self.0.get(self.0.partition_point(|&(_, last)| last < code)).is_some_and(|&(first, _)| first <= code)
    }
}

/// Reads a character of UTF-8, which `str::chars` cannot do in a constant.
const fn next_code(bytes: &[u8], at: &mut usize) -> u32 {
    let mut code = (bytes[*at] & (0x7f >> bytes[*at].leading_ones())) as u32;
    *at += 1;
    while bytes[*at] & 0xc0 == 0x80 {
        code = code << 6 | (bytes[*at] & 0x3f) as u32;
        *at += 1;
    }
    code
}
