//! Between text and tokens, for quernel: tokenizers, sampling, drafting, streaming and chat templates.
//!
//! Without the feature `std` it needs only an allocator, and has everything but templates and text files.
//! Hidden items serve quernel's other crates, and may change in any release.
#![cfg_attr(not(any(feature = "std", test)), no_std)]

extern crate alloc;

mod adjust;
#[cfg(feature = "std")]
mod chat;
#[cfg(feature = "grammar")]
mod constraint;
#[cfg(feature = "std")]
mod conversation;
#[cfg(feature = "std")]
mod encoding;
mod generate;
mod guide;
mod hook;
mod length;
mod logprobs;
mod random;
#[cfg(feature = "std")]
mod reply;
mod sampler;
mod sampling;
mod stream;
mod thinking;
mod tokenizer;

#[cfg(feature = "std")]
pub use quernel_base::error::TextError;
pub use quernel_base::error::TokenError;

#[cfg(feature = "std")]
pub use self::chat::{ChatOptions, ChatTemplate};
#[cfg(feature = "grammar")]
pub use self::constraint::Constraint;
#[cfg(feature = "std")]
pub use self::conversation::{Chat, Message, Role, Tool, ToolCall, ToolChoice};
#[cfg(feature = "std")]
pub use self::encoding::{decode_text, read_text};
pub use self::generate::{
    Decoder, Draft, Drafter, GenerateOptions, Guess, Speculator, StopReason, TokenCounts,
};
pub use self::hook::LogitsHook;
pub use self::logprobs::Logprobs;
#[cfg(feature = "std")]
pub use self::reply::{Event, Reply};
pub use self::sampler::Sampler;
pub use self::sampling::Sampling;
pub use self::tokenizer::Tokenizer;
#[doc(hidden)]
pub use self::{
    generate::check_draft_vocabulary,
    length::tokens_beyond,
    tokenizer::{pre_tokenizer_name, pre_tokenizers, token_type},
};
#[cfg(feature = "std")]
#[doc(hidden)]
pub use {self::encoding::TextDecoder, self::reply::ReplyFormat, encoding_rs::Encoding};
