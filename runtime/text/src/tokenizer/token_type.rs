//! The values of `tokenizer.ggml.token_type`.
#![allow(missing_docs, reason = "they are named as in GGUF")]

pub const NORMAL: i32 = 1;
pub const UNKNOWN: i32 = 2;
pub const CONTROL: i32 = 3;
pub const USER_DEFINED: i32 = 4;
pub const UNUSED: i32 = 5;
pub const BYTE: i32 = 6;

/// Gemma 4 calls these special, but they delimit tool calls, so answers must show them.
pub const TOOL_MARKERS: [&str; 5] =
    ["<|tool_call>", "<tool_call|>", "<|tool_response>", "<tool_response|>", "<|\"|>"];

/// Whether an added token is written like `<|user|>` or DeepSeek's `<｜User｜>`. Many models forget to call such
/// markers special.
pub fn looks_like_control(written: &[u8]) -> bool {
    let is_between = |start: &str, end: &str| {
        written.strip_prefix(start.as_bytes()).is_some_and(|rest| rest.ends_with(end.as_bytes()))
    };
    (is_between("<|", "|>") || is_between("<｜", "｜>")) && !is_tool_marker(written)
}

pub(super) fn is_tool_marker(written: &[u8]) -> bool {
    TOOL_MARKERS.iter().any(|marker| marker.as_bytes() == written)
}
