//! Text files as people save them.

use std::path::Path;

use quernel_base::error::{FileError, TextError};

/// Reads a file, or a pipe, with [`decode_text`].
pub fn read_text(path: impl AsRef<Path>) -> Result<String, FileError> {
    let path = path.as_ref();
    let bytes = std::fs::read(path).map_err(|error| FileError::read(path, error))?;
    decode_text(&bytes).map_err(|error| FileError::Text { path: path.into(), error })
}

/// Decodes UTF-8 or UTF-16 of either byte order, and drops a byte-order mark. Line ends stay as they are.
///
/// UTF-16 without a mark is recognised by the zero bytes in its ASCII characters.
pub fn decode_text(bytes: &[u8]) -> Result<String, TextError> {
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err(TextError::Utf32),
        [0xef, 0xbb, 0xbf, ..] => decode_utf8(bytes, 3),
        [0xff, 0xfe, ..] => decode_utf16(bytes, 2, u16::from_le_bytes),
        [0xfe, 0xff, ..] => decode_utf16(bytes, 2, u16::from_be_bytes),
        _ if bytes.contains(&0) => decode_with_zeros(bytes),
        _ => decode_utf8(bytes, 0),
    }
}

/// Zeros mean UTF-16 without a mark, a stray NUL in UTF-8, or binary data.
fn decode_with_zeros(bytes: &[u8]) -> Result<String, TextError> {
    let (units, _) = bytes.as_chunks::<2>();
    let ascii =
        |unit: fn([u8; 2]) -> u16| units.iter().filter(|&&pair| matches!(unit(pair), 1..0x80)).count();
    // U+4E00 and U+3000, common in CJK text, read as ASCII in the wrong order; spaces and line ends decide.
    let blanks =
        |unit: fn([u8; 2]) -> u16| units.iter().filter(|&&pair| matches!(unit(pair), 10 | 32)).count();
    let evidence = |unit| (blanks(unit), ascii(unit));
    let is_big_endian = evidence(u16::from_be_bytes) > evidence(u16::from_le_bytes);
    let unit = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };

    // In UTF-8, the odd NUL stands among text that is otherwise clean. UTF-16 that is also valid UTF-8 has
    // many zeros or, as Cyrillic and Arabic do, other control bytes. In Indic scripts those are tabs and
    // line ends, so they count too once there is a blank in UTF-16.
    let has_blanks = blanks(unit) > 0;
    let controls =
        bytes.iter().filter(|&&byte| byte < b' ' && (has_blanks || !byte.is_ascii_whitespace())).count();
    let utf8 = decode_utf8(bytes, 0);
    if utf8.is_ok() && controls * 4 < bytes.len() {
        return utf8;
    }
    let is_text = |text: &String| !text.contains(|c: char| c < ' ' && !c.is_whitespace() && c != '\u{1b}');
    let offset = bytes.iter().take_while(|&&byte| byte != 0).count();
    decode_utf16(bytes, 0, unit).ok().filter(is_text).or(utf8.ok()).ok_or(TextError::Binary { offset })
}

fn decode_utf8(bytes: &[u8], start: usize) -> Result<String, TextError> {
    str::from_utf8(&bytes[start..]).map(String::from).map_err(|error| {
        let offset = start + error.valid_up_to();
        TextError::Utf8 { offset, line: 1 + bytes[..offset].iter().filter(|&&byte| byte == b'\n').count() }
    })
}

fn decode_utf16(bytes: &[u8], start: usize, unit: fn([u8; 2]) -> u16) -> Result<String, TextError> {
    let (units, odd_byte) = bytes[start..].as_chunks();
    let mut text = String::with_capacity(units.len());
    let mut offset = start;
    for c in char::decode_utf16(units.iter().copied().map(unit)) {
        let c = c.map_err(|_| TextError::Utf16 { offset })?;
        offset += 2 * c.len_utf16();
        text.push(c);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(TextError::Utf16 { offset }) }
}
