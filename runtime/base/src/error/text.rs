//! What can go wrong in decoding text.

/// Why bytes are not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TextError {
    /// They are not UTF-8, and have no byte-order mark of UTF-16.
    #[error("byte {offset}, on line {line}, is not valid UTF-8; save the text as UTF-8")]
    Utf8 {
        /// Where the invalid sequence starts.
        offset: usize,
        /// Its line, from 1.
        line: usize,
    },
    /// They should be UTF-16, but hold half a character.
    #[error("as UTF-16 it has half a character at byte {offset}; save it as UTF-8")]
    Utf16 {
        /// Where the half starts.
        offset: usize,
    },
    /// They are not in the encoding that was named.
    #[error("byte {offset}, on line {line}, is not valid {encoding}; save the text as UTF-8")]
    Malformed {
        /// The encoding's name.
        encoding: &'static str,
        /// Where the invalid sequence starts.
        offset: usize,
        /// Its line, from 1.
        line: usize,
    },
    /// They start with the byte-order mark of UTF-32.
    #[error("it is UTF-32; save it as UTF-8")]
    Utf32,
    /// They hold zeros.
    #[error("byte {offset} is zero, as in binary data, UTF-32 or unmarked UTF-16; save the text as UTF-8")]
    Binary {
        /// Where the first zero is.
        offset: usize,
    },
}
