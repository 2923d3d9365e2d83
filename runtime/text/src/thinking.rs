//! The markers around reasoning.

/// How a family of models sets its reasoning apart.
#[derive(Debug)]
#[cfg_attr(not(feature = "grammar"), allow(dead_code, reason = "replies and their grammars read the rest"))]
pub(crate) struct Reasoning {
    pub(crate) open: &'static str,
    /// Plain text that belongs to the opening.
    pub(crate) label: &'static str,
    pub(crate) close: &'static str,
    /// What the models write between the reasoning and the answer.
    pub(crate) gap: &'static str,
}

pub(crate) static REASONINGS: [Reasoning; 3] = [
    Reasoning { open: "<think>", label: "", close: "</think>", gap: "\n\n" },
    Reasoning { open: "[THINK]", label: "", close: "[/THINK]", gap: "" },
    Reasoning { open: "<|channel>", label: "thought", close: "<channel|>", gap: "" },
];

pub(crate) fn is_thinking_marker(spelling: &[u8]) -> bool {
    REASONINGS.iter().any(|kind| [kind.open, kind.close].map(str::as_bytes).contains(&spelling))
}
