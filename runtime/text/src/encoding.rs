//! Bytes to text, by encoding_rs.

use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quernel_base::error::{FileError, TextError};

/// Reads a file, or a pipe, with [`decode_text`].
pub fn read_text(path: impl AsRef<Path>) -> Result<String, FileError> {
    let path = path.as_ref();
    let bytes = std::fs::read(path).map_err(|error| FileError::read(path, error))?;
    decode_text(&bytes).map_err(|error| FileError::Text { path: path.into(), error })
}

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark. The mark is dropped, and line ends stay as
/// they are.
///
/// # Errors
/// If the bytes are malformed, or the text holds U+0000, as binary data and other encodings would give.
pub fn decode_text(bytes: &[u8]) -> Result<String, TextError> {
    let mut text = String::new();
    TextDecoder::new(None).decode(&mut &*bytes, true, &mut text)?;
    Ok(text)
}

/// [`decode_text`] for bytes that arrive in parts, and for an encoding that the user has named.
pub struct TextDecoder {
    decoder: encoding_rs::Decoder,
    allows_zeros: bool,
    offset: usize,
    line: usize,
}

impl TextDecoder {
    /// A byte-order mark overrides the `named` encoding. To name UTF-8 is to vouch for any zeros.
    pub fn new(named: Option<&'static Encoding>) -> Self {
        let decoder = named.unwrap_or(UTF_8).new_decoder();
        Self { decoder, allows_zeros: named == Some(UTF_8), offset: 0, line: 1 }
    }

    /// Moves `bytes` to `text`. After an error, `bytes` has what is left of them, and decoding can go on.
    pub fn decode(&mut self, bytes: &mut &[u8], is_last: bool, text: &mut String) -> Result<(), TextError> {
        let (given, start, kept) = (*bytes, self.offset, text.len());
        text.reserve(
            self.decoder.max_utf8_buffer_length_without_replacement(given.len()).unwrap_or(usize::MAX),
        );
        let (outcome, read) = self.decoder.decode_to_string_without_replacement(given, text, is_last);
        *bytes = &given[read..];
        self.offset += read;
        self.line += text[kept..].matches('\n').count();
        if self.allows_zeros || !text[kept..].contains('\0') {
            return self.check(outcome);
        }
        match given {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err(TextError::Utf32),
            _ => {
                Err(TextError::Binary { offset: start + given.iter().take_while(|&&byte| byte != 0).count() })
            }
        }
    }

    fn check(&self, outcome: DecoderResult) -> Result<(), TextError> {
        let DecoderResult::Malformed(len, read_since) = outcome else { return Ok(()) };
        let (offset, line) = (self.offset - usize::from(len + read_since), self.line);
        Err(match self.decoder.encoding() {
            encoding if encoding == UTF_8 => TextError::Utf8 { offset, line },
            encoding if encoding == UTF_16LE || encoding == UTF_16BE => TextError::Utf16 { offset },
            encoding => TextError::Malformed { encoding: encoding.name(), offset, line },
        })
    }
}
