//! How vocabularies write the bytes of their tokens.

/// SentencePiece's sign for a space.
pub(super) const SPACE_SIGN: &str = "\u{2581}";

/// A way of writing bytes as a string with no space in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    /// GPT-2's: one printable character for each byte.
    ByteLevel,
    /// SentencePiece's: text as it is, with [`SPACE_SIGN`] for a space.
    Text,
}

/// In GPT-2's alphabet, printable Latin-1 stands for itself, and U+0100 onwards for the other bytes in order.
const BYTE_OF_CHAR: [Option<u8>; 324] = {
    let mut table = [None; 324];
    let (mut byte, mut next_spare) = (0, 256);
    while byte < 256 {
        if matches!(byte, 0x21..=0x7e | 0xa1..=0xac | 0xae..=0xff) {
            table[byte] = Some(byte as u8);
        } else {
            table[next_spare] = Some(byte as u8);
            next_spare += 1;
        }
        byte += 1;
    }
    table
};

impl Spelling {
    /// Appends the bytes that `written` stands for, or fails part-way if no bytes are written like that.
    pub(super) fn read(self, written: &str, out: &mut Vec<u8>) -> Option<()> {
        for c in written.chars() {
            match (self, c) {
                (Self::ByteLevel, _) => out.push((*BYTE_OF_CHAR.get(c as usize)?)?),
                (Self::Text, ' ') => return None,
                (Self::Text, '\u{2581}') => out.push(b' '),
                (Self::Text, _) if c.is_ascii() => out.push(c as u8),
                (Self::Text, _) => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        Some(())
    }
}

/// The byte of a fallback token, which is written like `<0x0A>`.
pub(super) fn fallback_byte(written: &str) -> Option<u8> {
    u8::from_str_radix(written.strip_prefix("<0x")?.strip_suffix('>')?, 16).ok()
}
