//! What can go wrong in decoding text.

/// Why bytes are not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TextError {
    /// They are not UTF-8, and do not look like UTF-16.
    #[error(
        "byte {offset}, on line {line}, is not valid UTF-8; if the text is in an older encoding such as \
         Latin-1, save it as UTF-8"
    )]
    Utf8 {
        /// Where the invalid sequence starts.
        offset: usize,
        /// Its line, from 1.
        line: usize,
    },
    /// They look like UTF-16, but hold half a character.
    #[error("it looks like UTF-16, but has half a character at byte {offset}; save it as UTF-8")]
    Utf16 {
        /// Where the half starts.
        offset: usize,
    },
    /// They start with the byte-order mark of UTF-32.
    #[error("it is UTF-32; save it as UTF-8")]
    Utf32,
    /// They hold zeros, as binary files do.
    #[error("byte {offset} is zero, so it is binary data or in an unknown encoding; save it as UTF-8 text")]
    Binary {
        /// Where the first zero is.
        offset: usize,
    },
}
