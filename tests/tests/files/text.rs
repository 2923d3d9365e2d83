//! Text as people save it, and as terminals should see it.

use quernel::{TextError, decode_text, printable, read_text};

use crate::{assert_says, fixture_bytes};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_encoding_gives_the_same_text() {
    let samples = [
        "",
        "a",
        "Café au lait\r\nline two\n",
        "Привет, мир!",
        "一二三\u{3000}一 四\n",
        "🦀 ok",
        "สวัสดี\n",
        "नमस्ते दुनिया\n",
        "నమస్కారం\n",
    ];
    for text in samples {
        let marked = format!("\u{feff}{text}");
        let [little, big] = [u16::to_le_bytes, u16::to_be_bytes].map(|order| utf16(&marked, order));
        for bytes in [text.into(), marked.into_bytes(), little, big] {
            assert_eq!(decode_text(&bytes).as_deref(), Ok(text), "{bytes:?}");
        }
    }
}

#[test]
fn utf8_is_left_alone() {
    for text in ["a mark \u{feff} within", "old\rmac\r", "\x1b[1m"] {
        assert_eq!(decode_text(text.as_bytes()).as_deref(), Ok(text));
    }
}

#[test]
fn what_is_not_text_is_explained() {
    assert_eq!(decode_text(b"one\ncaf\xe9 noir"), Err(TextError::Utf8 { offset: 7, line: 2 }));
    assert_eq!(decode_text(b"\xef\xbb\xbf\xff"), Err(TextError::Utf8 { offset: 3, line: 1 }));
    assert_eq!(decode_text(b"\xff\xfea\0b"), Err(TextError::Utf16 { offset: 4 }));
    assert_eq!(decode_text(b"\xfe\xff\0a\xd8\x3e\0b"), Err(TextError::Utf16 { offset: 4 }));
    assert_eq!(decode_text(b"\xff\xfe\0\0a\0\0\0"), Err(TextError::Utf32));
    assert_eq!(decode_text(b"caf\xe9 \0"), Err(TextError::Utf8 { offset: 3, line: 1 }));
    assert_eq!(decode_text(&utf16("No mark", u16::to_le_bytes)), Err(TextError::Binary { offset: 1 }));
    assert_eq!(decode_text(b"\0\0\0a"), Err(TextError::Binary { offset: 0 }));
    assert_eq!(decode_text(&fixture_bytes("everything.gguf")), Err(TextError::Binary { offset: 5 }));
}

#[test]
fn errors_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("résumé.txt");
    assert_says(&read_text(&path).unwrap_err(), "résumé.txt");
    std::fs::write(&path, b"caf\xe9").unwrap();
    assert_says(&read_text(&path).unwrap_err(), "résumé.txt as text: byte 3, on line 1, is not valid UTF-8");
    std::fs::write(&path, utf16("\u{feff}café", u16::to_le_bytes)).unwrap();
    assert_eq!(read_text(&path).unwrap(), "café");
}

#[test]
fn control_and_bidi_characters_are_escaped() {
    let shown = printable("\x1b]0;x\x07\r\n\t\0\x7f\u{9b}\u{202e}\u{2066}\u{2028}").to_string();
    assert_eq!(shown, r"\u{1b}]0;x\u{7}\r\n\t\u{0}\u{7f}\u{9b}\u{202e}\u{2066}\u{2028}");
    let ordinary = "naïve \"日本\" C:\\x 👩‍🔬 שלום";
    assert_eq!(printable(ordinary).to_string(), ordinary);
    assert_eq!(format!("{:4}|{:>4}", printable("é"), printable("\n")), r"é   |  \n");
}
