//! How vocabularies write the bytes of their tokens.

use core::hint::select_unpredictable;
use core::ops::RangeInclusive;

/// SentencePiece's sign for a space.
pub(super) const SPACE_SIGN: &str = "\u{2581}";

/// A way of writing bytes as a string with no space in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    /// GPT-2's: one printable character for each byte.
    ByteLevel,
    /// SentencePiece's: text as it is, with [`SPACE_SIGN`] for a space.
    Text,
    /// WordPiece's: text as it is, after [`SPACE_SIGN`] if it starts a word.
    WordPiece,
}

/// What [`Spelling::read`] found.
pub(super) struct Reading {
    /// The bytes that it wrote.
    pub(super) len: usize,
    /// The plain spaces, which separate tokens and stand for no byte.
    pub(super) spaces: usize,
    /// The bytes that it wrote before the last plain space.
    pub(super) before_space: usize,
}

/// Flags in [`ALPHABET`], above the byte that a character stands for.
const COMPLETE: u16 = 1 << 8;
const INVALID: u16 = 1 << 9;

/// The first bytes in UTF-8 of the characters in GPT-2's alphabet that take two.
const LEADS: RangeInclusive<u8> = 0xc2..=0xc5;

/// GPT-2's alphabet by bytes of UTF-8: row 0 is for the start of a character, and the others follow each
/// of [`LEADS`]. Printable Latin-1 stands for itself, and U+0100 onwards for the other bytes in order.
const ALPHABET: [[u16; 256]; 5] = {
    let mut table = [[INVALID; 256]; 5];
    table[0][b' ' as usize] = 0;
    let (mut byte, mut last_spare) = (0, 255);
    while byte < 256 {
        let is_printable = matches!(byte, 0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff);
        last_spare += !is_printable as usize;
        let code = if is_printable { byte } else { last_spare };
        if code < 0x80 {
            table[0][code] = COMPLETE | byte as u16;
        } else {
            table[0][0xc0 | code >> 6] = 0;
            table[(code >> 6) - 1][0x80 | code & 0x3f] = COMPLETE | byte as u16;
        }
        byte += 1;
    }
    table
};

impl Spelling {
    /// Writes the bytes that `written` stands for to `out`, which must be as long. `None` if no bytes are
    /// written like that.
    ///
    /// This runs on every token and merge before a model's first token, so its loops do not branch on the text.
    #[inline(always)]
    pub(super) fn read(self, written: &[u8], out: &mut [u8]) -> Option<Reading> {
        let (mut len, mut spaces, mut before_space) = (0, 0, 0);
        let mut note_space = |byte, len| {
            spaces += usize::from(byte == b' ');
            before_space = select_unpredictable(byte == b' ', len, before_space);
        };
        match self {
            Self::ByteLevel => {
                let (mut row, mut seen) = (0, 0);
                for &byte in written {
                    note_space(byte, len);
                    let entry = ALPHABET[row][usize::from(byte)];
                    out[len] = entry as u8;
                    len += usize::from(entry & COMPLETE != 0);
                    seen |= entry;
                    let next_row = byte.wrapping_sub(*LEADS.start() - 1).into();
                    row = select_unpredictable(LEADS.contains(&byte), next_row, 0);
                }
                if seen & INVALID != 0 || row != 0 {
                    return None;
                }
            }
            Self::Text => {
                let mut last_three = 0;
                for &byte in written {
                    note_space(byte, len);
                    last_three = (last_three << 8 | u32::from(byte)) & 0xff_ffff;
                    // The space sign in UTF-8, of which two bytes are written already.
                    let is_sign = last_three == 0xe2_9681;
                    len -= 2 * usize::from(is_sign);
                    out[len] = select_unpredictable(is_sign, b' ', byte);
                    len += usize::from(byte != b' ');
                }
            }
            Self::WordPiece => {
                let word = word_start(written);
                for &byte in word.map(|_| &b' ').into_iter().chain(word.unwrap_or(written)) {
                    out[len] = byte;
                    len += 1;
                }
            }
        }
        Some(Reading { len, spaces, before_space })
    }
}

/// What follows the sign of a piece that starts a word. The sign alone is a piece that spells that character.
pub(super) fn word_start(written: &[u8]) -> Option<&[u8]> {
    written.strip_prefix(SPACE_SIGN.as_bytes()).filter(|rest| !rest.is_empty())
}

/// The byte of a fallback token, which is written like `<0x0A>`.
pub(super) fn fallback_byte(written: &[u8]) -> Option<u8> {
    let written = str::from_utf8(written).ok()?;
    u8::from_str_radix(written.strip_prefix("<0x")?.strip_suffix('>')?, 16).ok()
}
