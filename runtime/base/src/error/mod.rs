//! Every error, as plain data.
//!
//! They live here, below the code that raises them, because they nest in each other: opening a file can fail
//! as an import, an import as a quantization, and that as a run of the model.

mod file;
mod foreign;
mod host;
#[cfg(feature = "std")]
mod hub;
#[cfg(feature = "std")]
mod import;
#[cfg(feature = "std")]
mod pool;
#[cfg(feature = "std")]
mod quantize;
mod state;
#[cfg(feature = "std")]
mod text;
mod token;

use quernel_core::Level;

pub use self::file::FileError;
pub use self::foreign::ForeignFile;
pub use self::host::{FilePath, MemoryError, out_of_memory};
pub use self::state::StateError;
pub use self::token::TokenError;
#[cfg(feature = "std")]
pub use self::{
    hub::HubError,
    import::ImportError,
    pool::PoolOptionsError,
    quantize::{QuantizeError, UnknownRecipe},
    text::TextError,
};
use crate::prelude::*;
use crate::printable::quoted;

/// Why a model could not be loaded or run. Each message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum Error {
    /// The file could not be read, or is damaged.
    #[error(transparent)]
    File(#[from] FileError),
    /// The tokenizer, the chat template or the sampler refused.
    #[error(transparent)]
    Token(#[from] TokenError),
    /// The model could not be found, downloaded or converted.
    #[cfg(feature = "std")]
    #[error(transparent)]
    Import(Box<ImportError>),
    /// A setting of the thread pool is wrong.
    #[cfg(feature = "std")]
    #[error(transparent)]
    Pool(#[from] PoolOptionsError),
    /// The CPU lacks the instruction set that was asked for.
    #[error("this CPU cannot run {level} code; choose from: {}", available_levels())]
    Level { level: Level },
    /// The model needs something that is not implemented.
    #[error("{what} is not supported; what is: {supported}")]
    Unsupported { what: String, supported: String },
    /// A tensor that the architecture needs is absent.
    #[error("the model lacks the tensor {}; convert it again with a current converter", quoted(name))]
    MissingTensor { name: String },
    /// A tensor's rows and columns disagree with the rest of the model.
    #[error(
        "the tensor {} should be {} x {}, but is {} x {}; the model file is faulty",
        quoted(name), expected[0], expected[1], found[0], found[1]
    )]
    TensorShape { name: String, expected: [usize; 2], found: [usize; 2] },
    /// An option is out of its range.
    #[error("{option} must be from 1 to {most}, but is {value}")]
    InvalidOption { option: &'static str, value: usize, most: usize },
    /// Memory could not be reserved.
    #[error("{0}; try a smaller context or batch")]
    OutOfMemory(MemoryError),
    /// There is no token to compute logits for.
    #[error("there are no tokens to evaluate; give a prompt that is not empty")]
    EmptyInput,
    /// A token id is past the end of the model's vocabulary.
    #[error("the token id {token} is out of range: the model has {vocab_size} tokens")]
    UnknownToken { token: u32, vocab_size: usize },
    /// The tokens do not fit. The context is as it was. Of a large text, only enough may have been counted.
    #[error("{needed} tokens do not fit in a context of {capacity}; shorten the text or enlarge the context")]
    ContextFull { needed: usize, capacity: usize },
    /// A `Canceller` stopped the work.
    #[error("cancelled")]
    Cancelled,
    /// The model computed a NaN or an infinity.
    #[error(
        "the logits are not finite, so the weights are probably damaged; `quernel inspect --verify` checks them"
    )]
    NotFinite,
    /// A saved state cannot be loaded. The context or sequence is as it was.
    #[error(transparent)]
    State(#[from] StateError),
    /// A workspace was given a sequence of another model.
    #[error("the sequence and the workspace belong to different models; make both from one `Model`")]
    OtherModel,
    /// An encoder was asked for what it does not give.
    #[error(
        "the model is a {architecture} {}",
        if *is_reranker {
            "cross-encoder, which only scores texts against a query; use it with `rerank`"
        } else {
            "encoder, which turns texts into vectors and cannot generate text; use it with `embed`"
        }
    )]
    Encoder { architecture: &'static str, is_reranker: bool },
    /// A model that is no cross-encoder was asked for scores.
    #[error(
        "the {architecture} model is not a cross-encoder, so it cannot score texts; choose one that is, or compare \
         the vectors that `embed` gives"
    )]
    NotReranker { architecture: &'static str },
    /// The text of this index has too many tokens to embed or score. Of a large one, only enough were counted.
    #[error(
        "text {} has {tokens} tokens{}, but at most {most} fit; split it, or ask for truncation",
        index + 1,
        if *with_query { " with the query" } else { "" }
    )]
    TextTooLong { index: usize, tokens: usize, most: usize, with_query: bool },
    /// The text of this index has no tokens, not even special ones.
    #[error("text {} is empty, and this model has no embedding for that; leave it out", index + 1)]
    EmptyText { index: usize },
}

#[cfg(feature = "std")]
impl From<ImportError> for Error {
    fn from(error: ImportError) -> Self {
        Self::Import(Box::new(error))
    }
}

fn available_levels() -> String {
    crate::levels::available_levels().map(|level| level.name()).collect::<Vec<_>>().join(", ")
}

/// Unwraps what a kernel returns, for sizes that were checked when the model was loaded.
#[inline]
#[track_caller]
pub fn checked<T>(result: Result<T, quernel_core::Error>) -> T {
    result.expect("the model's shapes were checked at load")
}
