//! The supported tokenizers, by the names that GGUF files give them.

use super::spelling::Spelling;
use super::split::Split;

/// What a tokenizer does, apart from its vocabulary.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    pub(super) spelling: Spelling,
    pub(super) split: Split,
    /// Whether a word that is a token is taken whole, whatever the merges would make of it.
    pub(super) whole_words: bool,
    /// Whether BOS is wanted when the file does not say.
    pub(super) wants_bos: bool,
}

const fn byte_level(split: Split) -> Scheme {
    Scheme { spelling: Spelling::ByteLevel, split, whole_words: false, wants_bos: false }
}

pub(super) const SENTENCEPIECE: Scheme =
    Scheme { spelling: Spelling::Text, split: Split::Whole, whole_words: false, wants_bos: true };

pub(super) const GEMMA4: Scheme = Scheme { split: Split::Lines, ..SENTENCEPIECE };

/// Byte-level BPE, by the values of `tokenizer.ggml.pre`.
pub(super) const BYTE_LEVEL: [(&[&str], Scheme); 5] = [
    (&["gpt-2", "phi-2", "mpt", "olmo"], byte_level(Split::Gpt2)),
    (&["smollm", "starcoder", "refact", "command-r"], byte_level(Split::SmolLm)),
    (&["qwen2", "deepseek-r1-qwen"], byte_level(Split::Qwen2)),
    (
        &["llama-bpe", "llama3", "llama-v3", "lfm2", "falcon3"],
        Scheme { whole_words: true, wants_bos: true, ..byte_level(Split::Llama3) },
    ),
    (&["smaug-bpe", "dbrx"], byte_level(Split::Llama3)),
];
