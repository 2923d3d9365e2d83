//! All that the crate `quernel` offers. Depend on that one.
//!
//! The server is built on this, and the command on the server, so they cannot be one package.

mod cancel;
mod context;
mod draft_model;
mod embedder;
mod file;
mod generation;
mod model;
mod prompt;
mod score;

#[cfg(feature = "hub")]
pub use quernel_base::error::HubError;
pub use quernel_base::error::{ImportError, QuantizeError, UnknownRecipe};
pub use quernel_base::printable::printable;
#[doc(hidden)]
pub use quernel_base::{setters, tokens::common_prefix};
#[cfg(feature = "hub")]
pub use quernel_convert::HubSettings;
pub use quernel_convert::{
    Activity, GgufWriter, ImportOptions, ImportProgress, Metadata, OwnedValue, Recipe, quantize,
    resolve_model,
};
pub use quernel_engine::{
    CacheType, ContextOptions, CqTensor, EmbedOptions, Error, FileError, ForeignFile, Helper, Level,
    LoadOptions, Pool, PoolOptions, PoolOptionsError, Pooling, Residency, Sequence, StateError, Tensor,
    TensorType, ThreadChoice, Workspace, available_levels, gguf, work,
};
#[cfg(feature = "grammar")]
pub use quernel_text::Constraint;
pub use quernel_text::{
    Chat, ChatOptions, ChatTemplate, Decoder, Draft, Drafter, Event, GenerateOptions, Guess, LogitsHook,
    Logprobs, Message, Reply, Role, Sampler, Sampling, Speculator, StopReason, TextError, TokenCounts,
    TokenError, Tokenizer, Tool, ToolCall, ToolChoice, decode_text, read_text,
};

pub use self::cancel::{AnswerCanceller, Canceller};
pub use self::context::Context;
pub use self::draft_model::DraftModel;
pub use self::embedder::Embedder;
pub use self::file::ModelFile;
pub use self::generation::Generation;
pub use self::model::Model;
pub use self::prompt::Prompt;
