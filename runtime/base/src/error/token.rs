//! What can go wrong between text and tokens.

use super::FileError;
use crate::prelude::*;
use crate::printable::{printable, quoted};

/// Why a tokenizer, a chat template or a sampler failed.
///
/// Messages escape what they quote from a file; the fields hold it as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum TokenError {
    /// A key is missing, or has a wrong value.
    #[error(transparent)]
    File(#[from] FileError),
    /// The kind of tokenizer is not supported.
    #[error(
        "the tokenizer {} is not supported; choose a model with gpt2, llama, gemma4 or bert",
        quoted(name)
    )]
    UnknownTokenizer { name: String },
    /// The way of splitting words is not supported.
    #[error(
        "the pre-tokenizer {} is not supported; choose a model with one of: {}; or, if the file names the wrong \
         one, give the right one as `--pre-tokenizer NAME`",
        quoted(name),
        supported.join(", ")
    )]
    UnknownPreTokenizer { name: String, supported: Vec<&'static str> },
    /// A byte-level vocabulary does not say how to split words.
    #[error(
        "the model lacks the key `tokenizer.ggml.pre`, and a guess could spoil its answers; give its \
         pre-tokenizer as `--pre-tokenizer NAME`, such as llama-bpe for Llama 3 or qwen2 for Qwen"
    )]
    NoPreTokenizer,
    /// A key asks for a step that is not implemented.
    #[error("the key `{key}` asks for a change to the text that is not supported; choose another model")]
    UnsupportedKey { key: &'static str },
    /// The model has no chat template.
    #[error(
        "the model has no chat template (`tokenizer.chat_template`); give it raw text, or a template with \
         `--template FILE`"
    )]
    NoTemplate,
    /// The chat template is not valid Jinja, or is too large.
    #[error(
        "the chat template cannot be read: {}; give another with `--template FILE`, or give the model raw text",
        printable(reason)
    )]
    InvalidTemplate { reason: String },
    /// The chat template raised an exception, met an error, passed a limit or left out a message.
    #[error(
        "the chat template failed on these messages: {}; change them, or give another with `--template FILE`",
        printable(reason)
    )]
    TemplateFailed { reason: String },
    /// A tool's definition is malformed, or its schema cannot be enforced.
    #[error("a tool cannot be used: {}", printable(reason))]
    InvalidTool { reason: String },
    /// The parts of a chat do not go together, or pass a limit.
    #[error("the chat is not valid: {}", printable(reason))]
    InvalidChat { reason: String },
    /// A sampling option is out of its range.
    #[error("the {option} is {value}, but must be a finite number {allowed}")]
    InvalidSampling { option: &'static str, value: f32, allowed: &'static str },
    /// A logit is NaN or infinite.
    #[error(
        "the logit of token {token} is {value}; the weights may be damaged: try `quernel inspect --verify`"
    )]
    NonFiniteLogit { token: u32, value: f32 },
    /// A logit bias is for a token that the model lacks.
    #[error("the logit bias names token {token}, but the model has {vocab_size} tokens")]
    BiasOutsideVocabulary { token: u32, vocab_size: usize },
    /// A hook left a logit that is NaN or plus infinity.
    #[error(
        "the hook made the logit of token {token} {value}; only minus infinity, a mask, may be non-finite"
    )]
    InvalidHookLogit { token: u32, value: f32 },
    /// The logit bias, the hook and the constraint leave no token between them.
    #[error("every token is masked, by the logit bias, the hook or the constraint, so none can be chosen")]
    AllMasked,
    /// A schema, a regular expression, a grammar or a list of choices is malformed, too large or unenforceable.
    #[error("the constraint cannot be used: {}", printable(reason))]
    InvalidConstraint { reason: String },
    /// The sampler was given no logits.
    #[error("there are no logits to sample from; evaluate a token first")]
    NoLogits,
    /// A draft model's tokens are not those of the model. Each pair has the draft's first, and `token` is the
    /// first that differs.
    #[error(
        "the draft model has another vocabulary: token {token} is {} in the draft and {} in the model, and \
         {differences} of their {} and {} tokens differ; choose a draft of the same family",
        spelled(&spellings[0]), spelled(&spellings[1]), sizes[0], sizes[1]
    )]
    OtherVocabulary { token: u32, spellings: [Option<String>; 2], sizes: [usize; 2], differences: usize },
}

fn spelled(spelling: &Option<String>) -> String {
    spelling.as_deref().map_or_else(|| "absent".into(), quoted)
}
