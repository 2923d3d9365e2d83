//! Between text and tokens: tokenizers, chat templates, sampling and streaming.

mod chat;
mod error;
mod sampler;
mod stream;
mod tokenizer;

pub use chat::{ChatOptions, ChatTemplate, Message, Role};
pub use error::TokenError;
pub use sampler::{Sampler, Sampling};
pub(crate) use stream::TextStream;
pub use tokenizer::Tokenizer;
pub(crate) use tokenizer::token_type;
