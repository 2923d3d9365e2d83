//! The supported tokenizers, by the names that GGUF files give them.

use quernel_base::error::TokenError;

use super::spelling::Spelling;
use super::split::Split;

/// What a tokenizer does, apart from its vocabulary.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    pub(super) spelling: Spelling,
    pub(super) split: Split,
    /// Whether pairs merge by the scores of their tokens, and not by a list.
    pub(super) is_sentencepiece: bool,
    /// Whether a word that is a token is taken whole, whatever the merges would make of it.
    pub(super) whole_words: bool,
    pub(super) bos: Bos,
}

/// Whether a model wants BOS before its input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bos {
    IfAsked,
    UnlessDenied,
    /// The first files of Gemma 4 deny it, and it writes nonsense without.
    Always,
}

const fn byte_level(split: Split) -> Scheme {
    Scheme {
        spelling: Spelling::ByteLevel,
        split,
        is_sentencepiece: false,
        whole_words: false,
        bos: Bos::IfAsked,
    }
}

const fn whole_words(split: Split, bos: Bos) -> Scheme {
    Scheme { whole_words: true, bos, ..byte_level(split) }
}

const fn text(split: Split, bos: Bos) -> Scheme {
    Scheme { spelling: Spelling::Text, bos, ..byte_level(split) }
}

const SENTENCEPIECE: Scheme = Scheme { is_sentencepiece: true, ..text(Split::WHOLE, Bos::UnlessDenied) };
const WORDPIECE: Scheme = Scheme { spelling: Spelling::WordPiece, ..text(Split::WHOLE, Bos::UnlessDenied) };
const GEMMA4: Scheme = text(Split::LINES, Bos::Always);

/// BPE, by the values of `tokenizer.ggml.pre`. The first name of each is the best known.
#[rustfmt::skip]
const NAMED: [(&[&str], Scheme); 17] = [
    (&[
        "gpt-2", "phi-2", "mpt", "olmo", "jais", "trillion", "granite-docling", "gigachat", "a.x-4.0", "mellum",
        "exaone4", "modern-bert", "roberta-bpe", "jina-es", "jina-de", "jina-v1-en", "jina-v2-es", "jina-v2-de",
        "jina-v2-code",
    ], byte_level(Split::GPT2)),
    (&[
        "smollm", "starcoder", "refact", "command-r", "codeshell", "exaone", "minerva-7b", "mellum2",
    ], byte_level(Split::SMOLLM)),
    (&[
        "qwen2", "deepseek-r1-qwen", "stablelm2", "megrez", "kormo", "f2llmv2", "domyn-edge", "hunyuan",
        "solar-open", "grok-2", "bailingmoe", "bailingmoe2", "llada-moe",
    ], byte_level(Split::QWEN2)),
    (&["qwen35"], byte_level(Split::QWEN35)),
    (&[
        "llama-bpe", "llama3", "llama-v3", "lfm2", "falcon3", "falcon-h1", "midm-2.0", "jina-v5-nano",
    ], whole_words(Split::LLAMA3, Bos::UnlessDenied)),
    (&["smaug-bpe", "dbrx", "chatglm-bpe"], byte_level(Split::LLAMA3)),
    (&["glm4", "glm5"], whole_words(Split::LLAMA3, Bos::IfAsked)),
    (&["tekken", "pixtral"], whole_words(Split::TEKKEN, Bos::UnlessDenied)),
    (&["gpt-4o", "llama4", "kanana2", "talkie", "minimax-m2"], byte_level(Split::GPT4O)),
    (&["inkling2", "granite-embed-multi-97m"], whole_words(Split::GPT4O, Bos::IfAsked)),
    (&["minicpm5"], whole_words(Split::MINICPM5, Bos::IfAsked)),
    (&["deepseek-llm"], byte_level(Split::DEEPSEEK_LLM)),
    (&["deepseek-coder"], byte_level(Split::DEEPSEEK_CODER)),
    (&["falcon"], byte_level(Split::FALCON)),
    (&["default"], byte_level(Split::DEFAULT)),
    (&["gemma4", "granite-embed-multi-311m"], GEMMA4),
    (&["sarvam-moe", "domyn-small"], text(Split::LINES, Bos::IfAsked)),
];

impl Scheme {
    /// By the values of `tokenizer.ggml.model` and `tokenizer.ggml.pre`.
    pub(super) fn named(model: &str, pre: Option<&str>) -> Result<Self, TokenError> {
        match (model, pre) {
            // The second is how Ollama writes it, with scores that are only the ids.
            ("gemma4", _) | ("llama", Some("gemma4")) => Ok(GEMMA4),
            ("llama", _) => Ok(SENTENCEPIECE),
            ("bert", _) => Ok(WORDPIECE),
            ("gpt2", None | Some("")) => Err(TokenError::NoPreTokenizer),
            ("gpt2", Some(name)) => match NAMED.iter().find(|(names, _)| names.contains(&name)) {
                Some(&(_, scheme)) => Ok(scheme),
                None => Err(TokenError::UnknownPreTokenizer {
                    name: name.into(),
                    supported: NAMED.iter().map(|(names, _)| names[0]).collect(),
                }),
            },
            _ => Err(TokenError::UnknownTokenizer { name: model.into() }),
        }
    }
}

/// Every pre-tokenizer under its best-known name, for tests and fuzzing.
pub fn pre_tokenizers() -> [(&'static str, Split); NAMED.len()] {
    NAMED.map(|(names, scheme)| (names[0], scheme.split))
}

/// The name of the byte-level pre-tokenizer that cuts by these regular expressions in turn. Of several, it is
/// the first that agrees on `whole_words`.
pub fn pre_tokenizer_name(patterns: &[&str], whole_words: bool) -> Option<&'static str> {
    let fitting = NAMED.iter().filter(|(_, scheme)| {
        scheme.spelling == Spelling::ByteLevel && scheme.split.patterns().eq(patterns.iter().copied())
    });
    fitting.min_by_key(|(_, scheme)| scheme.whole_words != whole_words).map(|(names, _)| names[0])
}
