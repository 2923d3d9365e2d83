//! Runs quantized language models on CPUs, with the same bits everywhere.
//!
//! Open a [`Model`], make a [`Context`] of it, and ask that to [`answer`](Context::answer), where there is an
//! example. A [`Workspace`] runs many [`Sequence`]s at once, and an [`Embedder`] turns texts into vectors or scores.
//! [`resolve_model`] fetches and converts models, [`quantize()`] writes them, and a [`Pool`] can be used alone.

pub use quernel_api::*;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
