//! Tells the start of a model's file from a page that a network put in its place.

use std::io::{self, Read};

/// The bytes that are looked at.
pub(super) fn head(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader.take(512).read_to_end(&mut head)?;
    Ok(head)
}

/// Whether the file `name` can start with `head`. Where no length can be compared, more is asked of it.
pub(super) fn can_start(name: &str, head: &[u8], can_compare_length: bool) -> bool {
    !is_page(name, head) && (can_compare_length || starts_as_its_format(name, head))
}

fn starts_as_its_format(name: &str, head: &[u8]) -> bool {
    match name.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "gguf" => head.starts_with(b"GGUF"),
        "safetensors" => head.get(8) == Some(&b'{'),
        "json" => text(head).starts_with('{'),
        _ => true,
    }
}

fn is_page(name: &str, head: &[u8]) -> bool {
    let text = text(head);
    // A template may well start with `<s>`, and the length that starts safetensors with any byte.
    if name.ends_with(".jinja") {
        ["<!doctype", "<html", "<head", "<body", "<meta", "<script", "<?xml"]
            .iter()
            .any(|tag| text.starts_with(tag))
    } else {
        text.starts_with('<') && !head.contains(&0)
    }
}

fn text(head: &[u8]) -> String {
    String::from_utf8_lossy(head).trim_start_matches('\u{feff}').trim_start().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_start_like_markup_are_not_pages() {
        assert!(can_start("chat_template.jinja", b"<s>{{ messages }}", false));
        assert!(can_start("model.safetensors", b"<\x01\0\0\0\0\0\0{\"a\"", false));
        for name in ["chat_template.jinja", "model.safetensors", "config.json", "m.gguf"] {
            assert!(!can_start(name, b"\n<!DOCTYPE html>", true));
            assert_eq!(can_start(name, b"Sign in first", false), name.ends_with(".jinja"));
        }
    }
}
