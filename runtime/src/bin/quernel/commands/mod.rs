//! One module for each command, with its `Args` and its `main`.

pub mod bench;
pub mod chat;
pub mod completions;
pub mod dump;
pub mod embed;
pub mod inspect;
pub mod list;
pub mod logits;
pub mod perplexity;
pub mod pull;
pub mod quantize;
pub mod rerank;
pub mod rm;
pub mod run;
pub mod serve;
pub mod tokenize;
